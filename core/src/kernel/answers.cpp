// Settling a job, and accounting for the failures that nobody looked at (contract T6, S2 and S3).
#include "executor.hpp"

namespace sluice::detail {
namespace {

bool is_submission_refusal(Outcome outcome) {
    return outcome == Outcome::SelfLane || outcome == Outcome::UndeclarablePacing || outcome == Outcome::Unavailable ||
           outcome == Outcome::Exhausted;
}

// A job that started can answer SelfLane too, on behalf of a child. That is an ordinary failure.
bool was_refused(const JobRecord& job) { return !job.ran && !job.orphaned && is_submission_refusal(job.outcome); }

bool fails_its_parent(const JobRecord& job) {
    if (job.origin != Origin::Child) {
        return false;
    }
    if (job.outcome == Outcome::CleanupFailed) {
        return !job.acknowledged;
    }
    return !job.observed && (job.outcome == Outcome::Panicked || was_refused(job));
}

}  // namespace

void Kernel::give_answer(JobRecord& job, Outcome outcome) {
    // A runtime that is destroyed still runs cleanups, and one that failed must still be reported.
    if (job.orphaned && (outcome != Outcome::CleanupFailed || state_ == State::Halting)) [[unlikely]] {
        outcome = Outcome::Unavailable;
    }
    job.ran = job.stage == Stage::Started;
    job.stage = Stage::Settling;
    job.outcome = outcome;
    if (job.terms) [[unlikely]] {
        clock.disarm(job.terms->total);
    }
    if (!job.trivial) {
        if (refusal_of(outcome) != no_refusal) {
            job.payload->drop_answer();
        }
        job.payload->destroy_job();
    }

    emit({.job = job.number,
          .value = outcome == Outcome::Failed ? std::to_underlying(job.returned_refusal) : 0U,
          .lane = job.lane,
          .kind = EventKind::Settled,
          .code = std::to_underlying(outcome)});
    if (job.lane != no_lane && lanes[job.lane].shape.bounded) {
        LaneState& lane = lanes[job.lane];
        lane.holders -= job.holds_slot ? 1 : 0;
        refill(lane);
    }

    Family& family = *job.family;
    List<JobRecord, Family>::remove(job);
    job.done.store(true, std::memory_order_release);
    if (job.awaiter != nullptr) {
        wake(*job.awaiter, Wake::Woken);
    }
    if (family.draining && family.children.empty()) {
        wake(*family.owner, Wake::Woken);
    }

    const bool may_end_stop = family.owner == nullptr && state_ != State::Running;
    if (outcome == Outcome::Succeeded || outcome == Outcome::Cancelled ||
        (job.orphaned && outcome == Outcome::Unavailable)) [[likely]] {
        job.kernel = nullptr;
    } else {
        retain(job);  // for the list
        family.failures.push_back(job);
        review(job);
    }
    if (job.gate) [[unlikely]] {
        job.gate->settled(job);
    }
    release(job);
    if (may_end_stop) [[unlikely]] {
        stop_next();
    }
}

// An out-of-line `give_answer`, for paths that rarely need it.
[[gnu::noinline]] void Kernel::answer_unstarted(JobRecord& job, Outcome outcome) { give_answer(job, outcome); }

// Drops a job's failure once it can no longer affect anything.
[[gnu::noinline]] void Kernel::review(JobRecord& job) {
    const bool decided = job.observed || job.dropped || (job.acknowledged && job.outcome == Outcome::CleanupFailed);
    if (job.done.load(std::memory_order_relaxed) && decided && !fails_its_parent(job)) {
        forget(job);
    }
}

void Kernel::forget(JobRecord& job) {
    if (!job.observed && !(job.acknowledged && job.outcome == Outcome::CleanupFailed)) {
        emit({.job = job.number,
              .value = std::to_underlying(job.origin),
              .kind = EventKind::Unobserved,
              .code = std::to_underlying(job.outcome)},
             job.type->caption);
    }
    List<JobRecord, Family>::remove(job);
    job.kernel = nullptr;
    release(job);
}

[[gnu::noinline]] void Kernel::report_unobserved(Family& family) {
    while (!family.failures.empty()) {
        forget(family.failures.front());
    }
}

[[gnu::noinline]] Kernel::UnobservedFailures Kernel::unobserved_failures_of(const Family& family) {
    UnobservedFailures failures;
    JobNumber earliest = 0;
    for (const JobRecord& job : family.failures) {
        if (!fails_its_parent(job)) {
            continue;
        }
        if (!was_refused(job)) {
            failures.grave = failures.grave == Refusal::CleanupFailed ? failures.grave : refusal_of(job.outcome);
        } else if (earliest == 0 || job.number < earliest) {
            earliest = job.number;
            failures.submission = refusal_of(job.outcome);
        }
    }
    return failures;
}

void Gate::deliver(Kernel* kernel, JobRecord& job, Request request) noexcept {
    if (request == Request::Submit) {
        return kernel != nullptr ? kernel->submit_detached(job) : turn_away(job);
    }
    if (kernel == nullptr || job.kernel == nullptr) {
        return;
    }
    if (request == Request::Cancel) {
        kernel->clock.read();
        return kernel->cancel(job, MarkCause::Cancel);
    }
    job.observed = job.observed || request == Request::Observe;
    job.acknowledged = job.acknowledged || request == Request::Acknowledge;
    job.dropped = job.dropped || request == Request::Drop;
    kernel->review(job);
}

}  // namespace sluice::detail
