// A job's life on its own stack: attempt, drain, cleanup, pause, and again (contract T1 to T7).
#include <algorithm>
#include <exception>

#include "doubt.hpp"
#include "executor.hpp"

namespace sluice::detail {
namespace {

bool may_retry(Outcome outcome) { return outcome != Outcome::Succeeded && outcome != Outcome::Cancelled; }

}  // namespace

std::string current_exception_text() {
    try {
        return rapidcheck_exception_text != nullptr ? rapidcheck_exception_text() : throw;
    } catch (const std::exception& exception) {
        return exception.what();
    } catch (const std::string& text) {
        return text;
    } catch (const char* text) {  // NOLINT(misc-throw-by-value-catch-by-reference): vendors' code throws literals
        return text != nullptr ? text : "a null pointer";
    } catch (...) {
        return "an exception that is not a std::exception";
    }
}

[[gnu::noinline]] void Kernel::report_exception(const JobRecord& job) {
    announce(EventKind::Threw, {.name = job.name(), .text = current_exception_text()});
}

// The first attempt is in no loop, so that its code runs straight through.
[[gnu::noinline, gnu::flatten]] Fiber& Kernel::run_job(RunningJob& run) noexcept {
    Outcome outcome = Outcome::Succeeded;
    if (run.job.type->prepare != nullptr) [[unlikely]] {
        outcome = prepare(run);
    }
    if (outcome == Outcome::Succeeded) [[likely]] {
        outcome = run_attempt(run);
        if (may_retry(outcome)) [[unlikely]] {
            outcome = run_retries(run, outcome);
        }
    }
    return finish(run, outcome);
}

[[gnu::noinline]] Outcome Kernel::prepare(RunningJob& run) {
    try {
        const Result<void> prepared = run.job.type->prepare(run, *run.job.payload);
        if (prepared) {
            return Outcome::Succeeded;
        }
        run.job.stage = Stage::Admitted;  // nothing ran, so it settles as a refused submission does
        return outcome_of(prepared.error());
    } catch (...) {
        report_exception(run.job);
        return Outcome::Panicked;
    }
}

[[gnu::noinline]] Outcome Kernel::run_retries(RunningJob& run, Outcome outcome) {
    while (may_retry(outcome) && should_retry(run, outcome)) {
        outcome = run_attempt(run);
    }
    return outcome;
}

inline Outcome Kernel::run_attempt(RunningJob& run) {
    JobRecord& job = run.job;
    ScopeState scope{run, ScopeKind::Body};
    open(scope, job.policy().timeout);
    scope.needs_arming = job.origin != Origin::Resident;
    run.phase = Phase::Body;
    emit({.job = job.number, .value = ++run.attempt, .kind = EventKind::AttemptStarted});

    BodyEnd end;
    try {
        end.take(job.payload->attempt(scope));
    } catch (const Unwind&) {
        end.panicked = !scope.refused;
    } catch (...) {
        end.panicked = true;
        report_exception(job);
    }
    return end_body(scope, end);
}

[[gnu::noinline]] void Kernel::report_error(const JobRecord& job) {
    emit({.job = job.number, .kind = EventKind::BodyEnded, .code = std::to_underlying(Outcome::Failed)},
         {.text = job.payload->error_text()});
}

inline Outcome Kernel::end_body(ScopeState& scope, BodyEnd end) {
    RunningJob& run = scope.run;
    JobRecord& job = run.job;
    Refusal cut_short = no_refusal;
    if (scope.refused) {
        cut_short = job.cancelled ? Refusal::Cancelled : scope.mark;
    }
    run.phase = Phase::Between;
    run.body_ended = clock.read();
    job.returned_refusal = end.returned.refusal;
    if (const Outcome outcome = outcome_from({}, end, cut_short); outcome == Outcome::Failed && is_observed)
        [[unlikely]] {
        report_error(job);
    } else {
        emit({.job = job.number, .kind = EventKind::BodyEnded, .code = std::to_underlying(outcome)});
    }

    const Outcome ending = outcome_from(close(scope), end, cut_short);
    if (ending != Outcome::Succeeded) [[unlikely]] {
        note_failure(scope, end.returned);
        run.traffic = scope.traffic;
    }
    if (job.type->cleanup_timeout > Duration{} && state_ != State::Halting) {
        return clean_up(scope, ending);
    }
    forget_ports(scope);
    return ending;
}

// It also waits out the pause, and changes the outcome if only a cancel prevents the retry.
[[gnu::noinline]] bool Kernel::should_retry(RunningJob& run, Outcome& outcome) {
    JobRecord& job = run.job;
    const bool final = outcome == Outcome::Panicked || outcome == Outcome::CleanupFailed;
    if (final || run.attempt > static_cast<std::uint64_t>(job.policy().retries) ||
        (job.traffic == Traffic::InDoubt && !job.type->idempotent)) {
        return false;
    }
    try {
        if (!job.payload->repeatable({refusal_of(outcome), run.traffic})) {
            return false;
        }
    } catch (...) {
        report_exception(job);
        outcome = Outcome::Panicked;
        return false;
    }
    if (!job.cancelled && !job.expired) {
        pause(run, run.body_ended + pause_before(run, job.policy().backoff, run.attempt));
    }
    if (job.cancelled || job.expired) {
        outcome = job.cancelled ? Outcome::Cancelled : Outcome::TimedOut;
        return false;
    }
    job.payload->drop_answer();
    return true;
}

Duration pause_before(RunningJob& job, const Backoff& backoff, std::uint64_t retry) {
    const std::uint64_t factor = std::uint64_t{1} << std::min<std::uint64_t>(retry - 1, 63);
    const Duration full = std::min(backoff.base * factor, backoff.cap);
    if (!backoff.jitter || full == Duration{}) {
        return full;
    }
    return full -
           Duration{static_cast<std::int64_t>(job.kernel.draw(job, static_cast<std::uint64_t>(full.count() / 2) + 1))};
}

// Goes on from the top of the job's frames, as if its body had thrown, and never returns to them.
void Kernel::abandon(RunningJob& run) {
    fibers_.forget_exceptions();
    announce(EventKind::Abandoned, run.job.type->caption);
    while (ExitAction* const action = run.exit_actions) {
        run.exit_actions = action->outer;
        action->perform(*action);
    }
    while (run.innermost != run.outermost) {
        close_section(*run.innermost, {.panicked = true}, no_refusal);
    }
    ScopeState& scope = *run.outermost;
    const Outcome outcome = run.phase == Phase::Body
                                ? end_body(scope, {.panicked = true})
                                : end_cleanup(scope, "it went on waiting after its limit had passed");
    fibers_.exit_to(run.fiber, finish(run, outcome));
    std::unreachable();
}

std::uint64_t Kernel::draw(RunningJob& run, std::uint64_t bound) {
    return executor_.draw(run.job.key, run.draws++, bound, run.job.name());
}

}  // namespace sluice::detail
