// Snapshots are read from the kernel when they are asked for, so they cost nothing until then.
#include <sluice/snapshot.hpp>

#include <algorithm>
#include <map>

#include <sluice/runtime_base.hpp>

#include "executor.hpp"
#include "job_walk.hpp"

namespace sluice {
namespace detail {
namespace {

class SnapshotTaker {
public:
    explicit SnapshotTaker(Kernel& kernel) : kernel_(kernel) {}

    Snapshot take() {
        snapshot_.time = kernel_.clock.read();
        snapshot_.stopping = kernel_.state() == Kernel::State::Stopping;
        if (kernel_.state() == Kernel::State::Down) {
            return snapshot_;
        }
        for (const LaneState& lane : kernel_.lanes.all()) {
            snapshot_.lanes.push_back({.name = std::string{lane.shape.name.text()}, .width = lane.shape.width});
        }
        for (const Family* const family : {&kernel_.residents(), &kernel_.background(), &kernel_.detached()}) {
            for_each_job(*family, [&](const JobRecord& job) { enter(job); });
        }
        for (const Family* const family : {&kernel_.residents(), &kernel_.background()}) {
            for_each_job(*family, [&](const JobRecord& job) { snapshot_.residents.push_back(describe(job)); });
        }
        for_each_job(kernel_.detached(), [&](const JobRecord& job) { snapshot_.jobs.push_back(describe(job)); });
        for (LaneSnapshot& lane : snapshot_.lanes) {
            std::ranges::sort(lane.holders);
            std::ranges::sort(lane.queued);
        }
        return std::move(snapshot_);
    }

private:
    void enter(const JobRecord& job) {
        if (job.lane != no_lane) {
            LaneSnapshot& lane = snapshot_.lanes[job.lane];
            (job.stage == Stage::Queued ? lane.queued : lane.holders).push_back(job.number);
        }
        if (job.awaiter != nullptr) {
            awaited_[job.awaiter->job.number].push_back(job.number);
        }
    }

    JobSnapshot describe(const JobRecord& job) {
        const JobRecord* const parent = parent_of(job);
        JobSnapshot seen{.number = job.number,
                         .parent = parent != nullptr ? parent->number : 0,
                         .name = std::string{job.name().text()},
                         .lane = job.lane != no_lane ? snapshot_.lanes[job.lane].name : "",
                         .marked = job.cancelled || job.expired};
        if (const auto* const board =
                job.origin == Origin::Resident ? kernel_.services.boot_objects.find<ResidentStatuses>() : nullptr) {
            const auto status = board->by_name.find(seen.name);
            seen.status = status != board->by_name.end() ? status->second : "";
        }
        if (job.stage == Stage::Queued) {
            seen.state = JobSnapshot::State::Queued;
            seen.waits_for = seen.lane;
        } else if (const RunningJob* const run = job.run) {
            seen.attempt = run->attempt;
            seen.in_cleanup = run->phase == Phase::Cleanup;
            seen.marked = seen.marked || (run->outermost != nullptr && run->outermost->mark != no_refusal);
            if (run == kernel_.running()) {
                seen.state = JobSnapshot::State::Running;
            } else if (run->parked != Parked::No) {
                describe_wait(*run, seen);
            }
        }
        return seen;
    }

    void describe_wait(const RunningJob& run, JobSnapshot& seen) {
        const Wait& wait = *run.wait;
        seen.state = JobSnapshot::State::Waiting;
        seen.wait = wait.kind;
        seen.waits_for = wait.object.text();
        seen.until = wait.until;
        if (wait.kind == WaitKind::Answer) {
            seen.held_up_by = std::move(awaited_[run.job.number]);
        } else if (wait.kind == WaitKind::Drain) {
            for (const JobRecord& child : run.innermost->family.children) {
                seen.held_up_by.push_back(child.number);
            }
        } else if (wait.kind == WaitKind::Lock) {
            if (const JobNumber holder = kernel_.executor().holder_of(wait.value); holder != 0) {
                seen.held_up_by.push_back(holder);
            }
        }
    }

    Kernel& kernel_;
    Snapshot snapshot_;
    std::map<JobNumber, std::vector<JobNumber>> awaited_;
};

class SnapshotPrinter {
public:
    explicit SnapshotPrinter(const Snapshot& snapshot) : snapshot_(snapshot) {
        for (const auto* const group : {&snapshot.residents, &snapshot.jobs}) {
            for (const JobSnapshot& job : *group) {
                const auto parent = known_.find(job.parent);
                known_[job.number] = {job.name, parent != known_.end() ? parent->second.depth + 1 : 0};
            }
        }
    }

