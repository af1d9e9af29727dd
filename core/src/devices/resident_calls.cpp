// The mailbox, whose turn it is, and one exchange.
#include <algorithm>
#include <ranges>

#include "resident_core.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t interrupting_rank = 2;

std::size_t rank_of(Urgency urgency) { return std::min<std::size_t>(std::to_underlying(urgency), interrupting_rank); }

template <class Action>
class AtExit : ExitAction {
public:
    AtExit(RunningJob& run, Action action)
        : ExitAction{[](ExitAction& self) { static_cast<AtExit&>(self).action_(); }, exit_actions_of(run)},
          run_(run),
          action_(std::move(action)) {
        exit_actions_of(run) = this;
    }
    AtExit(const AtExit&) = delete;
    AtExit& operator=(const AtExit&) = delete;
    ~AtExit() {
        exit_actions_of(run_) = outer;
        action_();
    }

private:
    RunningJob& run_;
    Action action_;
};

}  // namespace

DeviceResult<> AnyResident::call_erased(Scope& scope, const CallType& type, Serve serve, Site site) const {
    if (std::shared_ptr<ResidentCore> core = core_) {
        const AtExit let_go{caller_of(scope), [&core] { core.reset(); }};
        return core->call(scope, type, serve, site);
    }
    SLUICE_TRY(scope.yield({}, site));
    return std::unexpected(
        DeviceError{Trouble::Unavailable, Effect::NotSent,
                    "this resident was not declared: give sluice::resident(...) to Builder::declare"});
}

[[gnu::cold, gnu::noinline]] DeviceError ResidentCore::error(Trouble trouble, std::string_view what) const {
    return {trouble, Effect::NotSent, "resident '" + name_text_ + "' " + std::string{what}};
}

[[gnu::noinline]] std::optional<DeviceError> ResidentCore::reason_to_refuse(const CallType& type) const {
    if (upkeep_ == Upkeep::OutOfService) {
        const std::string why = status_.trouble ? ": " + status_.trouble->message : "";
        return error(Trouble::Unavailable, "is " + std::string{to_string(status_.health)} + why);
    }
    if (type.urgency != Urgency::Normal || type.query) {
        return std::nullopt;
    }
    if (status_.latched) {
        return error(Trouble::Latched, "is latched until it is reset");
    }
    return status_.degraded ? std::optional{error(Trouble::Unavailable, "is degraded until it is reset")}
                            : std::nullopt;
}

DeviceResult<> ResidentCore::call(Scope& scope, const CallType& type, Serve serve, Site site) {
    if (upkeep_job_ != 0 && &services_ != &services_of(job_of(scope))) {
        throw Misuse("resident '" + name_text_ + "' belongs to another runtime");
    }
    SLUICE_TRY(take_turn(scope, type, site));
    DeviceResult<> served = exchange(scope, type, serve);
    // An emergency stop must not be lost just because it was the first to find the connection broken.
    if (!served && type.urgency >= Urgency::Interrupts && ends_the_connection(served.error().trouble) &&
        served.error().effect == Effect::NotSent && upkeep_ == Upkeep::NewDriver) {
        SLUICE_TRY(take_turn(scope, type, site));
        served = exchange(scope, type, serve);
    }
    return served;
}

[[gnu::flatten]] DeviceResult<> ResidentCore::exchange(Scope& scope, const CallType& type, Serve serve) {
    const AtExit next{job_of(scope), [this] { hand_on(); }};
    const std::uint64_t number = services_.next_object_number();
    services_.announce(EventKind::Called, {name_, type.name.text()}, 0, number);
    // Whatever ends the exchange, even an exception that unwinds the job, a reply may be left on its way.
    const Upkeep before = std::exchange(upkeep_, std::max(upkeep_, Upkeep::Resynchronise));
    DeviceResult<> served = use_driver(scope, type.timeout.value_or(options_.call_timeout), serve,
                                       type.query ? Exchange::Query : Exchange::Command);
    if (upkeep_ == Upkeep::Resynchronise && (served || served.error().effect != Effect::Unknown)) {
        upkeep_ = before;
    }
    services_.announce(EventKind::CallEnded, {name_, served ? "done" : to_string(served.error().effect)}, 0, number);
    if (served) {
        failures_in_a_row_ = 0;
        return {};
    }
    served.error().leaves_doubt = !type.query;
    supervise(served.error(), false);
    if (leaves_doubt(served.error())) {
        note_doubt(scope, name_);
    }
    return served;
}

