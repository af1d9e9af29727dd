#include "export/campaign_index.hpp"

#include <fmt/format.h>

#include "export/markup.hpp"
#include "file/whole_file.hpp"
#include "text/printable.hpp"

namespace sluice {

namespace {

using detail::badge;

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string index_header(const CampaignIndex& index) {
    std::string html = "<header><div><h1>Campaign</h1>";
    if (!index.failures.empty()) {
        html += badge(counted(index.failures.size(), "distinct failure"), "bad");
    }
    if (!index.warning.empty()) {
        html += badge("incomplete", "bad");
    } else if (index.failures.empty()) {
        html += index.covered ? badge("passed", "good") : badge("not covered", "bad");
    }
    html += (index.shard.empty() ? "" : badge("shard " + index.shard)) + badge("simulated") + "</div>";
    if (!index.warning.empty()) {
        html += R"(<p class="warning">)" + markup_text(index.warning) + "</p>";
    }
    if (!index.shard.empty()) {
        html += R"(<p class="warning">This page counts the runs of one shard. Others may fail, or reach what it did )"
                "not. <code>merge</code> puts them together.</p>";
    }
    return html + "</header>\n";
}

std::string totals_list(const CampaignIndex& index) {
    std::string html;
    for (const auto& [label, value] : index.totals) {
        html += fmt::format("<li><b>{}</b> {}", markup_text(value), markup_text(label));
    }
    return R"(<ul class="totals">)" + html + "</ul>\n";
}

std::vector<std::string> coverage_warnings(const CampaignIndex::ScenarioRuns& scenario) {
    std::vector<std::string> lines = scenario.warnings;
    for (const Tally& tally : scenario.tallies) {
        if (tally.hit == 0) {
            lines.push_back(tally.kind == Tally::Kind::Sometimes ? "sometimes \"" + tally.name + "\" was never true"
                            : tally.kind == Tally::Kind::Fault
                                ? "the fault " + tally.name + " never fired"
                                : "the fault point " + tally.name + " was never reached");
        }
    }
    return lines;
}

std::string coverage_section(const CampaignIndex& index) {
    std::string items;
    for (const CampaignIndex::ScenarioRuns& scenario : index.scenarios) {
        for (const std::string& line : coverage_warnings(scenario)) {
            items += fmt::format("<li><b>{}</b>: {}\n", markup_text(scenario.name), markup_text(line));
        }
    }
    return items.empty() ? "" : R"(<h2>Warnings about coverage</h2><ul class="warning gaps">)" + items + "</ul>\n";
}

// Failures are numbered in the address, because their names are the user's text.
std::string failure_card(const CampaignIndex::Failure& failure, std::size_t number) {
    const Report& report = failure.report;
    return fmt::format(R"(<article id="failure-{}"><h3>{} {}</h3>
<pre class="message">{}</pre>
<p class="aside">{} failed in this way. The smallest trace is from seed {}, with {} and {}.</p>
<p>{}{}</p>
{}</article>
)",
                       number, markup_text(failure.scenario), badge(to_string(report.verdict), "bad"),
                       detail::markup_lines(report.message), counted(failure.count, "run"), failure.seed,
                       counted(report.faults, "fault"), counted(report.choices, "non-default choice"),
                       detail::file_link(failure.timeline_file, "Open the timeline"),
                       detail::file_link(failure.trace_file, "Trace file"),
                       detail::copyable_command(failure.replay_command));
}

std::string links_to_failures(const CampaignIndex& index, const std::string& scenario) {
    std::string html;
    for (std::size_t number = 0; const CampaignIndex::Failure& failure : index.failures) {
        ++number;
        if (failure.scenario == scenario) {
            const Report& report = failure.report;
            html += fmt::format(R"(<a href="#failure-{}">{}</a>)", number,
                                markup_text(report.property.empty() ? to_string(report.verdict) : report.property));
        }
    }
    return html;
}

std::string scenario_row(const CampaignIndex& index, const CampaignIndex::ScenarioRuns& scenario) {
    std::string fired;
    for (const Tally& tally : scenario.tallies) {
        if (tally.kind == Tally::Kind::Fault && tally.hit > 0) {
            fired += fmt::format("{}{} ({})", fired.empty() ? "" : ", ", markup_text(tally.name), tally.hit);
        }
    }
    return fmt::format(R"(<tr><td>{}<td class="number">{}<td class="number {}">{}<td>{}<td>{}</tr>)",
                       markup_text(scenario.name), scenario.runs, scenario.failed > 0 ? "failure" : "", scenario.failed,
                       links_to_failures(index, scenario.name), fired);
}

}  // namespace

Result<void, std::string> write_campaign_index(const CampaignIndex& index, const std::string& path) {
    std::string html = detail::page_opening("Campaign (simulated)", "index") + index_header(index) + "<main>\n";
    html += totals_list(index) + coverage_section(index);
    html += R"(<h2>Scenarios</h2><table class="runs"><tr><th>scenario<th class="number">runs)"
            R"(<th class="number">failed<th>failures<th>faults fired</tr>)";
    // Among many scenarios, those that failed must not have to be looked for.
    for (const bool failed : {true, false}) {
        for (const CampaignIndex::ScenarioRuns& scenario : index.scenarios) {
            html += (scenario.failed > 0) == failed ? "\n" + scenario_row(index, scenario) : "";
        }
    }
    html += index.failures.empty() ? "</table>\n" : "</table>\n<h2>Failures</h2>\n";
    for (std::size_t number = 0; const CampaignIndex::Failure& failure : index.failures) {
        html += failure_card(failure, ++number);
    }
    html += R"(<h2>About this campaign</h2><table class="pairs">)";
    for (const auto& [label, value] : index.facts) {
        html += "\n<tr><th>" + markup_text(label) + "<td>" + markup_text(value) + "</tr>";
    }
    return write_whole_file(path, html + "\n</table>\n</main>\n" + detail::page_closing());
}

}  // namespace sluice
