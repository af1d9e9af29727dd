// A boundary's queue, its quarantine, and what a cancel does there. It is the same under both executors.
#include <sluice/blocking.hpp>

#include <deque>

#include "blocking_call.hpp"
#include "kernel/services.hpp"

namespace sluice::detail {

class BoundaryState : public ListNode<BoundaryState>, public std::enable_shared_from_this<BoundaryState> {
public:
    using Stage = BlockingCall::Stage;

    BoundaryState(std::string name, OnCancel on_cancel, BoundaryOptions options, std::function<void()> interrupt)
        : name_(std::move(name)), on_cancel_(on_cancel), options_(options), interrupt_(std::move(interrupt)) {
        if (on_cancel_ == OnCancel::Interrupt && !interrupt_) {
            throw Misuse("boundary '" + name_ + "' declares OnCancel::Interrupt: give it the function that interrupts");
        }
        if (options_.hung_after <= Duration{}) {
            throw Misuse("boundary '" + name_ + "' needs a hung_after above zero");
        }
        hang_timer_.kind = StepKind::World;
        hang_timer_.object = Name{name_}.hash();
        hang_timer_.boundary = this;
        hang_timer_.fire = [](WorldTimer& timer) noexcept { static_cast<HangTimer&>(timer).boundary->give_up(); };
    }

    [[nodiscard]] bool quarantined() const {
        return current_ && (services_ != nullptr ? current_->stage == Stage::Hung : !current_->returned);
    }

    DeviceResult<> call(Scope& scope, const std::shared_ptr<BlockingCall>& call, Site site) {
        RunningJob& job = caller_of(scope);
        if (services_ != nullptr && services_ != &services_of(job)) {
            throw Misuse("boundary '" + name_ + "' is in use by another runtime: give each its own");
        }
        call->boundary_name = name_;
        if (scope.marked() || quarantined()) {
            const Result<void> turn = scope.yield(name_, site);
            call->stage = Stage::TurnedAway;
            return turn ? result_of(*call, scope) : refused(*call, turn.error());
        }
        call->boundary = this;
        call->caller = &scope;
        call->job = number_of(job);
        queue_.push_back(call);
        if (services_ == nullptr) {
            attach(services_of(job));
            dispatch_next();
        }

        const Wait wait{.kind = WaitKind::Device, .object = name_, .site = site};
        if (park(job, wait, shields(*call))) {
            return result_of(*call, scope);
        }
        abandon(*call, scope, wait);
        return refused(*call, refuse(scope));
    }

    bool begin(BlockingCall& call) {
        Scope& caller = *call.caller;
        // The caller may have been marked, but not yet have run to withdraw its call (contract C3).
        if (caller.marked() && (on_cancel_ != OnCancel::Drain || services_->state() == RuntimeState::Halting)) {
            return false;
        }
        call.stage = Stage::Begun;
        note_sent(caller);
        call.number = services_->next_object_number();
        if (shields(call)) {
            shield_wait(job_of(caller));
        }
        report(EventKind::Called, call, call.what);
        arm_for(job_of(caller), hang_timer_, services_->now() + options_.hung_after);
        return true;
    }

    void end() {
        BlockingCall& call = *current_;
        services_->disarm(hang_timer_);
        if (call.stage == Stage::Hung) {
            report(EventKind::StatusChanged, call, "in service: '" + call.what + "' has returned");
        } else {
            report(EventKind::CallEnded, call, call.failure ? "failed: " + *call.failure : "returned");
            answer(call, Stage::Returned);
        }
        dispatch_next();
    }

private:
    struct HangTimer : WorldTimer {
        BoundaryState* boundary = nullptr;
    };

    // A call can outlive the boot that made it, so the end of each boot detaches such calls.
    struct BusyBoundaries {
        ~BusyBoundaries() {
            while (!list.empty()) {
                list.front().current_->boundary = nullptr;
                list.front().detach();
            }
        }

        List<BoundaryState> list;
    };

    static constexpr Duration interrupt_period = std::chrono::milliseconds{100};

    [[nodiscard]] bool shields(const BlockingCall& call) const {
        return on_cancel_ == OnCancel::Drain ||
               (on_cancel_ == OnCancel::StopBeforeDispatch && call.stage == Stage::Begun);
    }

    // The boundary is attached to a runtime, and keeps itself alive, only while a call is in progress.
    void attach(Services& services) {
        services.boot_objects.one<BusyBoundaries>().list.push_back(*this);
        services_ = &services;
        self_ = shared_from_this();
        current_.reset();
    }

    void detach() {
        std::exchange(services_, nullptr)->disarm(hang_timer_);
        unlink();
        const auto last_use = std::move(self_);
    }

