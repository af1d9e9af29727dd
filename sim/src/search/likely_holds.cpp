#include "likely_holds.hpp"

#include <algorithm>
#include <map>

#include "strategies/holds.hpp"

namespace sluice::detail {
namespace {

class Overtakings {
public:
    void read(const Event& event, const Caption& caption) {
        if (std::exchange(now_, event.time) != event.time) {
            steps_before_now_ = steps_;
        }
        if (event.kind == EventKind::Submitted) {
            jobs_[event.job] = {.name = caption.name.hash(), .since = steps_};
        } else if (const auto found = jobs_.find(event.job); found != jobs_.end()) {
            Job& job = found->second;
            if (event.kind == EventKind::Waiting) {
                job = {job.name, job.waits + 1, caption.name.hash(), steps_};
            } else if (event.kind == EventKind::Resumed ||
                       (event.kind == EventKind::AttemptStarted && job.waits == 0)) {
                end_wait(job);
                job.since = UINT64_MAX;
                ++steps_;
            } else if (event.kind == EventKind::Settled) {
                jobs_.erase(found);
            }
        }
    }

    std::vector<ChoiceKey> most_first() && {
        for (const auto& [number, job] : jobs_) {
            end_wait(job);
        }
        std::vector<ChoiceKey> holds;
        for (const auto& [hold, times] : times_) {
            holds.push_back(hold);
        }
        // Among equals, a hold that names an object reads better.
        std::ranges::stable_sort(holds, std::greater{},
                                 [&](const ChoiceKey& hold) { return std::pair{times_[hold], hold.where}; });
        holds.resize(std::min<std::size_t>(holds.size(), 64));
        return holds;
    }

private:
    struct Job {
        std::uint64_t name = 0;
        std::uint64_t waits = 0;
        std::uint64_t object = 0;
        std::uint64_t since = 0;  // how many steps there had been when its wait began
    };

    void end_wait(const Job& job) {
        if (const std::uint64_t since = std::max(job.since, steps_before_now_); since < steps_) {
            times_[hold_at_wait(job.name, job.waits)] += steps_ - since;
            if (job.object != 0) {
                times_[hold_at_object(job.name, job.object)] += steps_ - since;
            }
        }
    }

    std::map<JobNumber, Job> jobs_;
    std::map<ChoiceKey, std::uint64_t> times_;
    Instant now_;
    std::uint64_t steps_ = 0;
    std::uint64_t steps_before_now_ = 0;
};

}  // namespace

std::vector<ChoiceKey> likely_holds(const EventLog& events) {
    Overtakings overtakings;
    for (std::size_t at = 0; at < events.size() && events.event(at).kind != EventKind::Failed; ++at) {
        overtakings.read(events.event(at), events.caption(at));
    }
    return std::move(overtakings).most_first();
}

}  // namespace sluice::detail
