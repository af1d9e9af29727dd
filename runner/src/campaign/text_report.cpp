#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reporting.hpp"
#include "telling.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

std::string_view standing_of(const Results& results, const ScenarioResults& scenario) {
    if (std::ranges::count(results.nondeterministic, scenario.name, &Nondeterminism::scenario) > 0) {
        return "not deterministic";
    }
    if (scenario.failed > 0) {
        return "FAILED";
    }
    if (!scenario.cut_short.empty()) {
        return "NOT FINISHED";
    }
    if (results.lacks_coverage(scenario)) {
        return "NOT COVERED";
    }
    if (scenario.runs == 0) {
        return "not run";
    }
    return uncovered(scenario).empty() ? "passed" : "not covered";
}

std::string scenario_table(const Results& results) {
    constexpr std::size_t widest_name = 48;
    std::size_t width = std::string_view{"scenario"}.size();
    for (const ScenarioResults& scenario : results.scenarios) {
        width = std::clamp(printable(scenario.name).size(), width, widest_name);
    }
    std::string text = fmt::format("{:<{}} {:>13} {:>11}\n", "scenario", width, "runs", "failed");
    for (const ScenarioResults& scenario : results.scenarios) {
        text += fmt::format("{:<{}} {:>13} {:>11}  {}\n", printable(scenario.name), width, grouped(scenario.runs),
                            grouped(scenario.failed), standing_of(results, scenario));
    }
    return text;
}

std::string describe_faults(const Results& results) {
    std::string text;
    for (const Tally& kind : results.faults()) {
        text += fmt::format("  {:<28} {:>13}\n", printable(kind.name), kind.hit > 0 ? grouped(kind.hit) : "never");
    }
    for (const ScenarioResults& scenario : results.scenarios) {
        for (const Tally& fault : scenario.exercised) {
            if (results.searches.empty() && fault.kind == Tally::Kind::Chance && fault.seen > 0 && fault.hit == 0) {
                text += fmt::format("  {}: {} never fired, in {}\n", printable(scenario.name), printable(fault.name),
                                    counted(fault.seen, "occasion"));
            }
        }
    }
    return text.empty() ? text : "\nFaults fired:\n" + text;
}

std::string growth_table(const Growth& growth, bool has_shards) {
    const auto line = [](const auto&... cells) {
        return fmt::format("  {:>13} {:>10} {:>14} {:>8} {:>8}\n", cells...);
    };
    std::string text = fmt::format("\nReached in {}{}:\n", printable(growth.scenario),
                                   has_shards ? fmt::format(", shard {}", growth.shard) : "");
    text += growth.rows.empty() ? "" : line("by run", "sometimes", "device states", "faults", "code");
    for (const Growth::Row& row : growth.rows) {
        text +=
            line(grouped(row.run), grouped(row.sometimes), grouped(row.states), grouped(row.faults), grouped(row.code));
    }
    return text + "  " + describe_growth(growth) + "\n";
}

std::string last_line(const Results& results) {
    std::vector<std::string> troubles;
    if (!results.failures.empty()) {
        troubles.push_back(fmt::format("{} in {}", counted(results.failures.size(), "distinct failure"),
                                       counted(results.failed_runs(), "run")));
    }
    if (!results.nondeterministic.empty()) {
        troubles.push_back(counted(results.nondeterministic.size(), "scenario") + " not deterministic");
    }
    if (const auto lacking =
            std::ranges::count_if(results.scenarios, [&](const auto& each) { return results.lacks_coverage(each); })) {
        troubles.push_back(counted(lacking, "scenario") + " not covered");
    }
    if (!results.unfinished.empty()) {
        troubles.push_back("not complete, because " + printable(results.unfinished));
    }
    std::string text;
    for (const std::string& trouble : troubles) {
        text += (text.empty() ? "FAILED: " : "; ") + trouble;
    }
    if (!text.empty()) {
        return text + "\n";
    }
    const auto gaps =
        std::ranges::count_if(results.scenarios, [](const auto& each) { return !uncovered(each).empty(); });
    if (gaps == 0) {
        return "PASSED, in simulation\n";
    }
    return fmt::format("WARNING: no failure in simulation, but {} not covered{}\n", counted(gaps, "scenario"),
                       results.plan.shard.count > 1 ? " in this shard" : "; --require-coverage makes that fail");
}

}  // namespace

