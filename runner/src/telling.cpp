#include "telling.hpp"

#include <fmt/format.h>

#include <sluice/describe.hpp>

#include "process/post_mortem.hpp"
#include "text/printable.hpp"
#include "text/summary.hpp"
#include "text/tallies.hpp"

namespace sluice::runner {

std::string describe_outcome(const TraceHeader& header, const Report& report) {
    const bool passed = report.verdict == Verdict::Passed;
    std::string text =
        fmt::format("{} {}, seed {}\n", passed ? "PASSED" : "FAILED", printable(header.scenario), header.seed);
    if (!passed) {
        text += indented(detail::with_verdict(report.verdict, printable_lines(report.message, "  ")));
    }
    for (const Tally& gap : passed ? detail::coverage_gaps(report.exercised) : std::vector<Tally>{}) {
        // A chaos is off in many runs, so one run says nothing about it.
        text += gap.kind != Tally::Kind::Chaos ? "  warning: " + detail::describe_gap(gap) + "\n" : "";
    }
    return text + fmt::format("  {} of simulated time, {}, {}, {}, digest {:016x}\n", to_string(report.elapsed),
                              counted(report.steps, "step"), counted(report.faults, "fault"),
                              counted(report.choices, "non-default choice"), report.digest);
}

std::string describe_evidence(const std::string& lead_up, const std::string& output) {
    std::string text;
    if (!lead_up.empty()) {
        text += "\n  What led to it:\n" + indented(indented(printable_lines(lead_up)));
    }
    if (!output.empty()) {
        text += "\n  What the process said:\n" + indented(indented(printable_lines(output)));
    }
    return text;
}

std::string describe_evidence(const Recording& recording) {
    return describe_evidence(describe_lead_up(recording.trace), last_words(recording.output));
}

std::string describe(const Nondeterminism& found) {
    return fmt::format("NOT DETERMINISTIC {}, seed {}\n{}{}", printable(found.scenario), found.seed,
                       indented(printable_lines(found.message)), indented(printable_lines(found.detail)));
}

std::vector<std::string> isolation_words(const Isolation& isolation) {
    std::vector<std::string> words;
    if (isolation.watchdog != Isolation::default_watchdog) {
        words = {"--watchdog", duration_word(isolation.watchdog)};
    }
    if (!isolation.guard) {
        words.emplace_back("--no-guard");
    }
    if (!isolation.rig_file.empty()) {
        words.insert(words.end(), {"--rig", path_argument(isolation.rig_file)});
    }
    if (isolation.fork_each_run) {
        words.emplace_back("--fork-each-run");
    }
    return words;
}

std::vector<std::string> run_words(const RunSettings& settings) {
    const SimulationOptions usual;
    std::vector<std::string> words = isolation_words(settings.isolation);
    if (settings.options.strategy != usual.strategy) {
        words.insert(words.end(), {"--strategy", std::string{to_string(settings.options.strategy)}});
    }
    if (settings.options.step_limit != usual.step_limit) {
        words.insert(words.end(), {"--step-limit", std::to_string(settings.options.step_limit)});
    }
    if (settings.options.max_steps != 0) {
        words.insert(words.end(), {"--max-steps", std::to_string(settings.options.max_steps)});
    }
    if (settings.options.extra_lane_width != 0) {
        words.insert(words.end(), {"--widen", std::to_string(settings.options.extra_lane_width)});
    }
    if (!settings.script_file.empty()) {
        words.insert(words.end(), {"--script", path_argument(settings.script_file)});
    }
    return words;
}

std::string replay_command(const std::string& trace, const Isolation& isolation) {
    std::vector<std::string> words = isolation_words(isolation);
    words.insert(words.begin(), {"replay", path_argument(trace)});
    return own_command(words);
}

std::string run_command(const std::string& scenario, std::uint64_t seed, const RunSettings& settings) {
    std::vector<std::string> words = run_words(settings);
    words.insert(words.begin(), {"run", "--seed", std::to_string(seed)});
    if (!settings.isolation.rig_file.empty()) {
        return own_command(words);
    }
    if (scenario.starts_with('-')) {
        words.insert(words.end(), {"--", scenario});
    } else {
        words.insert(words.begin() + 1, scenario);
    }
    return own_command(words);
}

std::string duration_word(Duration length) {
    std::string word = to_string(length);
    std::erase(word, ' ');
    return word;
}

}  // namespace sluice::runner
