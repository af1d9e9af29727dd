#include <sluice/describe.hpp>

#include <algorithm>
#include <ostream>
#include <set>

#include "text/printable.hpp"
#include "text/table.hpp"
#include "text/wording.hpp"

namespace sluice {

using detail::EventLine;
using detail::EventTable;
using detail::Walk;

namespace {

// People type a name as it was printed, and programs give it as it was recorded.
bool is_spelled(std::string_view name, std::string_view typed) { return typed == name || typed == printable(name); }

bool is_job(std::string_view typed, std::string_view name, JobNumber number) {
    const std::string suffix = "#" + std::to_string(number);
    if (is_spelled(name, typed) || typed == suffix || typed == std::string_view{suffix}.substr(1)) {
        return true;
    }
    return typed.ends_with(suffix) && is_spelled(name, typed.substr(0, typed.size() - suffix.size()));
}

// The entries of one list of a filter that nothing in the trace has matched yet.
class Unmatched {
public:
    Unmatched(std::string noun, std::vector<std::string> typed) : noun_(std::move(noun)), typed_(std::move(typed)) {}

    void offer(std::string_view name, const auto& matches) {
        if (!typed_.empty()) {
            std::erase_if(typed_, matches);
            if (names_.size() < most_listed) {
                names_.insert(printable(name));
            }
        }
    }

    [[nodiscard]] Result<void, std::string> verdict() const {
        if (typed_.empty()) {
            return {};
        }
        std::string listed;
        for (const std::string& name : names_) {
            listed += (listed.empty() ? "" : ", ") + name;
        }
        return std::unexpected("the trace has no " + noun_ + " \"" + printable(typed_.front()) + "\"; it has " +
                               (listed.empty() ? "none" : listed) + (names_.size() == most_listed ? ", ..." : ""));
    }

private:
    static constexpr std::size_t most_listed = 40;

    std::string noun_;
    std::vector<std::string> typed_;
    std::set<std::string> names_;
};

// A first pass, so that the columns line up and a misspelt name is an error before anything is printed.
Result<EventTable, std::string> survey(const TraceSource& trace, const EventFilter& filter) {
    EventTable table;
    Unmatched jobs{"job", filter.jobs};
    Unmatched devices{"device", filter.devices};
    Instant last;
    for (Walk walk{trace}; walk.next();) {
        const std::string_view name = walk.caption.name.text();
        const EventKind kind = walk.event.kind;
        if (kind == EventKind::Submitted) {
            jobs.offer(name, [&](const std::string& typed) { return is_job(typed, name, walk.event.job); });
        } else if (detail::traits_of(kind).names_device) {
            devices.offer(name, [&](const std::string& typed) { return is_spelled(name, typed); });
        }
        if (kind == EventKind::Submitted || kind == EventKind::LaneDeclared || walk.event.time != last ||
            walk.index + 1 == trace.event_count()) {
            table.widen(EventLine::at(walk));
            last = walk.event.time;
        }
    }
    SLUICE_TRY(jobs.verdict());
    SLUICE_TRY(devices.verdict());
    return table;
}

bool passes(const Walk& walk, const EventFilter& filter) {
    const Event& event = walk.event;
    if ((filter.from && event.time < *filter.from) || (filter.to && event.time > *filter.to)) {
        return false;
    }
    if (!filter.jobs.empty()) {
        const detail::Roster::Job* const job = walk.roster.find(event.job);
        if (job == nullptr || !job->followed) {
            return false;
        }
    }
    return filter.devices.empty() || (detail::traits_of(event.kind).names_device &&
                                      std::ranges::any_of(filter.devices, [&](const std::string& typed) {
                                          return is_spelled(walk.caption.name.text(), typed);
                                      }));
}

}  // namespace

Result<void, std::string> print_events(std::ostream& out, const TraceSource& trace, const EventFilter& filter) {
    const EventTable table = SLUICE_TRY(survey(trace, filter));
    const auto follow = [&](std::string_view name, JobNumber number) {
        return std::ranges::any_of(filter.jobs, [&](const std::string& typed) { return is_job(typed, name, number); });
    };
    out << table.format(EventTable::heading());
    for (Walk walk{trace, follow}; out && walk.next();) {
        if (passes(walk, filter)) {
            EventLine line = EventLine::at(walk);
            if (walk.event.kind == EventKind::Waiting && !walk.caption.text.empty()) {
                line.what += "  [" + detail::source_line(walk.event, walk.roster) + "]";
            }
            out << table.format(line);
        }
    }
    return {};
}

}  // namespace sluice
