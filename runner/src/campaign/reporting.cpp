#include "reporting.hpp"

#include <fmt/format.h>

#include "export/campaign_index.hpp"
#include "file/whole_file.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "report_folder.hpp"
#include "telling.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

std::vector<std::pair<std::string, std::string>> totals_of(const Results& results) {
    std::vector<std::pair<std::string, std::string>> totals;
    const auto add = [&](std::uint64_t count, const char* one, const char* several) {
        totals.emplace_back(count == 1 ? one : several, grouped(count));
    };
    std::uint64_t fired = 0;
    for (const Tally& kind : results.faults()) {
        fired += kind.hit;
    }
    add(results.scenarios.size(), "scenario", "scenarios");
    add(results.runs(), "run", "runs");
    add(results.failed_runs(), "failed run", "failed runs");
    add(results.failures.size(), "distinct failure", "distinct failures");
    add(fired, "fault fired", "faults fired");
    if (results.simulated().in_seconds() > 0) {
        totals.emplace_back("of simulated time", rough_time(results.simulated().in_seconds()));
    }
    return totals;
}

CampaignIndex index_of(const Results& results) {
    const CampaignPlan& plan = results.plan;
    CampaignIndex index{.totals = totals_of(results),
                        .facts = {{"runs a second", grouped(results.runs_a_second())},
                                  {"first seed", std::to_string(plan.options.seed)},
                                  {"strategy", std::string{to_string(plan.options.strategy)}},
                                  {"build", plan.build}}};
    for (const Search& search : results.searches) {
        index.facts.emplace_back(search.scenario, search.coverage);
    }
    for (const Growth& growth : results.growth) {
        index.facts.emplace_back(growth.scenario + ", guided", describe_growth(growth));
    }
    if (plan.shard.count > 1) {
        index.shard = fmt::format("{} of {}", plan.shard.index, plan.shard.count);
    }
    if (!results.unfinished.empty()) {
        index.warning = "The campaign is not complete: " + results.unfinished + ". ";
    }
    for (const Nondeterminism& found : results.nondeterministic) {
        index.warning +=
            fmt::format("{} is not deterministic at seed {}: {}. ", found.scenario, found.seed, found.message);
    }
    for (const Failure& failure : results.failures) {
        index.failures.push_back({failure.scenario, failure.seed, failure.report, failure.count, failure.timeline_file,
                                  failure.trace_file, failure.replay});
    }
    for (const ScenarioResults& scenario : results.scenarios) {
        index.scenarios.push_back(
            {scenario.name, scenario.runs, scenario.failed, scenario.tallies, uncovered(scenario)});
        index.covered = index.covered && index.scenarios.back().warnings.empty() && !results.lacks_coverage(scenario);
        if (!scenario.cut_short.empty()) {
            index.scenarios.back().warnings.push_back("cut short: " + scenario.cut_short);
        }
    }
    return index;
}

}  // namespace

void prepare_outputs(const ReportSettings& settings, const CampaignPlan& plan) {
    make_folder(settings.folder);
    check_writable(settings.junit_file);
    const ReportFolder folder{settings.folder, plan.shard};
    folder.remove_report_of(plan);
    folder.set_report_aside();
    remove_stale(settings.junit_file);
}

Exit publish(Results results, const ReportSettings& settings) {
    const auto note = [&](const Result<void, std::string>& written) {
        if (!written && results.unfinished.empty()) {
            results.unfinished = written.error();
        }
        return written.has_value();
    };
    std::optional<ReportFolder> folder;
    if (!settings.folder.empty()) {
        try {
            folder.emplace(settings.folder, results.plan.shard).set_report_aside();
        } catch (const CommandError& error) {
            note(std::unexpected(error.what()));
            folder.reset();
        }
    }
    const std::string index =
        folder && note(write_campaign_index(index_of(results), folder->index)) ? folder->index : "";
    if (!settings.junit_file.empty()) {
        note(write_whole_file(settings.junit_file, junit_text(results)));
    }
    // Last, because `merge` trusts a report to mean that all the rest is there.
    if (folder) {
        note(write_whole_file(folder->report, json_text(results)));
        folder.reset();
    }
    if (!results.unfinished.empty()) {
        tell(fmt::format("error: the campaign is not complete: {}\n", printable(results.unfinished)));
    }
    print(settings.json ? json_text(results) : settings.tap ? tap_text(results) : describe_campaign(results));
    if (!index.empty() && !settings.json && !settings.tap) {
        print(fmt::format("Report: {}\n", printable(index)));
    }
    return results.exit();
}

}  // namespace sluice::runner