std::string describe_growth(const Growth& growth) {
    std::string text;
    if (growth.rows.empty()) {
        text = "No run that passed reached anything to be guided by: mark progress with sometimes().";
    } else {
        const std::uint64_t since = growth.runs - std::min(growth.runs, growth.rows.back().run);
        text = fmt::format("Nothing new came in the last {} of {}.", grouped(since), counted(growth.runs, "run"));
    }
    return text + fmt::format(" The corpus had {}, and gained {}.{}", counted(growth.stored, "run"),
                              grouped(growth.added),
                              growth.is_full ? " It is full, so later finds were not kept." : "");
}

std::string describe_failure(const Failure& failure) {
    std::string text = describe_outcome({.scenario = failure.scenario, .seed = failure.seed}, failure.report);
    text += fmt::format("  {} failed in this way\n", counted(failure.count, "run"));
    if (failure.guided_run != 0) {
        text += fmt::format("  This was guided run {}, so only its trace gives it again, and not its seed.\n",
                            grouped(failure.guided_run));
    }
    text += describe_evidence(failure.lead_up, failure.output);
    text += failure.replay.empty() ? "" : "\n  To replay it:\n    " + printable(failure.replay) + "\n";
    if (!failure.timeline_file.empty()) {
        text += "  Timeline: " + printable(failure.path_of(failure.timeline_file)) + "\n";
    }
    return text;
}

std::string describe_unreached(const ScenarioResults& scenario) {
    std::string text;
    for (const Tally& tally : unreached(scenario)) {
        text += fmt::format("{}: {} \"{}\"\n", printable(scenario.name),
                            tally.kind == Tally::Kind::Sometimes ? "sometimes" : "fault point", printable(tally.name));
    }
    return text;
}

std::string describe_uncovered(const ScenarioResults& scenario) {
    std::string text;
    for (const std::string& line : uncovered(scenario)) {
        text += printable(scenario.name) + ": " + line + "\n";
    }
    return text;
}

std::string describe_campaign(const Results& results) {
    std::string text;
    for (const Failure& failure : results.failures) {
        text += describe_failure(failure) + "\n";
    }
    for (const Nondeterminism& found : results.nondeterministic) {
        text += describe(found) + "\n";
    }
    text += scenario_table(results) + describe_faults(results);
    for (const Search& search : results.searches) {
        text += fmt::format("\n{}: {}\n", printable(search.scenario), printable(search.coverage));
    }
    const bool has_shards = std::ranges::any_of(results.growth, [](const Growth& one) { return one.shard > 1; });
    for (const Growth& growth : results.growth) {
        text += growth_table(growth, has_shards);
    }
    std::string stopped;
    std::string missed;
    std::string gaps;
    for (const ScenarioResults& scenario : results.scenarios) {
        stopped += scenario.cut_short.empty() ? "" : printable(scenario.name + ": " + scenario.cut_short) + "\n";
        missed += describe_unreached(scenario);
        gaps += describe_uncovered(scenario);
    }
    for (const auto& [heading, lines] :
         {std::pair{"Cut short", stopped}, {"Never reached", missed}, {"Not covered", gaps}}) {
        if (!lines.empty()) {
            text += fmt::format("\n{}{}:\n{}", heading, results.plan.shard.count > 1 ? " in this shard" : "",
                                indented(lines));
        }
    }
    text += fmt::format("\n{} in {}, {} a second", counted(results.runs(), "run"), rough_time(results.seconds),
                        grouped(results.runs_a_second()));
    if (results.searches.empty()) {
        text += fmt::format("; {} of simulated time", rough_time(results.simulated().in_seconds()));
    }
    return text + "\n" + last_line(results);
}

std::string rough_time(double seconds) {
    constexpr std::array<std::pair<double, std::string_view>, 5> units{
        {{365.25 * 86400, "years"}, {86400, "days"}, {3600, "hours"}, {60, "minutes"}, {1, "s"}}};
    for (const auto& [length, name] : units) {
        if (seconds >= 2 * length) {
            return fmt::format("{:.1f} {}", seconds / length, name);
        }
    }
    return fmt::format("{:.0f} ms", seconds * 1000);
}

}  // namespace sluice::runner
