#include "collector.hpp"

#include <filesystem>

#include <sluice/describe.hpp>

#include "text/printable.hpp"
#include "text/summary.hpp"
#include "text/tallies.hpp"
#include "trials.hpp"

namespace sluice {
namespace {

std::string file_name_of(const Trace& trace) {
    std::string name = trace.header.scenario.substr(0, 100);
    std::ranges::replace_if(
        name, [](char c) { return !((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')); },
        '_');
    return name + "-" + std::to_string(trace.report.digest) + ".trace";
}

std::string describe_finding(const Finding& finding) {
    constexpr std::size_t most_choices = 20;
    const Trace& trace = finding.trace;
    std::string text = "\n" + detail::with_verdict(trace.report.verdict, printable_lines(trace.report.message, "  ")) +
                       "\n  in " + detail::counted(finding.count, "run") + ", first in run " +
                       std::to_string(finding.run) + ", with seed " + std::to_string(trace.header.seed);
    if (const auto wider = trace.header.options.find("extra-lane-width"); wider != trace.header.options.end()) {
        text += " and every lane wider by " + wider->second;
    }
    text += finding.path.empty() ? "\n" : "\n  trace: " + printable(finding.path) + "\n";
    std::size_t shown = 0;
    for (const Choice& choice : trace.choices) {
        if (choice.value != 0 && ++shown <= most_choices) {
            const bool is_draw = choice.key.kind == ChoiceKind::Draw;
            text +=
                "  choice: " + printable(choice.label) + (is_draw ? ": " + std::to_string(choice.value) : "") + "\n";
        }
    }
    if (shown > most_choices) {
        text += "  and " + detail::counted(shown - most_choices, "more choice") + "\n";
    }
    return text + describe_lead_up(trace);
}

}  // namespace

std::string detail::counted(std::uint64_t count, std::string_view noun) {
    return std::to_string(count) + " " + std::string{noun} + (count == 1 ? "" : "s");
}

bool detail::Collector::goes_on() {
    if (!findings_.not_deterministic.empty() || (options_.fail_fast && !findings_.failures.empty()) ||
        (findings_.finished && options_.stop && options_.stop())) {
        findings_.finished = false;
    }
    return findings_.finished;
}

void detail::Collector::add(const Report& report, const std::function<Trace()>& trace_of) {
    ++findings_.runs;
    if (search_observer) {
        search_observer(report, trace_of);
    }
    add_tallies(findings_.exercised, report.exercised);
    for (const Tally& tally : report.tallies) {
        const auto [place, is_new] = tally_places_.try_emplace({tally.kind, tally.name}, findings_.tallies.size());
        if (is_new) {
            findings_.tallies.push_back(tally);
        } else {
            findings_.tallies[place->second].seen += tally.seen;
            findings_.tallies[place->second].hit += tally.hit;
        }
    }
    if (report.verdict == Verdict::Passed) {
        return;
    }
    for (Finding& known : findings_.failures) {
        if (same_failure(known.trace.report, report)) {
            ++known.count;
            return;
        }
    }
    Finding& finding = findings_.failures.emplace_back(Finding{.trace = trace_of(), .run = findings_.runs, .count = 1});
    finding.trace.report = report;
    if (Result<Shrunk, std::string> shrunk = shrink(scenario_, finding.trace, options_.shrinking)) {
        finding.trace = std::move(shrunk->trace);
        save(finding);
    } else {
        findings_.not_deterministic = "run " + std::to_string(finding.run) + " was made again, and " + shrunk.error();
    }
}

void detail::Collector::save(Finding& finding) {
    if (options_.out.empty()) {
        return;
    }
    std::error_code ignored;  // writing the file names the cause
    std::filesystem::create_directories(options_.out, ignored);
    const std::string path = std::filesystem::path{options_.out} / file_name_of(finding.trace);
    if (const auto written = write_trace(path, finding.trace)) {
        finding.path = path;
    } else {
        findings_.unsaved = written.error();
    }
}

std::vector<std::string> Findings::uncovered() const {
    std::vector<std::string> lines;
    for (const Tally& gap : detail::coverage_gaps(exercised)) {
        lines.push_back(detail::describe_gap(gap));
    }
    return lines;
}

std::string Findings::summary() const {
    std::string text = detail::counted(runs, "simulated run") + ", " +
                       detail::counted(failures.size(), "distinct failure") + ". " + coverage + "\n";
    if (!not_deterministic.empty()) {
        text += "The scenario is not deterministic: " + printable_lines(not_deterministic) + "\n";
    }
    if (!unsaved.empty()) {
        text += "A trace was not saved: " + printable(unsaved) + "\n";
    }
    for (const std::string& line : uncovered()) {
        text += "Warning: " + line + "\n";
    }
    for (const Tally& tally : tallies) {
        if (tally.kind == Tally::Kind::Sometimes && tally.hit == 0) {
            text += "Never true: \"" + printable(tally.name) + "\"\n";
        }
    }
    for (const Finding& finding : failures) {
        text += describe_finding(finding);
    }
    return text;
}

}  // namespace sluice
