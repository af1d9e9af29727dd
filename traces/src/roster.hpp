// Tracks the jobs and lanes of a stream of events. Its memory grows only with the number of jobs that are alive at
// once.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/trace_file.hpp>

// The inner namespace keeps these names apart from those of the other libraries in one program.
namespace sluice::detail::inline traces {

enum class JobPhase : std::uint8_t {
    Ready,  // about to start, or between two of the phases below
    Queued,
    Running,
    Drain,
    Cleanup,
    Backoff,
    Settled,
};

std::string_view to_string(JobPhase phase);

class Roster {
public:
    struct Job {
        JobNumber number = 0;
        JobNumber parent = 0;
        std::uint32_t name = 0;
        std::uint32_t lane = 0;
        std::uint32_t touches = 0;  // what its latest wait named, if that was a yield
        std::uint32_t site = 0;     // of its latest wait
        JobPhase phase = JobPhase::Ready;
        Origin origin{};
        bool holds_slot = false;
        bool followed = false;
    };

    // The jobs that `follow` picks by name and number are `followed`, and so are their descendants.
    using Follow = std::function<bool(std::string_view, JobNumber)>;
    explicit Roster(Follow follow = {}) : follow_(std::move(follow)) {}

    void record(const Event& event, const Caption& caption);

    // Null for a job that was never announced, or that settled long ago.
    [[nodiscard]] const Job* find(JobNumber number) const;
    [[nodiscard]] const std::deque<Job>& jobs() const { return jobs_; }

    // These are the bytes as recorded.
    [[nodiscard]] std::string_view name_of(const Job& job) const { return names_[job.name]; }
    [[nodiscard]] std::string_view lane_of(const Job& job) const { return names_[job.lane]; }
    [[nodiscard]] std::string_view touched_by(const Job& job) const { return names_[job.touches]; }
    [[nodiscard]] std::string_view site_of(const Job& job) const { return names_[job.site]; }
    [[nodiscard]] std::string_view lane_named(std::uint64_t lane) const;
    // The event's own lane, or else its job's. Empty if there is neither.
    [[nodiscard]] std::string_view lane_of(const Event& event) const;

    // "name#12", printable. Empty for 0.
    [[nodiscard]] std::string title(JobNumber number) const;

private:
    void add(const Event& submitted, std::string_view name);
    void forget_settled();
    [[nodiscard]] std::size_t place_of(JobNumber number) const;
    std::uint32_t intern(std::string_view name);
    std::uint32_t intern_few(std::string_view name);

    Follow follow_;
    std::deque<Job> jobs_;  // by number
    std::size_t forget_at_ = 0;
    std::map<std::uint64_t, std::uint32_t> lanes_;
    std::map<std::string, std::uint32_t, std::less<>> name_numbers_;
    std::vector<std::string_view> names_{""};
};

// One pass over a trace: `for (Walk walk{trace}; walk.next();)`. The roster already knows of the current event.
class Walk {
public:
    explicit Walk(const TraceSource& trace, Roster::Follow follow = {})
        : roster(std::move(follow)), cursor_(trace.events()) {}

    bool next() {
        if (!cursor_->next(event, caption)) {
            return false;
        }
        index = count_++;
        const Roster::Job* const job = roster.find(event.job);
        before = job != nullptr ? *job : Roster::Job{};
        roster.record(event, caption);
        return true;
    }

    std::uint64_t index = 0;
    Event event;
    Caption caption;
    Roster roster;
    Roster::Job before;  // the event's job, as it was until now

private:
    std::unique_ptr<EventCursor> cursor_;
    std::uint64_t count_ = 0;
};

}  // namespace sluice::detail::inline traces
