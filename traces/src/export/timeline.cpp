#include "export/timeline.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "export/markup.hpp"
#include "export/page_data.hpp"
#include "export/writers.hpp"
#include "page_assets.hpp"
#include "text/printable.hpp"
#include "text/summary.hpp"

namespace sluice::detail::inline traces {

namespace {

// With more a browser is slow, so a page holds only a stretch of a longer trace.
constexpr std::uint64_t most_page_events = 250'000;
constexpr std::size_t most_page_steps = 15;

// Picks the events for the page: mostly those before the failure, or the end of the run if it passed.
Stretch stretch_of(const TraceSource& trace, const Explanation& explanation) {
    const std::uint64_t wanted =
        explanation.steps.empty() ? trace.event_count() : explanation.steps.back().event + (most_page_events / 10);
    const std::uint64_t end = std::min(std::max(wanted, most_page_events), trace.event_count());
    return {end - std::min(end, most_page_events), end};
}

std::string timeline_header(const TraceSource& trace, const TimelineLinks& links, Stretch stretch) {
    const TraceHeader& header = trace.header();
    const Report& report = trace.report();
    std::string html = "<header><div>" + file_link(links.index_file, "Campaign");
    html += fmt::format(R"(<h1 title="{0}">{0}</h1>)", markup_text(header.scenario));
    if (report.verdict != Verdict::Passed || header.simulated) {
        html += badge(to_string(report.verdict), report.verdict == Verdict::Passed ? "good" : "bad");
    }
    html += badge(origin_of(trace));
    html += fmt::format(R"(<span class="aside">{}{} events over {}</span>{}</div>)",
                        header.simulated ? fmt::format("seed {}, ", header.seed) : "", trace.event_count(),
                        to_string(report.elapsed), copyable_command(links.replay_command));
    if (!report.message.empty()) {
        html += R"(<pre class="message">)" + markup_lines(report.message) + "</pre>";
    }
    if (stretch.end - stretch.first < trace.event_count()) {
        html += fmt::format(R"(<p class="warning">This page has events {} to {} only. The JSON export has all.</p>)",
                            stretch.first, stretch.end - 1);
    }
    return html + "</header>\n";
}

void write_timeline(const TraceSource& trace, const Explanation& explanation, const TimelineLinks& links,
                    WholeFile& out) {
    const Stretch stretch = stretch_of(trace, explanation);
    out.write(page_opening(trace.header().scenario + " (" + origin_of(trace) + ")", "timeline"));
    out.write(timeline_header(trace, links, stretch));
    out.write(assets::timeline_body);
    out.write(R"(<script type="application/json" id="data">)");
    write_page_data(trace, explanation, stretch, out);
    out.write("</script>\n<script>\n");
    for (const std::string_view script : assets::timeline_scripts) {
        out.write(script);
    }
    out.write("</script>\n" + page_closing());
}

}  // namespace

Result<void, std::string> export_timeline(const TraceSource& trace, const TimelineLinks& links,
                                          const std::string& path) {
    return export_with(path,
                       [&](WholeFile& out) { write_timeline(trace, explain(trace, most_page_steps), links, out); });
}

Result<void, std::string> export_timeline(const TraceSource& trace, const Explanation& explanation,
                                          const TimelineLinks& links, const std::string& path) {
    return export_with(path, [&](WholeFile& out) { write_timeline(trace, explanation, links, out); });
}

}  // namespace sluice::detail::inline traces
