#include "interruptions.hpp"

#include "base/key_table.hpp"
#include "executor/sim_executor.hpp"

namespace sluice::detail {
namespace {

// Traces store the hashes of these.
constexpr Name cancel_at_start = "cancel as a wait begins";
constexpr Name cancel_at_end = "cancel as a wait ends";
constexpr Name crash_after_step = "power loss after a step";

bool interrupts(SimExecutor& executor, const Name& kind, std::uint64_t who, std::uint64_t nth, const Name& where) {
    const ChoiceKey key{.kind = ChoiceKind::Fault, .who = who, .where = kind.hash(), .nth = nth};
    if (executor.chooser.fault({.key = key, .kind = kind.text(), .where = where.text()}) == 0) {
        return false;
    }
    executor.kernel.emit({.kind = EventKind::FaultFired}, {where, kind.text()});
    return true;
}

class CancelOffers final : public Extension {
public:
    explicit CancelOffers(SimExecutor& executor) : executor_(executor) {}

    void record(const Event& event, const Caption& /*caption*/) override {
        if (event.kind == EventKind::Waiting && executor_.kernel.state() == Kernel::State::Running) {
            parked_ = &executor_.kernel.running()->job;
        }
    }

    void between_steps() override {
        if (JobRecord* const job = std::exchange(parked_, nullptr)) {
            offer(cancel_at_start, *job);
        }
        // A job that was woken and is then cancelled goes on as far as its next wait (contract C4).
        for (Step& step : executor_.ready().steps()) {
            const bool woken =
                step.kind == StepKind::Job && step.job->run != nullptr && step.job->run->waits_for != WaitKind::Yield;
            if (woken && std::exchange(offered_turn_.at(step.key).first, step.turn) != step.turn &&
                offer(cancel_at_end, *step.job)) {
                break;  // the list has changed
            }
        }
    }

private:
    // An operator can cancel only what the scenario has a handle for.
    bool offer(const Name& kind, JobRecord& waiter) {
        JobRecord* root = &waiter;
        while (root->family->owner != nullptr) {
            root = &root->family->owner->job;
        }
        if (root->origin != Origin::Detached || root->cancelled ||
            !interrupts(executor_, kind, waiter.key, waiter.turn, waiter.name())) {
            return false;
        }
        executor_.kernel.cancel(*root, MarkCause::Cancel);
        return true;
    }

    SimExecutor& executor_;
    JobRecord* parked_ = nullptr;
    KeyTable<std::uint64_t> offered_turn_;
};

class CrashOffers final : public Extension {
public:
    explicit CrashOffers(SimExecutor& executor) : executor_(executor) {}

    void between_steps() override {
        const ChoiceKey last = executor_.ready().after_last();
        if (executor_.kernel.state() == Kernel::State::Running && std::exchange(offered_, last) != last &&
            interrupts(executor_, crash_after_step, last.who, last.nth, "the host")) {
            executor_.cut_power();
        }
    }

private:
    SimExecutor& executor_;
    ChoiceKey offered_{};
};

}  // namespace

void offer_cancels(SimExecutor& executor) { executor.extension<CancelOffers>(); }

void offer_crashes(SimExecutor& executor) { executor.extension<CrashOffers>(); }

bool is_interruption(const ChoiceKey& key) {
    return key.kind == ChoiceKind::Fault && (key.where == cancel_at_start.hash() || key.where == cancel_at_end.hash() ||
                                             key.where == crash_after_step.hash());
}

void offer_interruptions(SimExecutor& executor, std::span<const Choice> choices) {
    for (const Choice& choice : choices) {
        if (is_interruption(choice.key)) {
            choice.key.where == crash_after_step.hash() ? offer_crashes(executor) : offer_cancels(executor);
        }
    }
}

}  // namespace sluice::detail
