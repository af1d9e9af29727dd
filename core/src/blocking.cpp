// A boundary's queue, its quarantine, and what a cancel does there. It is the same under both executors.
#include <sluice/blocking.hpp>

#include <deque>

#include "blocking_call.hpp"
#include "doubt.hpp"
#include "executor.hpp"

namespace sluice::detail {

class BoundaryState : public Link<BoundaryState>, public std::enable_shared_from_this<BoundaryState> {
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
        return current_ && (kernel_ != nullptr ? current_->stage == Stage::Hung : !current_->returned);
    }

    DeviceResult<> call(ScopeState& scope, const std::shared_ptr<BlockingCall>& call, Site site) {
        Run& run = scope.run;
        if (kernel_ != nullptr && kernel_ != &run.kernel) {
            throw Misuse("boundary '" + name_ + "' is in use by another runtime: give each its own");
        }
        call->boundary_name = name_;
        if (scope.mark != no_refusal || quarantined()) {
            const Result<void> turn = run.kernel.yield(scope, name_, site);
            call->stage = Stage::TurnedAway;
            return turn ? result_of(*call, run) : refused(*call, turn.error());
        }
        call->boundary = this;
        call->caller = &run;
        call->job = run.job.number;
        queue_.push_back(call);
        if (kernel_ == nullptr) {
            attach(run.kernel);
            dispatch_next();
        }

        const Wait wait{.kind = WaitKind::Device, .object = name_, .site = site};
        if (run.kernel.park_as(run, shields(*call) ? Parked::Shielded : Parked::Refusable, wait) == Wake::Woken) {
            return result_of(*call, run);
        }
        abandon(*call, run, wait);
        return refused(*call, run.kernel.refuse(scope));
    }

    bool begin(BlockingCall& call) {
        Run& caller = *call.caller;
        // A marked caller may not have run yet to take its call back (contract C3).
        if (caller.innermost->mark != no_refusal &&
            (on_cancel_ != OnCancel::Drain || kernel_->state() == Kernel::State::Halting)) {
            return false;
        }
        call.stage = Stage::Begun;
        note_sent(*caller.innermost);
        call.number = kernel_->next_object_number();
        if (shields(call) && caller.parked == Parked::Refusable) {
            caller.parked = Parked::Shielded;
        }
        report(EventKind::Called, call, call.what);
        hang_timer_.key = combine(hang_timer_.object, caller.job.key);
        hang_timer_.turn = caller.job.turn;
        kernel_->arm(hang_timer_, kernel_->time() + options_.hung_after);
        return true;
    }

    void end() {
        BlockingCall& call = *current_;
        kernel_->disarm(hang_timer_);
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

    // A call can outlive the boot that made it, so the end of each boot cuts those loose.
    struct BusyBoundaries {
        explicit BusyBoundaries(CallRunner& its_runner) : runner(its_runner) { runner.busy = &list; }
        BusyBoundaries(const BusyBoundaries&) = delete;
        BusyBoundaries& operator=(const BusyBoundaries&) = delete;
        ~BusyBoundaries() {
            while (!list.empty()) {
                list.front().current_->boundary = nullptr;
                list.front().detach();
            }
            runner.busy = nullptr;
        }

        CallRunner& runner;
        List<BoundaryState> list;
    };

    static constexpr Duration interrupt_period = std::chrono::milliseconds{100};

    [[nodiscard]] bool shields(const BlockingCall& call) const {
        return on_cancel_ == OnCancel::Drain ||
               (on_cancel_ == OnCancel::StopBeforeDispatch && call.stage == Stage::Begun);
    }

    // It belongs to a kernel, and keeps itself alive, only while it has a call out.
    void attach(Kernel& kernel) {
        CallRunner& runner = kernel.executor().call_runner();
        if (runner.busy == nullptr) {
            kernel.keep(std::make_shared<BusyBoundaries>(runner));
        }
        runner.busy->push_back(*this);
        kernel_ = &kernel;
        self_ = shared_from_this();
        current_.reset();
    }

    void detach() {
        std::exchange(kernel_, nullptr)->disarm(hang_timer_);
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
        kernel_->executor().call_runner().dispatch(current_, options_.pinned ? &pinned_ : nullptr);
    }

    void answer(BlockingCall& call, Stage stage) {
        call.stage = stage;
        if (call.caller != nullptr) {
            kernel_->wake(*std::exchange(call.caller, nullptr), Wake::Woken);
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
        kernel_->executor().call_runner().hung(call);
    }

    void abandon(BlockingCall& call, Run& run, Wait wait) {
        Kernel& kernel = run.kernel;
        while (on_cancel_ == OnCancel::Interrupt && call.stage == Stage::Begun &&
               kernel.state() != Kernel::State::Halting) {
            call_guarded(kernel, name_, interrupt_);
            kernel.executor().call_runner().interrupted(call);
            wait.until = kernel.read_clock() + interrupt_period;
            kernel.park_as(run, Parked::Shielded, wait);
        }
        call.caller = nullptr;
        if (call.number != 0) {
            note_doubt(*run.innermost, name_);
        } else if (&call == current_.get()) {
            dispatch_next();
        } else {
            std::erase_if(queue_, [&](const auto& queued) { return queued.get() == &call; });
        }
    }

    DeviceResult<> result_of(const BlockingCall& call, Run& run) const {
        const auto failure = [&](Trouble trouble, Effect effect, const std::string& why) {
            return std::unexpected(DeviceError{trouble, effect, call.title() + why});
        };
        if (call.stage == Stage::TurnedAway) {
            return failure(Trouble::WorkerLost, Effect::NotSent,
                           "quarantined, because an earlier call has not returned");
        }
        if (call.stage == Stage::Hung) {
            note_doubt(*run.innermost, name_);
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
        kernel_->read_clock();
        kernel_->emit({.job = call.job, .value = call.number, .kind = kind}, {name_, text});
    }

    std::string name_;
    OnCancel on_cancel_;
    BoundaryOptions options_;
    std::function<void()> interrupt_;
    std::shared_ptr<void> pinned_;

    Kernel* kernel_ = nullptr;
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
    detail::ScopeState& state = detail::Kernel::innermost(scope);
    const auto call = std::make_shared<detail::BlockingCall>();
    call->what = what;
    call->task = std::move(task);
    // Another job may destroy this Boundary during the wait.
    const std::shared_ptr<detail::BoundaryState> kept = state_;
    return kept->call(state, call, site);
}

}  // namespace sluice
