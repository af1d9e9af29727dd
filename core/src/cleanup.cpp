// The cleanup after an attempt, and what follows when it fails (contract T5).
#include "executor.hpp"

namespace sluice::detail {

[[gnu::noinline]] Outcome Kernel::clean_up(Run& run, Outcome ending) {
    if (state_ == State::Halting) {
        return ending;
    }
    JobRecord& job = run.job;
    ScopeState scope{run, ScopeKind::Cleanup};
    open(scope, job.type->cleanup_timeout);
    run.phase = Phase::Cleanup;
    run.ending = ending;
    emit({.job = job.number, .kind = EventKind::CleanupStarted});

    std::string_view failure;
    try {
        failure = job.payload->cleanup(scope).ok ? "" : "it returned an error";
    } catch (const Unwind&) {
        failure = "it ignored its refusals";
    } catch (...) {
        failure = "it threw";
        report_exception(job);
    }
    if (scope.mark != no_refusal) {
        failure = "it ran out of time";
    } else if (failure.empty() && !scope.family.children.empty()) {
        failure = "it returned with a child unsettled";
    }
    return end_cleanup(scope, failure);
}

Outcome Kernel::end_cleanup(ScopeState& scope, std::string_view failure) {
    Run& run = scope.run;
    JobRecord& job = run.job;
    run.phase = Phase::Between;
    const Debts debts = close(scope);
    if (state_ == State::Halting) {
        return run.ending;
    }
    if (failure.empty() && debts.grave != no_refusal) {
        failure = debts.grave == Refusal::Panicked ? "a child of it panicked" : "the cleanup of a child of it failed";
    } else if (failure.empty() && debts.submission != no_refusal) {
        failure = "a submission of it was refused";
    }
    emit({.job = job.number, .kind = EventKind::CleanupEnded, .code = !failure.empty()}, {.text = failure});
    if (failure.empty()) {
        return run.ending;
    }
    if (recipe_.on_unsafe) {
        try {
            recipe_.on_unsafe(resources_.get(), {.job = job.name().text(), .ending = run.ending, .reason = failure});
        } catch (...) {
            report_exception(job);
        }
    }
    return Outcome::CleanupFailed;
}

}  // namespace sluice::detail
