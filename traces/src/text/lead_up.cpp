#include "text/lead_up.hpp"

#include <algorithm>
#include <charconv>
#include <deque>
#include <optional>
#include <vector>

#include <sluice/describe.hpp>

#include "text/table.hpp"
#include "text/wording.hpp"

namespace sluice {

namespace detail::inline traces {

namespace {

struct FailureSite {
    std::uint64_t index = 0;
    JobNumber job = 0;  // 0 when an invariant or the scenario's own code failed
    JobNumber parent = 0;
    std::set<JobNumber> involved{};  // its ancestors, and the jobs that the message names
};

// As the message of a deadlock or a livelock does: "name#12".
std::set<JobNumber> jobs_named_in(std::string_view message) {
    std::set<JobNumber> jobs;
    for (std::size_t mark = message.find('#'); mark != std::string_view::npos; mark = message.find('#', mark + 1)) {
        if (JobNumber job = 0; std::from_chars(message.begin() + mark + 1, message.end(), job).ec == std::errc{}) {
            jobs.insert(job);
        }
    }
    return jobs;
}

FailureSite find_failure(const TraceSource& trace) {
    Walk walk{trace};
    while (walk.next() && walk.event.kind != EventKind::Failed) {
    }
    FailureSite site{.index = walk.index, .job = walk.event.job};
    const Roster::Job* job = walk.roster.find(site.job);
    site.parent = job != nullptr ? job->parent : 0;
    while (job != nullptr && site.involved.insert(job->parent).second) {
        job = walk.roster.find(job->parent);
    }
    site.involved.merge(jobs_named_in(trace.report().message));
    return site;
}

// The failing job, its descendants, its ancestors and its siblings. Without a failing job, every job.
bool is_relative(const Walk& walk, const FailureSite& site) {
    const Roster::Job* const job = walk.roster.find(walk.event.job);
    return site.job == 0 || (job != nullptr && (job->followed || site.involved.contains(job->number) ||
                                                (site.parent != 0 && job->parent == site.parent)));
}

// The latest events of one sort.
class Latest {
public:
    explicit Latest(std::size_t limit) : limit_(limit) {}

    void add(std::uint64_t index) {
        indexes_.push_back(index);
        if (indexes_.size() > limit_) {
            indexes_.pop_front();
        }
    }

    // Moves up to `count` of them, newest first, while `picked` has room.
    void give(std::size_t count, std::set<std::uint64_t>& picked) {
        for (; count > 0 && !indexes_.empty() && picked.size() < limit_; --count) {
            picked.insert(indexes_.back());
            indexes_.pop_back();
        }
    }

private:
    std::size_t limit_;
    std::deque<std::uint64_t> indexes_;
};

// Each sort has its own list, so that a chatty port cannot push out the one fault, long ago, that started it all.
struct Candidates {
    explicit Candidates(std::size_t limit)
        : faults(limit), interrupts(limit), wire(limit), states(limit), family(limit), others(limit) {}

    void add(const Walk& walk, bool relative, bool recent) {
        const EventKind kind = walk.event.kind;
        switch (topic_of(walk.event)) {
            case Topic::Fault:
                if (last_request) {
                    faults.add(*last_request);
                }
                faults.add(walk.index);
                break;
            case Topic::Interrupt: interrupts.add(walk.index); break;
            case Topic::Wire:
                last_request = kind == EventKind::Sent ? walk.index : last_request;
                wire.add(walk.index);
                break;
            case Topic::Device:
                if (kind == EventKind::DeviceState) {
                    states.add(walk.index);
                }
                break;
            case Topic::Progress:
                if (relative || recent) {
                    (relative ? family : others).add(walk.index);
                }
                break;
            case Topic::Routine:
            case Topic::Failure: break;
        }
    }

    Latest faults;  // each after the request that it most likely struck
    Latest interrupts;
    Latest wire;
    Latest states;
    Latest family;
    Latest others;
    std::optional<std::uint64_t> last_request;
};

}  // namespace

std::set<std::uint64_t> lead_up(const TraceSource& trace, std::size_t limit) {
    if (trace.report().verdict == Verdict::Passed || trace.event_count() == 0) {
        return {};
    }
    const FailureSite site = find_failure(trace);
    Candidates candidates{limit + 1};
    const auto follow = [&](std::string_view, JobNumber number) { return number == site.job; };
    for (Walk walk{trace, follow}; walk.next() && walk.index < site.index;) {
        candidates.add(walk, is_relative(walk, site), site.index - walk.index <= 3 * limit);
    }
    std::set<std::uint64_t> picked{site.index};
    for (std::size_t round = 0; round < std::min<std::uint64_t>(limit, site.index); ++round) {
        candidates.faults.give(2, picked);
        candidates.interrupts.give(1, picked);
        candidates.wire.give(3, picked);
        candidates.states.give(1, picked);
        candidates.family.give(2, picked);
        // Where no device is involved, the cause may be a race with a job that is no relative.
        candidates.others.give(candidates.last_request ? 0 : 2, picked);
    }
    return picked;
}

}  // namespace detail::inline traces

std::string describe_lead_up(const TraceSource& trace, std::size_t limit) {
    const std::set<std::uint64_t> picked = detail::lead_up(trace, limit);
    if (picked.empty()) {
        return {};
    }
    detail::EventTable table;
    std::vector lines{detail::EventTable::heading()};
    for (detail::Walk walk{trace}; lines.size() <= picked.size() && walk.next();) {
        if (picked.contains(walk.index)) {
            table.widen(lines.emplace_back(detail::EventLine::at(walk)));
        }
    }
    std::string text;
    for (const detail::EventLine& line : lines) {
        text += table.format(line);
    }
    return text;
}

}  // namespace sluice
