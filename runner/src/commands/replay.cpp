#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "rigs.hpp"
#include "runs/plan.hpp"
#include "runs/release.hpp"
#include "telling.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

struct Replayed {
    Exit exit{};
    RunRecord record;
    std::string text;
};

const Scenario& scenario_for(const TraceHeader& recorded, const std::string& path, const ReplayCommand& command) {
    TraceHeader header = recorded;
    if (!command.scenario.empty()) {
        header.scenario = command.scenario;
    }
    return scenario_of(header, path);
}

std::string describe_divergence(const std::string& path, const Trace& recorded, const Difference& difference,
                                const ReplayCommand& command) {
    std::string text =
        fmt::format("DIVERGED {} ({}, seed {})\n{}\n", printable(path), printable(recorded.header.scenario),
                    recorded.header.seed, indented(difference.text));
    if (const std::optional<std::string> release = detail::earlier_release(recorded.header)) {
        text += fmt::format(
            "  It is from an earlier release, {}, whose events may differ. What counts is that the run "
            "now ends in another way.\n",
            printable(*release));
    }
    if (!command.scenario.empty()) {
        return text;
    }
    if (recorded.header.build == build_identity()) {
        return text +
               "  This same build recorded it, so the program is not deterministic, or a file that it reads has "
               "changed.\n";
    }
    std::vector<std::string> words = isolation_words(command.isolation);
    words.insert(words.begin(), {"replay", "--regress", path_argument(path)});
    return text + (changes_to_rig(recorded.header).empty() ? "  Another build recorded it. " : "  ") +
           "To check a fix, take its choices as hints:\n    " + own_command(words) + "\n";
}

Replayed replay_exactly(const std::string& path, const Trace& recorded, const ReplayCommand& command) {
    Recording again = Sandbox{scenario_for(recorded.header, path, command), command.isolation}.replay(recorded);
    Trace& trace = again.trace;
    trace.header.build = build_identity();
    if (trace.report.digest == recorded.report.digest) {
        trace.what_if = recorded.what_if;
    }
    if (!command.new_trace_file.empty()) {
        save_trace(command.new_trace_file, trace);
    }
    const std::optional<std::string> release = detail::earlier_release(recorded.header);
    std::optional<Difference> difference = describe_difference(recorded, "recorded", trace, "replayed");
    if (difference && (release || !difference->event) && detail::ends_as(recorded, trace.report)) {
        difference.reset();
    }
    RunRecord record{trace.header, trace.report, {{"trace", path}, {"diverged", difference.has_value()}}};
    if (release) {
        record.more["earlier_release"] = *release;
    }
    if (difference) {
        record.more["difference"] = difference->text;
        if (difference->event) {
            record.more["diverged_at"] = *difference->event;
        }
        return {Exit::Diverged, std::move(record), describe_divergence(path, recorded, *difference, command)};
    }
    const std::string how =
        release
            ? fmt::format("is from an earlier release, {}, so its events were not compared. It ended as it did then",
                          printable(*release))
            : "replayed exactly: " + counted(trace.events.size(), "event");
    return {exit_for(trace.report), std::move(record),
            fmt::format("{}{}\n  {} {}.\n", describe_outcome(trace.header, trace.report), describe_evidence(again),
                        printable(path), how)};
}

// The trace is that of the first run that failed or, if none did, of the hints as they stand.
Product try_hints(const Scenario& scenario, const Trace& old, std::uint64_t runs) {
    Regression tried = require(regress(scenario, old, {.runs = runs}));
    Product product{.text = tried.warning(), .numbers = {tried.runs}};
    product.traces.push_back(tried.failure ? std::move(*tried.failure)
                                           : require(follow(scenario, {.header = old.header, .choices = old.choices})));
    return product;
}

Replayed replay_as_hints(const std::string& path, const Trace& old, const ReplayCommand& command) {
    const Scenario& scenario = scenario_for(old.header, path, command);
    Isolation quiet = command.isolation;
    quiet.echo = false;
    Result<Product, Recording> tried = Sandbox{scenario, quiet}.perform(
        [&](const Scenario& probed) { return try_hints(probed, old, command.regress_runs); }, old.header);
    Recording made = tried ? Recording{std::move(tried->traces.at(0))} : std::move(tried.error());
    Trace& trace = made.trace;
    trace.header.scenario = scenario.name;

    RunRecord record{trace.header, trace.report, {{"trace", path}}};
    std::string text = describe_outcome(trace.header, trace.report) + describe_evidence(made);
    if (tried) {
        record.more.insert({{"runs", tried->numbers.at(0)}, {"warning", tried->text}});
        text +=
            fmt::format("\n  {} was taken as hints for {}.\n", printable(path), counted(tried->numbers.at(0), "run"));
        text += tried->text.empty() ? "" : indented("warning: " + printable_lines(tried->text));
    }
    if (!command.new_trace_file.empty()) {
        save_trace(command.new_trace_file, trace);
        text += "  To replay it:\n    " + replay_command(command.new_trace_file, command.isolation) + "\n";
    } else if (trace.report.verdict != Verdict::Passed) {
        text += "  The same command with --trace FILE keeps this run.\n";
    }
    return {exit_for(trace.report), std::move(record), std::move(text)};
}

}  // namespace

Exit execute(const ReplayCommand& command) {
    if (!command.new_trace_file.empty() && command.traces.size() > 1) {
        throw CommandError{"--trace names one file, so replay one trace with it"};
    }
    check_writable(command.new_trace_file);
    for (const std::string& path : command.traces) {
        if (command.traces.size() > 1) {
            scenario_for(require(TraceSource::open(path)).header(), path,
                         command);  // a bad file is found before any run
        }
    }
    std::vector<RunRecord> records;
    std::size_t worst = 0;
    Exit exit = Exit::Passed;
    for (const std::string& path : command.traces) {
        const Trace recorded = require(read_trace(path));
        Replayed replayed = blaming(
            path, [&] { return (command.regress ? replay_as_hints : replay_exactly)(path, recorded, command); });
        if (const std::vector<std::string> changes = changes_to_rig(recorded.header); !changes.empty()) {
            replayed.record.more["changed"] = changes;
            std::ranges::for_each(changes, [&](const std::string& change) { replayed.text += "  " + change + "\n"; });
        }
        if (!command.json) {
            print((records.empty() ? "" : "\n") + replayed.text);
        }
        if (replayed.exit > exit) {
            exit = replayed.exit;
            worst = records.size();
        }
        records.push_back(std::move(replayed.record));
    }
    if (command.json) {
        print(records.size() == 1 ? json_text(records.front()) : json_text(records[worst], records));
    }
    return exit;
}

}  // namespace sluice::runner
