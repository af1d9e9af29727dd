#include "export/page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <vector>

#include "export/writers.hpp"
#include "text/printable.hpp"
#include "text/summary.hpp"
#include "text/table.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

namespace {

// Longer texts make a browser slow.
constexpr std::size_t longest_page_text = 4096;

template <class Numbers>
std::string with_commas(const Numbers& numbers) {
    std::string text;
    for (const auto number : numbers) {
        text.append(text.empty() ? "" : ",").append(std::to_string(number));
    }
    return text;
}

std::string page_text(const Walk& walk) {
    const std::string_view whole = walk.caption.text;
    const std::string_view bytes = whole.substr(0, longest_page_text);
    return (traits_of(walk.event.kind).carries_bytes ? escaped_bytes(bytes) : printable_lines(bytes)) +
           (bytes.size() < whole.size() ? fmt::format("... ({} bytes)", whole.size()) : "");
}

std::vector<std::string> json_strings(std::vector<std::string> texts) {
    std::ranges::transform(texts, texts.begin(), json_string);
    return texts;
}

class PageData {
public:
    explicit PageData(WholeFile& out) : out_(out) {}

    void write(const TraceSource& trace, const Explanation& explanation, Stretch stretch) {
        out_.write(fmt::format(R"({{"simulated":{},"first":{},"events":[)", trace.header().simulated, stretch.first));
        JsonList events{out_};
        std::uint64_t earlier_faults = 0;
        for (Walk walk{trace}; walk.next() && walk.index < stretch.end;) {
            if (walk.event.kind == EventKind::LaneDeclared) {
                add_lane(walk);
            }
            if (const auto step = std::ranges::find(explanation.steps, walk.index, &Explanation::Step::event);
                step != explanation.steps.end()) {
                add_step(walk, *step);
            }
            if (walk.index >= stretch.first) {
                events.add(event_row(walk));
                continue;
            }
            remember_state(walk);
            earlier_faults += walk.event.kind == EventKind::FaultFired ? 1 : 0;
            if (walk.index + 1 == stretch.first) {
                add_what_is_under_way(walk.roster);
            }
        }
        std::vector<std::string> facts;
        for (const auto& [label, value] : facts_of(trace)) {
            facts.push_back("[" + json_string(printable(label)) + "," + json_string(printable_lines(value)) + "]");
        }
        next_list("jobs", jobs_);
        next_list("lanes", lanes_);
        next_list("earlier", earlier_);
        next_list("story", json_strings(explanation.story));
        next_list("steps", steps_);
        next_list("whatIf", json_strings(explanation.what_if));
        next_list("facts", facts);
        next_list("strings", strings_);
        out_.write(fmt::format(R"(],"earlierFaults":{}}})", earlier_faults));
    }

private:
    void next_list(std::string_view key, const std::vector<std::string>& items) {
        out_.write(fmt::format("],\n\"{}\":[", key));
        for (JsonList list{out_}; const std::string& item : items) {
            list.add(item);
        }
    }

    std::size_t text(std::string_view words) {
        const auto [entry, added] = string_places_.try_emplace(std::string{words}, strings_.size());
        if (added) {
            strings_.push_back(json_string(words));
        }
        return entry->second;
    }

    void add_lane(const Walk& walk) {
        lanes_.push_back(fmt::format("[{},{}]", text(printable(walk.caption.name.text())), walk.event.value));
    }

    void add_step(const Walk& walk, const Explanation::Step& step) {
        const EventLine line = EventLine::at(walk);
        steps_.push_back(fmt::format("[{},{},[{}],{},{},{}]", step.event, step.times, with_commas(step.causes),
                                     json_string(line.time), json_string(line.job),
                                     json_string(step.what.empty() ? line.what : step.what)));
    }

    void remember_state(const Walk& walk) {
        const EventKind kind = walk.event.kind;
        if (kind == EventKind::DeviceState || kind == EventKind::StatusChanged) {
            states_[{kind, printable(walk.caption.name.text())}] = page_text(walk);
        } else if (kind == EventKind::Halted || kind == EventKind::Stopped) {
            std::erase_if(states_, [](const auto& state) { return state.first.first == EventKind::StatusChanged; });
        }
    }

    [[nodiscard]] std::int64_t job_place(JobNumber number) const {
        const auto found = job_places_.find(number);
        return found != job_places_.end() ? found->second : -1;
    }

    void add_job(const Roster& roster, const Roster::Job& job, std::string_view phase) {
        const std::array texts{text(printable(roster.name_of(job))), text(printable(roster.lane_of(job))), text(phase)};
        jobs_.push_back(fmt::format("[{},{},{},{:d},{:d}]", with_commas(texts), job.number, job_place(job.parent),
                                    job.origin == Origin::Resident, job.holds_slot));
        job_places_[job.number] = std::ssize(jobs_) - 1;
    }

    void add_what_is_under_way(const Roster& roster) {
        for (const auto& [of, state] : states_) {
            const std::array texts{text(traits_of(of.first).name), text(of.second), text(state)};
            earlier_.push_back("[" + with_commas(texts) + "]");
        }
        for (const Roster::Job& job : roster.jobs()) {
            if (job.phase != JobPhase::Settled) {
                add_job(roster, job, to_string(job.phase));
            }
        }
    }

    std::string event_row(const Walk& walk) {
        const Event& event = walk.event;
        const Roster::Job* const job = walk.roster.find(event.job);
        if (job != nullptr && event.kind == EventKind::Submitted) {
            add_job(walk.roster, *job, "");
        }
        const KindTraits traits = traits_of(event.kind);
        const std::string_view bytes = walk.caption.text.substr(0, longest_page_text);
        // One after another, since the order of a call's arguments differs between compilers.
        const std::array texts{text(to_string(event.time.time_since_epoch())),
                               text(traits.name),
                               text(to_string(topic_of(event))),
                               text(sentence(event, walk.caption, walk.roster)),
                               text(printable(walk.caption.name.text())),
                               text(page_text(walk)),
                               text(traits.carries_bytes ? hex_of(bytes, " ") : ""),
                               text(to_string(job != nullptr ? job->phase : JobPhase::Settled))};
        return fmt::format("[{},{},{},{},{},{:d}]", event.time.time_since_epoch().count(), job_place(event.job),
                           with_commas(texts), event.value, event.code, traits.names_device);
    }

    WholeFile& out_;
    std::vector<std::string> strings_;
    std::unordered_map<std::string, std::size_t> string_places_;
    std::vector<std::string> jobs_;
    std::map<JobNumber, std::int64_t> job_places_;
    std::vector<std::string> lanes_;
    std::map<std::pair<EventKind, std::string>, std::string> states_;  // before the page's first event
    std::vector<std::string> earlier_;
    std::vector<std::string> steps_;
};

}  // namespace

void write_page_data(const TraceSource& trace, const Explanation& explanation, Stretch stretch, WholeFile& out) {
    PageData{out}.write(trace, explanation, stretch);
}

}  // namespace sluice::detail::inline traces
