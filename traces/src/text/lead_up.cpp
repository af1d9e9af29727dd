#include "text/lead_up.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include <sluice/describe.hpp>

#include "explain/explanation.hpp"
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

// The latest events of one sort. Of many that say the same, such as polls, it keeps the first and the last.
class Latest {
public:
    explicit Latest(std::size_t limit) : limit_(limit) {}

    void add(const Walk& walk) {
        const Entry entry{walk.index, walk.event, walk.caption.name.hash(), Name{walk.caption.text}.hash()};
        const auto same = [&](const Entry& other) { return entry.says_as(other); };
        if (std::ranges::count_if(entries_, same) >= 2) {
            entries_.erase(std::find_if(entries_.rbegin(), entries_.rend(), same).base() - 1);
        }
        keep(entry);
    }

    void add(std::uint64_t index) {
        if (std::ranges::find(entries_, index, &Entry::index) == entries_.end()) {
            keep({index});
        }
    }

    // Bytes that are read as soon as they arrive need only one line.
    void drop_arrival_of(const Walk& read) {
        if (!entries_.empty() && entries_.back().event.kind == EventKind::Arrived &&
            entries_.back().event.time == read.event.time && entries_.back().name == read.caption.name.hash()) {
            entries_.pop_back();
        }
    }

    // Moves up to `count` of them, newest first, while `picked` has room.
    void give(std::size_t count, std::set<std::uint64_t>& picked) {
        for (; count > 0 && !entries_.empty() && picked.size() < limit_; --count) {
            picked.insert(entries_.back().index);
            entries_.pop_back();
        }
    }

private:
    struct Entry {
        [[nodiscard]] bool says_as(const Entry& other) const {
            return event.kind == other.event.kind && event.code == other.event.code && event.job == other.event.job &&
                   name == other.name && text == other.text;
        }

        std::uint64_t index;
        Event event{};
        std::uint64_t name = 0;
        std::uint64_t text = 0;
    };

    void keep(const Entry& entry) {
        entries_.push_back(entry);
        if (entries_.size() > limit_) {
            entries_.erase(entries_.begin());
        }
    }

    std::size_t limit_;
    std::vector<Entry> entries_;
};

// Waits and locks explain a race or a deadlock. Between a driver's requests they are only noise.
bool is_small_step(const Event& event) {
    return event.kind == EventKind::Held || event.kind == EventKind::Released ||
           (event.kind == EventKind::Waiting && WaitKind{event.code} != WaitKind::Pause);
}

// Each sort has its own list, so that a chatty port cannot push out the one fault, long ago, that started it all.
class Candidates {
public:
    explicit Candidates(std::size_t limit) : limit_(limit) {}

    void add(const Walk& walk, bool relative, bool recent) {
        const EventKind kind = walk.event.kind;
        switch (topic_of(walk.event)) {
            case Topic::Fault: add_with_request(faults_, walk); break;
            case Topic::Interrupt: add_with_request(interrupts_, walk); break;
            case Topic::Wire: add_traffic(walk); break;
            case Topic::Device:
                if (kind == EventKind::DeviceState) {
                    states_.add(walk);
                }
                break;
            case Topic::Progress:
                if (relative || recent) {
                    (!relative ? strangers_ : is_small_step(walk.event) ? steps_ : family_).add(walk);
                }
                break;
            case Topic::Routine:
            case Topic::Failure: break;
        }
    }

    void pick(Verdict verdict, std::set<std::uint64_t>& picked) {
        const bool among_jobs = !last_request_ || verdict == Verdict::Deadlock || verdict == Verdict::Livelock;
        for (std::size_t round = 0; round < 2 * limit_; ++round) {
            faults_.give(2, picked);
            interrupts_.give(2, picked);
            wire_.give(3, picked);
            states_.give(1, picked);
            (round % 2 == 0 ? family_ : statuses_).give(1, picked);
            if (among_jobs) {
                calls_.give(2, picked);
                steps_.give(3, picked);
                strangers_.give(2, picked);
            }
        }
    }

private:
    // The request before it is the one that it most likely struck.
    void add_with_request(Latest& list, const Walk& walk) {
        if (last_request_) {
            list.add(*last_request_);
        }
        list.add(walk);
    }

    void add_traffic(const Walk& walk) {
        const EventKind kind = walk.event.kind;
        if (kind == EventKind::Printed && walk.event.code != 0 && walk.caption.text.starts_with(' ')) {
            return;  // the frames of a traceback would push all else out
        }
        if (kind == EventKind::Sent) {
            last_request_ = walk.index;
        } else if (kind == EventKind::Read && !walk.caption.text.empty()) {
            wire_.drop_arrival_of(walk);
        }
        const bool call = kind == EventKind::Called || kind == EventKind::CallEnded;
        (call ? calls_ : kind == EventKind::StatusChanged ? statuses_ : wire_).add(walk);
    }

    std::size_t limit_;
    Latest faults_{limit_};
    Latest interrupts_{limit_};
    Latest wire_{limit_};
    Latest calls_{limit_};
    Latest states_{limit_};
    Latest statuses_{limit_};
    Latest family_{limit_};
    Latest steps_{limit_};
    Latest strangers_{limit_};
    std::optional<std::uint64_t> last_request_;
};

}  // namespace

std::set<std::uint64_t> lead_up(const TraceSource& trace, std::size_t limit) {
    if (trace.report().verdict == Verdict::Passed || trace.event_count() == 0) {
        return {};
    }
    const FailureSite site = find_failure(trace);
    limit = std::min<std::uint64_t>(limit, site.index);
    Candidates candidates{limit + 1};
    const auto follow = [&](std::string_view, JobNumber number) { return number == site.job; };
    for (Walk walk{trace, follow}; walk.next() && walk.index < site.index;) {
        candidates.add(walk, is_relative(walk, site), site.index - walk.index <= 3 * limit);
    }
    std::set<std::uint64_t> picked{site.index};
    candidates.pick(trace.report().verdict, picked);
    return picked;
}

Explanation explain(const TraceSource& trace, std::size_t limit) {
    Explanation found;
    for (const std::uint64_t event : lead_up(trace, limit - 1)) {
        found.steps.push_back(
            {event, 1, found.steps.empty() ? std::vector<std::uint64_t>{} : std::vector{found.steps.back().event}});
    }
    return found;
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