[[gnu::flatten]] DeviceResult<> ResidentCore::take_turn(Scope& scope, const CallType& type, Site site) {
    SLUICE_TRY(scope.yield(name_, site));
    if (scope.marked()) {
        return std::unexpected(refuse(scope));
    }
    // An emergency stop that cannot be served now still has to hold once the resident is back.
    if (type.urgency == Urgency::Latches && !std::exchange(status_.latched, true)) {
        publish();
        fail_waiting();
    }
    if (auto reason = reason_to_refuse(type)) {
        return std::unexpected(std::move(*reason));
    }
    if (holder_ == 0) {
        hold(number_of(job_of(scope)), type.urgency < Urgency::Interrupts);
        return {};
    }
    return wait_in_line(scope, type, site);
}

[[gnu::noinline]] DeviceResult<> ResidentCore::wait_in_line(Scope& scope, const CallType& type, Site site) {
    Queue& queue = queues_[rank_of(type.urgency)];
    if (queue.size >= options_.mailbox) {
        DeviceError full = error(Trouble::Exhausted, "has a full mailbox");
        supervise(full, false);
        return std::unexpected(std::move(full));
    }
    if (type.urgency >= Urgency::Interrupts) {
        backing_off_.wake_all();
    }
    if (type.urgency >= Urgency::Interrupts || listening_) {
        interrupt();
    }
    WaitingCall waiting{type, number_of(job_of(scope))};
    queue.calls.push_back(waiting);
    ++queue.size;
    const AtExit leave{job_of(scope), [&] {
                           if (waiting.linked()) {
                               queue.remove(waiting);
                           }
                       }};
    SLUICE_TRY(waiting.waiter.wait(scope, {.kind = WaitKind::Lock, .object = name_, .value = number_, .site = site}));
    // The resident may have been latched or taken out of service between the grant and this step.
    if (auto reason = waiting.failure ? std::nullopt : reason_to_refuse(type)) {
        hand_on();
        return std::unexpected(std::move(*reason));
    }
    return waiting.failure ? DeviceResult<>{std::unexpect, std::move(*waiting.failure)} : DeviceResult<>{};
}

// Runs the driver's code in a section that an urgent call can mark. The driver knows why it failed, but only this
// function knows whether anything had been sent by then.
DeviceResult<> ResidentCore::use_driver(Scope& scope, Duration limit, Serve work, Exchange exchange) {
    RunningJob& run = job_of(scope);
    RunningDriver running{*this, run};
    running_drivers_.push_back(running);
    const AtExit leave{run, [&] {
                           section_ = nullptr;
                           running.unlink();
                       }};
    std::optional<DeviceResult<>> result;
    bool out_of_time = false;
    auto body = [&](Scope& inner) {
        section_ = &inner;
        if (interrupted_) {
            return;
        }
        // A caller that is being unwound gets no result to judge.
        bool unwound = true;
        const AtExit judge{run, [&] {
                               if (unwound && exchange == Exchange::Command && traffic_of(inner) != Traffic::None) {
                                   note_doubt(scope, name_);
                               }
                           }};
        try {
            result = work.run(work.closure, driver_.get(), inner);
        } catch (const Unwind&) {
            // If the caller's own scope is not marked, only the driver ignored a refusal.
            if (scope.marked()) {
                throw;
            }
        } catch (...) {
            const std::string text = current_exception_text();
            services_.announce(EventKind::Threw, {name_, text});
            result = std::unexpected(error(Trouble::Exception, "threw: " + text));
        }
        unwound = false;
        out_of_time = mark_of(inner) == Refusal::TimedOut;
    };
    const auto call = [](void* erased, Scope& inner) {
        (*static_cast<decltype(body)*>(erased))(inner);
        return Returned{};
    };
    const Ending section = run_exchange(scope, exchange, limit, {call, &body});
    // If the driver returned success, that stands even though one of its waits was refused.
    if (result && *result && section.refusal <= Refusal::Cancelled) {
        return {};
    }
    return std::unexpected(failure_of(scope, section, result && !*result ? &result->error() : nullptr,
                                      out_of_time ? std::optional{limit} : std::nullopt));
}

