// Admission: from a job's submit until it has a slot (contract A1 to A7).
#include <limits>

#include "executor.hpp"

namespace sluice::detail {

// A job's key is derived from its submitter's key and from how many jobs that submitter had submitted, so other jobs
// cannot change it.
inline void Kernel::add_to_family(JobRecord& job, Family& family, std::uint64_t key) {
    job.kernel = this;
    job.number = ++jobs_;
    job.key = key;
    job.family = &family;
    family.children.push_back(job);
    emit_common({.job = job.number,
                 .value = running_number(),
                 .lane = job.lane,
                 .kind = EventKind::Submitted,
                 .code = std::to_underlying(job.origin)},
                job.name());
    if (job.has_cause) [[unlikely]] {
        emit({.job = job.number, .value = job.cause.value, .kind = EventKind::Caused});
    }
}

void Kernel::submit_child(ScopeState& scope, JobRecord& job) {
    const JobRecord& parent = scope.run.job;
    job.lane = lanes.index_of(*job.type);
    add_to_family(job, scope.family, combine(parent.key, ++scope.run.submits));
    if (parent.has_cause && !job.has_cause) [[unlikely]] {
        job.has_cause = true;
        job.cause = parent.cause;
    }
    if (scope.mark != no_refusal) [[unlikely]] {
        note_refusal(scope);
        answer_unstarted(job, Outcome::Cancelled);
    } else {
        admit(job, parent.lane);
    }
}

void Kernel::submit_detached(JobRecord& job) {
    const bool accepted = state_ == State::Running && job.boot == gate->boot.load(std::memory_order_relaxed);
    job.origin = Origin::Detached;
    job.lane = accepted ? lanes.index_of(*job.type) : no_lane;
    clock.read();
    add_to_family(
        job, detached_,
        running_ != nullptr ? combine(running_->job.key, ++running_->submits) : combine(0, ++outside_submits_));
    admit(job, no_lane);
}

void Kernel::start_laneless(const ErasedJob& erased, Family& family, std::uint64_t nth) {
    JobRecord& job = make_record(erased);
    job.origin = Origin::Resident;
    job.dropped = true;
    release(job);  // it has no handle
    add_to_family(job, family, combine(job.name().hash(), nth));
    // In an earlier boot, a timer of the device of the same name may have had this key, and a turn of 0. The choice
    // after this job's first step needs a key of its own.
    job.turn = &family == &residents_ && nth > 1 ? std::numeric_limits<decltype(job.turn)>::max() : 0;
    job.stage = Stage::Admitted;
    executor_.offer(job);
}

void Kernel::admit(JobRecord& job, std::uint32_t parent_lane) {
    if (job.lane == no_lane) [[unlikely]] {
        return answer_unstarted(job, Outcome::Unavailable);
    }
    if (job.terms && !is_declarable(job.terms->policy)) [[unlikely]] {
        return answer_unstarted(job, Outcome::UndeclarablePacing);
    }
    LaneState& lane = lanes[job.lane];
    if (!lane.shape.bounded) {
        job.stage = Stage::Admitted;
        executor_.offer(job);
    } else if (job.lane == parent_lane && lane.shape.width == 1) [[unlikely]] {
        return answer_unstarted(job, Outcome::SelfLane);
    } else if (lane.holders < lane.shape.width) [[likely]] {
        give_slot(job, lane);
    } else if (lane.queue.size() < lane.shape.queue_limit) {
        job.stage = Stage::Queued;
        lane.queue.push(job, lane.shape.aging);
        emit({.job = job.number,
              .value = static_cast<std::uint64_t>(std::int64_t{job.priority()}),
              .lane = job.lane,
              .kind = EventKind::Queued});
    } else {
        return answer_unstarted(job, Outcome::Exhausted);
    }

    if (job.terms && job.terms->policy.total) [[unlikely]] {
        Timer& total = job.terms->total;
        total.kind = StepKind::Total;
        total.key = job.key + 2;
        total.job = &job;
        clock.arm(total, clock.read() + *job.terms->policy.total);
    }
}

inline void Kernel::give_slot(JobRecord& job, LaneState& lane) {
    ++lane.holders;
    job.holds_slot = true;
    job.stage = Stage::Admitted;
    emit({.job = job.number, .lane = job.lane, .kind = EventKind::Admitted});
    executor_.offer(job);
}

void Kernel::refill(LaneState& lane) {
    if (lane.queue.size() > 0 && lane.holders < lane.shape.width) {
        give_slot(lane.queue.pop(), lane);
    }
    while (!lane.room.empty() && lane.vacancies() > lane.promised) {
        lane.room.wake_one();
        ++lane.promised;
    }
}

Result<void> Kernel::wait_for_room(ScopeState& scope, const JobType& type, Site site) {
    const std::uint32_t index = lanes.index_of(type);
    if (index == no_lane) {
        return yield(scope, {}, site);  // the submit that follows is refused
    }
    LaneState& lane = lanes[index];
    SLUICE_TRY(yield(scope, lane.shape.name, site));
    const bool self_lane = index == scope.run.job.lane && lane.shape.width == 1;
    // A plain submit does not queue here, so it can take a place that was promised.
    bool has_room = !lane.shape.bounded || self_lane || lane.vacancies() > lane.promised;
    while (!has_room) {
        SLUICE_TRY(
            lane.room.wait(scope, {.kind = WaitKind::Room, .object = lane.shape.name, .value = index, .site = site}));
        --lane.promised;
        has_room = lane.vacancies() > 0;
    }
    if (scope.mark != no_refusal) {
        refill(lane);
        return std::unexpected(refuse(scope));
    }
    return {};
}

}  // namespace sluice::detail
