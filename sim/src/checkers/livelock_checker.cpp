#include "livelock_checker.hpp"

#include <fmt/format.h>

#include <utility>
#include <vector>

namespace sluice::detail {

bool LivelockChecker::exceeded_by(Instant now, JobNumber job, std::string_view name) {
    Spinner& spinner = spinners_[job];
    if (spinner.steps++ == 0) {
        spinner.name = job == 0 ? "a device or the scenario's own timers" : fmt::format("{}#{}", name, job);
    }
    if (steps_ <= limit_) {
        return false;
    }

    std::vector<std::pair<JobNumber, Spinner>> busiest{spinners_.begin(), spinners_.end()};
    std::ranges::stable_sort(busiest, std::greater{}, [](const auto& entry) { return entry.second.steps; });
    constexpr std::size_t most_spinners = 12;
    std::string message =
        fmt::format("livelock: more than {} steps at one instant. Of the last {}:", limit_, steps_ - watch_from_);
    for (std::size_t at = 0; at < std::min(busiest.size(), most_spinners); ++at) {
        message += fmt::format("\n  {} took {}", busiest[at].second.name, busiest[at].second.steps);
    }
    if (busiest.size() > most_spinners) {
        message += fmt::format("\n  and {} more jobs took the rest", busiest.size() - most_spinners);
    }
    verdicts_.fail({.time = now, .job = busiest.front().first}, Verdict::Livelock, "livelock", std::move(message));
    time_moved();
    return true;
}

}  // namespace sluice::detail