// `returned` is the driver's own error, if it gave one. `overrun` is the limit, if that passed.
[[gnu::noinline]] DeviceError ResidentCore::failure_of(Scope& scope, Ending section, const DeviceError* returned,
                                                       std::optional<Duration> overrun) const {
    const Refusal refusal = section.refusal == no_refusal ? Refusal::Cancelled : section.refusal;
    DeviceError failure = returned != nullptr ? *returned : DeviceError{refusal};
    if (failure.refusal && *failure.refusal <= Refusal::Cancelled) {
        const Effect effect = failure.effect;
        if (scope.marked()) {
            failure = DeviceError{accept_mark(scope)};
        } else if (overrun) {
            failure = error(Trouble::TimedOut, "did not finish within " + to_string(*overrun));
        } else if (interrupted_) {
            failure = error(Trouble::Cancelled, "was interrupted by an urgent call");
        }
        failure.effect = effect;
    }
    correct_effect(failure, section.traffic);
    return failure;
}

ResidentCore* ResidentCore::whose_driver_runs(Scope& scope) {
    const auto* const all = services_of(job_of(scope)).boot_objects.find<List<RunningDriver>>();
    ResidentCore* innermost = nullptr;
    for (const RunningJob* job = &job_of(scope); all != nullptr && job != nullptr && innermost == nullptr;
         job = parent_of(*job)) {
        for (const RunningDriver& running : *all) {
            innermost = &running.job == job ? &running.resident : innermost;
        }
    }
    return innermost;
}

void ResidentCore::hold(JobNumber job, bool interruptible) {
    holder_ = job;
    listening_ = false;
    interruptible_ = interruptible;
    interrupted_ = false;
    services_.emit({.job = job, .value = number_, .kind = EventKind::Held}, {.name = name_});
}

void ResidentCore::let_go() {
    if (const JobNumber job = std::exchange(holder_, 0); job != 0) {
        services_.emit({.job = job, .value = number_, .kind = EventKind::Released}, {.name = name_});
    }
}

[[gnu::noinline, gnu::flatten]] void ResidentCore::hand_on() {
    let_go();
    supervise_gone_helpers();
    if (upkeep_ == Upkeep::OutOfService) {
        driver_.reset();
    }
    const auto served = [this](Queue& queue) { return grant(queue); };
    if (upkeep_ == Upkeep::Nothing ? std::ranges::any_of(queues_ | std::views::reverse, served)
                                   : upkeep_ == Upkeep::Resynchronise && grant(queues_[interrupting_rank])) {
        return;
    }
    const bool has_work = upkeep_ == Upkeep::Nothing ? driver_type_.listen != nullptr : upkeep_ != Upkeep::OutOfService;
    if (upkeep_job_ != 0 && (has_work || stopping_)) {
        hold(upkeep_job_, !stopping_ && upkeep_ != Upkeep::NewDriver);
        listening_ = upkeep_ == Upkeep::Nothing;
        upkeep_waits_.wake_all();
    }
}

bool ResidentCore::grant(Queue& queue) {
    while (!queue.calls.empty()) {
        WaitingCall& waiting = queue.calls.front();
        queue.remove(waiting);
        if (!waiting.waiter.empty()) {
            hold(waiting.job, waiting.type.urgency < Urgency::Interrupts);
            waiting.waiter.wake_one();
            return true;
        }
    }
    return false;
}

void ResidentCore::interrupt() {
    if (holder_ != 0 && interruptible_) {
        interrupted_ = true;
        if (section_ != nullptr) {
            interrupt_exchange(*section_);
        }
    }
}

// Fails the waiting calls. Without an outage, it fails only those that would now be refused.
[[gnu::noinline]] void ResidentCore::fail_waiting(const DeviceError* outage, bool urgent_too) {
    for (Queue& queue : queues_) {
        for (auto next = queue.calls.begin(); next != queue.calls.end();) {
            WaitingCall& waiting = *next;
            ++next;
            const bool cut_off = outage != nullptr && (urgent_too || waiting.type.urgency < Urgency::Interrupts);
            waiting.failure = cut_off ? std::optional{*outage} : reason_to_refuse(waiting.type);
            if (waiting.failure) {
                queue.remove(waiting);
                waiting.waiter.wake_one();
            }
        }
    }
}

}  // namespace sluice::detail