    [[nodiscard]] std::string lanes() const {
        std::string text;
        for (const LaneSnapshot& lane : snapshot_.lanes) {
            text += "\n  lane '" + lane.name + "': " + std::to_string(lane.holders.size());
            text += lane.width == 0 ? " running" : " of " + std::to_string(lane.width) + " slots held";
            text += lane.width == 0 || lane.holders.empty() ? "" : " by " + titles(lane.holders);
            text += lane.queued.empty() ? "" : ", " + std::to_string(lane.queued.size()) + " queued";
        }
        return text;
    }

    [[nodiscard]] std::string jobs() const {
        std::string text;
        for (const auto* const group : {&snapshot_.residents, &snapshot_.jobs}) {
            for (const JobSnapshot& job : *group) {
                text += "\n" + std::string(2 * (1 + std::min(known_.at(job.number).depth, deepest_indent)), ' ');
                text += (job.lane.empty() ? "resident " : "") + titles({job.number});
                text += job.status.empty() ? "" : " (" + job.status + ")";
                text += job.attempt > 1 ? " (attempt " + std::to_string(job.attempt) + ")" : "";
                text += job.marked ? " (marked)" : "";
                text += job.in_cleanup ? " (in cleanup) " : " ";
                text += activity(job);
            }
        }
        return text;
    }

private:
    struct Known {
        std::string_view name;
        std::size_t depth = 0;
    };

    static constexpr std::size_t most_titles = 8;
    static constexpr std::size_t deepest_indent = 16;

    [[nodiscard]] std::string titles(const std::vector<JobNumber>& jobs) const {
        std::string text;
        for (std::size_t at = 0; at < std::min(jobs.size(), most_titles); ++at) {
            const auto known = known_.find(jobs[at]);
            text += at == 0 ? "" : ", ";
            text += known != known_.end() ? known->second.name : "job";
            text += "#" + std::to_string(jobs[at]);
        }
        return jobs.size() > most_titles ? text + " and " + std::to_string(jobs.size() - most_titles) + " more" : text;
    }

    [[nodiscard]] std::string activity(const JobSnapshot& job) const {
        switch (job.state) {
            case JobSnapshot::State::Queued: return "waits for a slot of lane '" + job.waits_for + "'";
            case JobSnapshot::State::Ready: return "is ready";
            case JobSnapshot::State::Running: return "is running";
            case JobSnapshot::State::Waiting: break;
        }
        const std::string left = to_string(std::max(job.until - snapshot_.time, Duration{}));
        switch (job.wait) {
            case WaitKind::Sleep: return "sleeps for another " + left;
            case WaitKind::Pause: return "retries in " + left;
            case WaitKind::Answer: return "waits for the answer of " + titles(job.held_up_by);
            case WaitKind::Drain: return "waits for its children to end: " + titles(job.held_up_by);
            case WaitKind::Room: return "waits for room on lane '" + job.waits_for + "'";
            case WaitKind::Idle: return "is idle";
            default: break;
        }
        return "waits for '" + job.waits_for + (job.held_up_by.empty() ? "'" : "', held by " + titles(job.held_up_by));
    }

    const Snapshot& snapshot_;
    std::map<JobNumber, Known> known_;
};

}  // namespace
}  // namespace detail

std::string to_string(const Snapshot& snapshot) {
    const detail::SnapshotPrinter printer{snapshot};
    return "at " + to_string(snapshot.time.time_since_epoch()) + (snapshot.stopping ? ", stopping" : "") +
           printer.lanes() + printer.jobs() + "\n";
}

Snapshot snapshot(const Scope& scope) { return detail::SnapshotTaker{detail::state_of(scope).run.kernel}.take(); }

Snapshot RuntimeBase::snapshot() const {
    if (detail::Kernel::active() != &executor_->kernel) {
        executor_->kernel.gate->claim();
    }
    return detail::SnapshotTaker{executor_->kernel}.take();
}

Result<void, Stuck> RuntimeBase::await_stop(Duration limit) {
    if (limit == Duration::max()) {
        executor_->drive({});
    } else {
        executor_->drive({.time = now() + std::max(limit, Duration{}), .or_stopped = true});
    }
    if (executor_->kernel.state() == detail::Kernel::State::Down) {
        return {};
    }
    Snapshot left = snapshot();
    std::string message = "the stop has not ended after " + to_string(limit) + detail::SnapshotPrinter{left}.jobs();
    return std::unexpected(Stuck{std::move(message), std::move(left)});
}

}  // namespace sluice
