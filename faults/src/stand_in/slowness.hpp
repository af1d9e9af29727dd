// Finds how late a real host was at worst: to wake for a timer, or to take a job's next step.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include <sluice/event.hpp>

namespace sluice::detail {

class Slowness {
public:
    void add(const Event& event) {
        Job& job = jobs_[event.job];
        if (event.kind == EventKind::Marked) {
            if (MarkCause{event.code} == MarkCause::SectionLimit && !job.limits.empty()) {
                worst_ = std::max(worst_, event.time - *std::ranges::min_element(job.limits));
            }
            return;
        }
        if (event.job != 0 && job.due <= event.time) {
            worst_ = std::max(worst_, event.time - job.due);
        }
        job.due = next_step_due(event);
        if (event.kind == EventKind::SectionOpened) {
            job.limits.push_back(event.time + Duration{static_cast<std::int64_t>(event.value)});
        } else if (event.kind == EventKind::SectionClosed && !job.limits.empty()) {
            job.limits.pop_back();
        } else if (event.kind == EventKind::Settled) {
            jobs_.erase(event.job);
        }
    }

    [[nodiscard]] Duration worst() const { return worst_; }

private:
    struct Job {
        Instant due = Instant::max();
        std::vector<Instant> limits{};  // of its open sections
    };

    // `Instant::max()` where the job may rightly wait for any length of time.
    static Instant next_step_due(const Event& event) {
        if (event.kind == EventKind::Waiting && WaitKind{event.code} == WaitKind::Sleep) {
            return Instant{Duration{static_cast<std::int64_t>(event.value)}};
        }
        const bool goes_on = event.kind == EventKind::Resumed || event.kind == EventKind::Sent ||
                             (event.kind == EventKind::Waiting && WaitKind{event.code} == WaitKind::Yield);
        return goes_on ? event.time : Instant::max();
    }

    std::map<JobNumber, Job> jobs_;
    Duration worst_{};
};

}  // namespace sluice::detail
