#include "export/campaign_index.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "export/writers.hpp"
#include "text/printable.hpp"

namespace sluice {

namespace {

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// All but letters, digits and a few marks are percent-encoded, so that no file name reads as a scheme or a query.
std::string file_link(std::string_view file, std::string_view label) {
    constexpr std::string_view kept = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._/";
    std::string address = "./";
    for (const char byte : file) {
        address += kept.contains(byte) ? std::string(1, byte) : "%" + detail::hex_of({&byte, 1});
    }
    return file.empty() ? "" : fmt::format(R"(<a href="{}">{}</a>)", address, label);
}

std::string failure_card(const CampaignIndex::Failure& failure) {
    const Report& report = failure.report;
    return fmt::format(R"(<article><h3>{} {}</h3>
<pre class="message">{}</pre>
<p class="aside">{} failed in this way. The smallest trace is from seed {}, with {} and {}.</p>
<p>{}{}</p>
<code>{}</code></article>
)",
                       markup_text(failure.scenario), detail::badge(to_string(report.verdict), "bad"),
                       detail::markup_lines(report.message), counted(failure.count, "run"), failure.seed,
                       counted(report.faults, "fault"), counted(report.choices, "non-default choice"),
                       file_link(failure.timeline_file, "Open the timeline"),
                       file_link(failure.trace_file, "Trace file"), markup_text(failure.replay_command));
}

std::string scenario_row(const CampaignIndex::ScenarioRuns& scenario) {
    std::string fired;
    std::string missed;
    for (const Tally& tally : scenario.tallies) {
        if (tally.hit == 0) {
            const char* const kind = tally.kind == Tally::Kind::Sometimes ? "sometimes"
                                     : tally.kind == Tally::Kind::Fault   ? "fault"
                                                                          : "fault point";
            missed += fmt::format("<div>{}: {}</div>", kind, markup_text(tally.name));
        } else if (tally.kind == Tally::Kind::Fault) {
            fired += fmt::format("{}{} ({})", fired.empty() ? "" : ", ", markup_text(tally.name), tally.hit);
        }
    }
    for (const std::string& warning : scenario.warnings) {
        missed += "<div>" + markup_text(warning) + "</div>";
    }
    return fmt::format(R"(<tr><td>{}<td class="number">{}<td class="number {}">{}<td>{}<td class="missed">{}</tr>)",
                       markup_text(scenario.name), scenario.runs, scenario.failed > 0 ? "failure" : "", scenario.failed,
                       fired, missed);
}

}  // namespace

Result<void, std::string> write_campaign_index(const CampaignIndex& index, const std::string& path) {
    std::string html = detail::page_opening("Campaign (simulated)", "index") + "<header><div><h1>Campaign</h1>";
    if (!index.failures.empty()) {
        html += detail::badge(counted(index.failures.size(), "distinct failure"), "bad");
    } else if (!index.warning.empty()) {
        html += detail::badge("incomplete", "bad");
    } else {
        html += index.covered ? detail::badge("passed", "good") : detail::badge("not covered", "bad");
    }
    html += detail::badge("simulated") + "</div>";
    if (!index.warning.empty()) {
        html += R"(<p class="warning">)" + markup_text(index.warning) + "</p>";
    }
    html += "</header>\n<main>\n";
    html += index.failures.empty() ? "" : "<h2>Failures</h2>\n";
    for (const CampaignIndex::Failure& failure : index.failures) {
        html += failure_card(failure);
    }
    html += R"(<h2>Scenarios</h2><table class="runs"><tr><th>scenario<th class="number">runs)"
            R"(<th class="number">failed<th>faults fired<th>never reached</tr>)";
    for (const CampaignIndex::ScenarioRuns& scenario : index.scenarios) {
        html += "\n" + scenario_row(scenario);
    }
    html += "</table>\n<h2>About this campaign</h2><table>\n";
    for (const auto& [label, value] : index.facts) {
        html += "<tr><th>" + markup_text(label) + "<td>" + markup_text(value) + "</tr>\n";
    }
    return write_whole_file(path, html + "</table>\n</main>\n</body>\n</html>\n");
}

}  // namespace sluice
