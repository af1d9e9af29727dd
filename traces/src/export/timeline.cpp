// Writes the timeline page. traces/page/model.js describes the data that it carries.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "export/writers.hpp"
#include "page_assets.hpp"
#include "text/lead_up.hpp"
#include "text/printable.hpp"
#include "text/summary.hpp"
#include "text/table.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

namespace {

// Beyond these limits a browser is slow, so a page holds only a range of a longer trace, and the start of a longer
// text.
constexpr std::uint64_t most_page_events = 250'000;
constexpr std::size_t longest_page_text = 4096;
constexpr std::size_t page_lead_up = 11;

struct Stretch {
    std::uint64_t first;
    std::uint64_t end;
};

// Picks the events for the page: mostly those before the failure, or the end of the run if it passed.
Stretch stretch_of(const TraceSource& trace, const std::set<std::uint64_t>& causes) {
    const std::uint64_t wanted = causes.empty() ? trace.event_count() : *causes.rbegin() + (most_page_events / 10);
    const std::uint64_t end = std::min(std::max(wanted, most_page_events), trace.event_count());
    return {end - std::min(end, most_page_events), end};
}

std::string timeline_header(const TraceSource& trace, Stretch stretch) {
    const TraceHeader& header = trace.header();
    const Report& report = trace.report();
    std::string html = "<header><div><h1>" + markup_text(header.scenario) + "</h1>";
    if (report.verdict != Verdict::Passed || header.simulated) {
        html += badge(to_string(report.verdict), report.verdict == Verdict::Passed ? "good" : "bad");
    }
    html += badge(origin_of(trace));
    html += fmt::format(R"(<span class="aside">{}{} events over {}</span></div>)",
                        header.simulated ? fmt::format("seed {}, ", header.seed) : "", trace.event_count(),
                        to_string(report.elapsed));
    if (!report.message.empty()) {
        html += R"(<pre class="message">)" + markup_lines(report.message) + "</pre>";
    }
    if (stretch.end - stretch.first < trace.event_count()) {
        html += fmt::format(R"(<p class="warning">This page has events {} to {} only. The JSON export has all.</p>)",
                            stretch.first, stretch.end - 1);
    }
    return html + "</header>\n";
}

std::string with_commas(std::span<const std::size_t> numbers) {
    std::string text;
    for (const std::size_t number : numbers) {
        text.append(text.empty() ? "" : ",").append(std::to_string(number));
    }
    return text;
}

class PageData {
public:
    explicit PageData(WholeFile& out) : out_(out) {}

    void write(const TraceSource& trace, const std::set<std::uint64_t>& causes, Stretch stretch) {
        out_.write(fmt::format(R"({{"simulated":{},"first":{},"events":[)", trace.header().simulated, stretch.first));
        JsonList events{out_};
        for (Walk walk{trace}; walk.next() && walk.index < stretch.end;) {
            if (walk.event.kind == EventKind::LaneDeclared) {
                add_lane(walk);
            }
            if (causes.contains(walk.index)) {
                const EventLine line = EventLine::at(walk);
                causes_.push_back(fmt::format("[{},{},{},{}]", walk.index, json_string(line.time),
                                              json_string(line.job), json_string(line.what)));
            }
            if (walk.index >= stretch.first) {
                events.add(event_row(walk));
            } else if (walk.index + 1 == stretch.first) {
                add_jobs_under_way(walk.roster);
            }
        }
        std::vector<std::string> facts;
        for (const auto& [label, value] : facts_of(trace)) {
            facts.push_back("[" + json_string(printable(label)) + "," + json_string(printable_lines(value)) + "]");
        }
        next_list("jobs", jobs_);
        next_list("lanes", lanes_);
        next_list("leadUp", causes_);
        next_list("facts", facts);
        next_list("strings", strings_);
        out_.write("]}");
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

    void add_jobs_under_way(const Roster& roster) {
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
        std::string words = traits.carries_bytes ? escaped_bytes(bytes) : printable_lines(bytes);
        if (bytes.size() < walk.caption.text.size()) {
            words += fmt::format("... ({} bytes)", walk.caption.text.size());
        }
        // One after another, since the order of a call's arguments differs between compilers.
        const std::array texts{text(to_string(event.time.time_since_epoch())),
                               text(traits.name),
                               text(to_string(topic_of(event))),
                               text(sentence(event, walk.caption, walk.roster)),
                               text(printable(walk.caption.name.text())),
                               text(words),
                               text(traits.carries_bytes ? hex_of(bytes, " ") : ""),
                               text(to_string(job != nullptr ? job->phase : JobPhase::Settled))};
        return fmt::format("[{},{},{},{}]", event.time.time_since_epoch().count(), job_place(event.job),
                           with_commas(texts), event.value);
    }

    WholeFile& out_;
    std::vector<std::string> strings_;
    std::unordered_map<std::string, std::size_t> string_places_;
    std::vector<std::string> jobs_;
    std::map<JobNumber, std::int64_t> job_places_;
    std::vector<std::string> lanes_;
    std::vector<std::string> causes_;
};

}  // namespace

void write_timeline(const TraceSource& trace, WholeFile& out) {
    const std::set<std::uint64_t> causes = lead_up(trace, page_lead_up);
    const Stretch stretch = stretch_of(trace, causes);
    out.write(page_opening(trace.header().scenario + " (" + origin_of(trace) + ")", "timeline"));
    out.write(timeline_header(trace, stretch));
    out.write(assets::timeline_body);
    out.write(R"(<script type="application/json" id="data">)");
    PageData{out}.write(trace, causes, stretch);
    out.write("</script>\n<script>\n");
    out.write(assets::timeline_script);
    out.write("</script>\n</body>\n</html>\n");
}

}  // namespace sluice::detail::inline traces