    void dispatch_next() {
        if (current_) {
            std::exchange(current_, nullptr)->boundary = nullptr;
        }
        if (queue_.empty()) {
            return detach();
        }
        current_ = std::move(queue_.front());
        queue_.pop_front();
        services_->call_runner().dispatch(current_, options_.pinned ? &pinned_ : nullptr);
    }

    void answer(BlockingCall& call, Stage stage) {
        call.stage = stage;
        if (call.caller != nullptr) {
            wake(job_of(*std::exchange(call.caller, nullptr)));
        }
    }

    void give_up() {
        BlockingCall& call = *current_;
        report(EventKind::CallEnded, call, "hung");
        report(EventKind::StatusChanged, call, "quarantined: '" + call.what + "' is hung");
        answer(call, Stage::Hung);
        for (const auto& queued : std::exchange(queue_, {})) {
            answer(*queued, Stage::TurnedAway);
        }
        services_->call_runner().hung(call);
    }

    void abandon(BlockingCall& call, Scope& scope, Wait wait) {
        Services& services = services_of(job_of(scope));
        while (on_cancel_ == OnCancel::Interrupt && call.stage == Stage::Begun &&
               services.state() != RuntimeState::Halting) {
            const auto interrupt = [&] { services.call_runner().interrupt(call, interrupt_); };
            call_guarded(services, name_, interrupt);
            wait.until = services.now() + interrupt_period;
            park(job_of(scope), wait, true);
        }
        call.caller = nullptr;
        if (call.number != 0) {
            note_doubt(scope, name_);
        } else if (&call == current_.get()) {
            dispatch_next();
        } else {
            std::erase_if(queue_, [&](const auto& queued) { return queued.get() == &call; });
        }
    }

    DeviceResult<> result_of(const BlockingCall& call, Scope& scope) const {
        const auto failure = [&](Trouble trouble, Effect effect, const std::string& why) {
            return std::unexpected(DeviceError{trouble, effect, call.title() + why});
        };
        if (call.stage == Stage::TurnedAway) {
            return failure(Trouble::WorkerLost, Effect::NotSent,
                           "quarantined, because an earlier call has not returned");
        }
        if (call.stage == Stage::Hung) {
            note_doubt(scope, name_);
            return failure(Trouble::WorkerLost, Effect::Unknown, "hung for " + to_string(options_.hung_after));
        }
        if (call.failure) {
            return failure(call.trouble, call.trouble == Trouble::Exhausted ? Effect::NotSent : Effect::Rejected,
                           *call.failure);
        }
        return {};
    }

    static std::unexpected<DeviceError> refused(const BlockingCall& call, Refusal refusal) {
        DeviceError error{refusal};
        error.effect = call.number != 0 ? Effect::Unknown : Effect::NotSent;
        error.message = call.title() + error.message;
        return std::unexpected(std::move(error));
    }

    void report(EventKind kind, const BlockingCall& call, std::string_view text) {
        services_->emit({.job = call.job, .value = call.number, .kind = kind}, {name_, text});
    }

    std::string name_;
    OnCancel on_cancel_;
    BoundaryOptions options_;
    std::function<void()> interrupt_;
    std::shared_ptr<void> pinned_;

    Services* services_ = nullptr;
    std::shared_ptr<BoundaryState> self_;
    std::shared_ptr<BlockingCall> current_;  // with no kernel, it is left from an earlier boot
    std::deque<std::shared_ptr<BlockingCall>> queue_;
    HangTimer hang_timer_;
};

bool BlockingCall::begin() { return boundary != nullptr && boundary->begin(*this); }

void BlockingCall::run() noexcept {
    try {
        std::exchange(task, nullptr)();
    } catch (...) {
        failure = current_exception_text();
    }
    returned = true;
}

void BlockingCall::fail(Trouble how, std::string why) noexcept {
    trouble = how;
    task = nullptr;
    failure = std::move(why);
    returned = true;
}

void BlockingCall::end() const {
    if (boundary != nullptr) {
        boundary->end();
    }
}

}  // namespace sluice::detail

namespace sluice {

Boundary::Boundary(std::string name, OnCancel on_cancel, BoundaryOptions options, std::function<void()> interrupt)
    : state_(std::make_shared<detail::BoundaryState>(std::move(name), on_cancel, options, std::move(interrupt))) {}

bool Boundary::quarantined() const { return state_->quarantined(); }

DeviceResult<> Boundary::run(Scope& scope, std::string_view what, std::move_only_function<void()> task,
                             Site site) const {
    const auto call = std::make_shared<detail::BlockingCall>();
    call->what = what;
    call->task = std::move(task);
    // Another job may destroy this Boundary during the wait.
    const std::shared_ptr<detail::BoundaryState> kept = state_;
    return kept->call(scope, call, site);
}

}  // namespace sluice
