#include "roster.hpp"

#include <algorithm>

#include "text/printable.hpp"

namespace sluice::detail::inline traces {

namespace {

// A few events name a job just after it has settled, so the newest are kept.
constexpr std::size_t recent_jobs = 4096;

JobPhase phase_after(JobPhase phase, const Event& event) {
    switch (event.kind) {
        case EventKind::Queued: return JobPhase::Queued;
        case EventKind::AttemptStarted: return JobPhase::Running;
        case EventKind::CleanupStarted: return JobPhase::Cleanup;
        case EventKind::Admitted:
        case EventKind::BodyEnded:
        case EventKind::CleanupEnded: return JobPhase::Ready;
        case EventKind::Settled: return JobPhase::Settled;
        case EventKind::Waiting:
            if (WaitKind{event.code} == WaitKind::Pause) {
                return JobPhase::Backoff;
            }
            // A section's drain is a part of the body or cleanup that it is in.
            return WaitKind{event.code} == WaitKind::Drain && phase == JobPhase::Ready ? JobPhase::Drain : phase;
        default: return phase;
    }
}

}  // namespace

std::string_view to_string(JobPhase phase) {
    switch (phase) {
        case JobPhase::Ready: return "ready";
        case JobPhase::Queued: return "queued";
        case JobPhase::Running: return "running";
        case JobPhase::Drain: return "drain";
        case JobPhase::Cleanup: return "cleanup";
        case JobPhase::Backoff: return "backoff";
        case JobPhase::Settled: return "settled";
    }
    return "unknown";
}

void Roster::record(const Event& event, const Caption& caption) {
    if (event.kind == EventKind::LaneDeclared) {
        lanes_[event.lane] = intern(caption.name.text());
    } else if (event.kind == EventKind::Submitted && event.job != 0) {
        add(event, caption.name.text());
    } else if (const std::size_t place = place_of(event.job); place < jobs_.size()) {
        Job& job = jobs_[place];
        if (event.kind == EventKind::Waiting) {
            job.touches = WaitKind{event.code} == WaitKind::Yield ? intern_few(caption.name.text()) : 0;
            job.site = intern_few(caption.text);
        }
        if (job.phase != JobPhase::Settled) {
            job.phase = phase_after(job.phase, event);
            job.holds_slot = (job.holds_slot || event.kind == EventKind::Admitted) && job.phase != JobPhase::Settled;
        }
    }
}

void Roster::add(const Event& submitted, std::string_view name) {
    // Numbers only rise within a runtime, so a lower one means that another has started.
    while (!jobs_.empty() && jobs_.back().number >= submitted.job) {
        jobs_.pop_back();
    }
    if (jobs_.size() >= forget_at_) {
        forget_settled();
    }
    const Job* const parent = find(submitted.value);
    const auto lane = lanes_.find(submitted.lane);
    jobs_.push_back({.number = submitted.job,
                     .parent = submitted.value,
                     .name = intern(name),
                     .lane = lane != lanes_.end() ? lane->second : 0,
                     .origin = Origin{submitted.code},
                     .followed = follow_ && ((parent != nullptr && parent->followed) || follow_(name, submitted.job))});
}

void Roster::forget_settled() {
    const auto recent = jobs_.end() - static_cast<std::ptrdiff_t>(std::min(jobs_.size(), recent_jobs));
    jobs_.erase(std::remove_if(jobs_.begin(), recent, [](const Job& job) { return job.phase == JobPhase::Settled; }),
                recent);
    forget_at_ = jobs_.size() + (jobs_.size() / 2) + recent_jobs;
}

std::size_t Roster::place_of(JobNumber number) const {
    if (jobs_.empty() || number == 0 || number > jobs_.back().number) {
        return jobs_.size();
    }
    // The newest jobs have no gaps between their numbers.
    if (const JobNumber age = jobs_.back().number - number;
        age < jobs_.size() && jobs_[jobs_.size() - 1 - age].number == number) {
        return jobs_.size() - 1 - age;
    }
    const auto found = std::ranges::lower_bound(jobs_, number, {}, &Job::number);
    return found->number == number ? static_cast<std::size_t>(found - jobs_.begin()) : jobs_.size();
}

const Roster::Job* Roster::find(JobNumber number) const {
    const std::size_t place = place_of(number);
    return place < jobs_.size() ? &jobs_[place] : nullptr;
}

std::string_view Roster::lane_named(std::uint64_t lane) const {
    const auto found = lanes_.find(lane);
    return found != lanes_.end() ? names_[found->second] : "";
}

std::string_view Roster::lane_of(const Event& event) const {
    if (event.lane != no_lane) {
        return lane_named(event.lane);
    }
    const Job* const job = find(event.job);
    return job != nullptr ? lane_of(*job) : "";
}

std::string Roster::title(JobNumber number) const {
    if (number == 0) {
        return {};
    }
    const Job* const job = find(number);
    return (job != nullptr ? printable(name_of(*job)) : "job") + "#" + std::to_string(number);
}

// A program may make up a new name for each wait.
std::uint32_t Roster::intern_few(std::string_view name) {
    constexpr std::size_t most_names = 20'000;
    return name.empty() || (names_.size() >= most_names && !name_numbers_.contains(name)) ? 0 : intern(name);
}

std::uint32_t Roster::intern(std::string_view name) {
    auto found = name_numbers_.find(name);
    if (found == name_numbers_.end()) {
        found = name_numbers_.emplace(name, static_cast<std::uint32_t>(names_.size())).first;
        names_.emplace_back(found->first);
    }
    return found->second;
}

}  // namespace sluice::detail::inline traces
