// The cleanup after an attempt, and what follows when it fails (contract T5).
#include "doubt.hpp"
#include "executor.hpp"

namespace sluice::detail {

[[gnu::noinline]] Outcome Kernel::clean_up(ScopeState& body, Outcome ending) {
    RunningJob& run = body.run;
    JobRecord& job = run.job;
    ScopeState scope{run, ScopeKind::Cleanup};
    open(scope, job.type->cleanup_timeout);
    scope.ports = std::exchange(body.ports, nullptr);  // the reply that a cleanup reads may be to the body's request
    run.phase = Phase::Cleanup;
    run.ending = ending;
    emit({.job = job.number, .kind = EventKind::CleanupStarted});

    std::string_view failure;
    std::string error;
    BodyEnd end{.returned = {}};
    try {
        end.take(job.payload->cleanup(scope, error));
        failure = end.returned.ok ? "" : "it returned an error";
    } catch (const Unwind&) {
        failure = "it ignored its refusals";
    } catch (...) {
        failure = "it threw";
        report_exception(job);
    }
    if (scope.mark != no_refusal) {
        failure = "it ran out of time";
        error.clear();
    } else if (failure.empty() && !scope.family.children.empty()) {
        failure = "it returned with a child unsettled";
    }
    return end_cleanup(scope, failure, end.returned, error);
}

Outcome Kernel::end_cleanup(ScopeState& scope, std::string_view failure, Returned returned, const std::string& error) {
    RunningJob& run = scope.run;
    JobRecord& job = run.job;
    run.phase = Phase::Between;
    const UnobservedFailures failures = close(scope);
    if (failure.empty() && failures.grave != no_refusal) {
        failure =
            failures.grave == Refusal::Panicked ? "a child of it panicked" : "the cleanup of a child of it failed";
    } else if (failure.empty() && failures.submission != no_refusal) {
        failure = "a submission of it was refused";
    }
    if (!failure.empty()) {
        note_failure(scope, returned);
    }
    forget_ports(scope);
    if (state_ == State::Halting) {
        return run.ending;
    }
    emit({.job = job.number, .kind = EventKind::CleanupEnded, .code = !failure.empty()},
         {.text = error.empty() ? failure : std::string{failure} + ": " + error});
    if (failure.empty()) {
        return run.ending;
    }
    report_unsafe(job.name(), run.ending, failure);
    return Outcome::CleanupFailed;
}

void Kernel::report_unsafe(const Name& who, Outcome ending, std::string_view reason) {
    if (recipe_.on_unsafe) {
        auto hook = [&] {
            recipe_.on_unsafe(resources_.get(), {.job = who.text(), .ending = ending, .reason = reason});
        };
        call_guarded(services, who, hook);
    }
}

void Kernel::answer_without_stack(JobRecord& job) {
    if (job.type->must_start) {
        services.report_unclean_stop(job.name(), "it got no stack, so its device will not be shut down");
    }
    answer_unstarted(job, Outcome::Exhausted);
}

}  // namespace sluice::detail
