// The resident's own job: it makes and sets up drivers, gets them back in step, listens, and shuts down.
#include <algorithm>

#include "resident_core.hpp"

namespace sluice::detail {

struct ResidentCore::UpkeepJob {
    static constexpr auto cleanup_timeout = Duration::max();

    // It runs when the job is destroyed, whether or not that ever started.
    struct Retire {
        void operator()(ResidentCore* gone) const { gone->retire(); }
    };

    std::unique_ptr<ResidentCore, Retire> core;

    Result<void> attempt(Scope& scope) const { return core->run_upkeep(scope); }
    Result<void> cleanup(Scope& scope) const { return core->shut_down(scope); }
};

Result<void, BootError> install_resident(Services& services, AnyResident& handle, const std::string& name,
                                         DriverType driver, const ResidentOptions& options) {
    const auto refuse = [&](std::string_view why) {
        return refuse_boot("resident '" + name + "' " + std::string{why});
    };
    if (!services.boot_objects.one<ResidentStatuses>().by_name.try_emplace(name).second) {
        return refuse("is a duplicate: each needs a name of its own");
    }
    const Supervision& supervision = options.supervision;
    if (name.empty()) {
        return refuse("has an empty name: give it one");
    }
    if (options.mailbox < 1 || options.call_timeout <= Duration{} || options.upkeep_timeout <= Duration{}) {
        return refuse("needs positive timeouts, and a mailbox of 1 or more");
    }
    if (!is_declarable(
            {.timeout = supervision.window, .retries = supervision.budget, .backoff = supervision.backoff})) {
        return refuse("needs a positive window, a budget of 0 or more, and a backoff whose cap is at least its base");
    }
    if (supervision.when_spent < Response::Quarantine) {
        return refuse("cannot go on with its budget spent: when_spent is Quarantine, Terminate or Escalate");
    }
    handle.core_ = std::make_shared<ResidentCore>(services, name, std::move(driver), options);
    services.boot_objects.keep(handle.core_);
    handle.core_->start();
    return {};
}

ResidentCore::ResidentCore(Services& services, std::string name, DriverType driver, ResidentOptions options)
    : services_(services),
      name_text_(std::move(name)),
      name_(name_text_),
      driver_type_(std::move(driver)),
      options_(std::move(options)),
      job_type_(erase_type<UpkeepJob>()),
      number_(services.next_object_number()),
      watch_("the status of " + name_text_),
      running_drivers_(services.boot_objects.one<List<RunningDriver>>()) {
    job_type_.caption.name = name_;
    job_type_.policy.timeout = Duration::max();
    job_type_.must_start = driver_type_.shut_down != nullptr;
}

void ResidentCore::start() {
    UpkeepJob job{{this, {}}};
    upkeep_job_ = services_.start_resident({job_type_, &job, nullptr});
    hand_on();
}

Result<void> ResidentCore::await_device(Scope& scope, WaitKind kind) {
    while (holder_ != upkeep_job_) {
        SLUICE_TRY(upkeep_waits_.wait(scope, {.kind = kind, .object = name_, .value = number_}));
    }
    return {};
}

Result<void> ResidentCore::run_upkeep(Scope& scope) {
    services_.continue_stop();
    for (;;) {
        SLUICE_TRY(await_device(scope, WaitKind::Idle));
        SLUICE_TRY(back_off(scope));
        const DeviceResult<> done = do_upkeep(scope);
        if (scope.marked()) {
            return scope.yield();
        }
        if (!done && (done.error().trouble != Trouble::Cancelled || !interrupted_)) {
            supervise(done.error(), true);
        }
        renewing_ = false;
        hand_on();
        // A hook that never waits must not keep the thread.
        if (holder_ == upkeep_job_) {
            SLUICE_TRY(scope.yield(name_));
        }
    }
}

Result<void> ResidentCore::back_off(Scope& scope) {
    const bool pauses = upkeep_ == Upkeep::NewDriver && failures_in_a_row_ > 1;
    hurried_ = pauses && !queues_.back().calls.empty();
    if (pauses && !hurried_) {
        const Instant end =
            scope.now() + pause_before(job_of(scope), options_.supervision.backoff, failures_in_a_row_ - 1);
        const Wait pause{
            .kind = WaitKind::Pause, .value = static_cast<std::uint64_t>(end.time_since_epoch().count()), .until = end};
        hurried_ = SLUICE_TRY(backing_off_.wait(scope, pause)) == WaitEnd::Woken;
    }
    return {};
}

DeviceResult<> ResidentCore::run_hook(Scope& scope, DriverHook hook, Duration limit) {
    const auto run = [](void* erased, void* driver, Scope& inner) {
        return (*static_cast<DriverHook*>(erased))(driver, inner);
    };
    return hook != nullptr ? use_driver(scope, limit, {run, static_cast<void*>(&hook)}) : DeviceResult<>{};
}

// Does the pending upkeep, or else listens. A full mailbox may add more upkeep meanwhile.
DeviceResult<> ResidentCore::do_upkeep(Scope& scope) {
    const Upkeep upkeep = upkeep_;
    const std::uint64_t restarts = status_.restarts;
    if (upkeep == Upkeep::Nothing) {
        DeviceResult<> heard = run_hook(scope, stopping_ ? nullptr : driver_type_.listen, Duration::max());
        if (!heard && heard.error().effect == Effect::Unknown) {
            upkeep_ = std::max(upkeep_, Upkeep::Resynchronise);  // it had asked something, such as a keep-alive
            return heard;
        }
        // A timeout while listening is not a failure.
        return heard || heard.error().trouble != Trouble::TimedOut ? heard : DeviceResult<>{};
    }
    if (upkeep == Upkeep::Resynchronise) {
        status_.health = Health::Resynchronising;
        publish();
        SLUICE_TRY(run_hook(scope, driver_type_.resynchronise, options_.upkeep_timeout));
    } else if (upkeep == Upkeep::NewDriver) {
        SLUICE_TRY(renew(scope));
    }
    if (upkeep_ == upkeep && upkeep != Upkeep::OutOfService && restarts == status_.restarts) {
        upkeep_ = Upkeep::Nothing;
        status_.health = Health::Ready;
        publish();
    }
    return {};
}

DeviceResult<> ResidentCore::renew(Scope& scope) {
    interruptible_ = false;  // an urgent call needs the new driver too
    interrupted_ = false;
    renewing_ = true;
    gone_helpers_.clear();
    driver_.reset();
    const auto make = [](void* self, void* /*old*/, Scope& /*inner*/) -> DeviceResult<> {
        auto& core = *static_cast<ResidentCore*>(self);
        core.driver_ = core.driver_type_.make();
        return {};
    };
    SLUICE_TRY(use_driver(scope, options_.upkeep_timeout, {make, this}));
    return run_hook(scope, driver_type_.set_up, options_.upkeep_timeout);
}

Result<void> ResidentCore::shut_down(Scope& scope) {
    if (driver_type_.shut_down == nullptr) {
        return {};
    }
    stopping_ = true;
    if (holder_ == 0) {
        hand_on();
    }
    // Only a resident that stops later can still be calling.
    SLUICE_TRY(await_device(scope, WaitKind::Lock));
    hold(upkeep_job_, false);
    const bool in_service = upkeep_ <= Upkeep::Resynchronise && do_upkeep(scope);
    DeviceResult<> done =
        in_service ? run_hook(scope, driver_type_.shut_down, options_.upkeep_timeout) : shut_down_afresh(scope);
    // The connection may have broken while nobody was using it.
    if (in_service && !done && ends_the_connection(done.error().trouble)) {
        done = shut_down_afresh(scope);
    }
    if (!done) {
        scope.note(name_, "could not be shut down: " + done.error().message);
        return std::unexpected(Refusal::Unavailable);
    }
    return {};
}

// A driver whose `set_up` has failed may still reach the device, so it gets its try too.
DeviceResult<> ResidentCore::shut_down_afresh(Scope& scope) {
    DeviceResult<> set_up = renew(scope);
    if (!driver_) {
        return set_up;
    }
    DeviceResult<> done = run_hook(scope, driver_type_.shut_down, options_.upkeep_timeout);
    return done || set_up ? done : set_up;
}

// After a power loss a caller may still be unwinding through the driver. That caller then destroys the driver.
void ResidentCore::retire() {
    upkeep_ = Upkeep::OutOfService;
    status_.health = Health::Stopped;
    publish();
    fail_waiting();
    const JobNumber upkeep_job = std::exchange(upkeep_job_, 0);
    if (holder_ == upkeep_job || holder_ == 0) {
        hand_on();
    }
}

}  // namespace sluice::detail
