// JUnit XML and TAP. There is one test case for each scenario, so that its history in CI does not depend on how it
// failed.
#include <fmt/format.h>

#include <algorithm>

#include "reporting.hpp"
#include "telling.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

struct CaseOutcome {
    std::string element{};  // empty for a pass
    std::string type{};
    std::string message{};
    std::string text{};
};

std::string markup_lines(std::string_view text) {
    std::string lines;
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
        lines += markup_text(text.substr(0, end)) + "\n";
    }
    return lines + markup_text(text);
}

CaseOutcome case_outcome(const Results& results, const ScenarioResults& scenario) {
    CaseOutcome outcome;
    const auto add = [&](std::string_view type, const std::string& message, const std::string& text) {
        if (outcome.element.empty()) {
            outcome = {"failure", std::string{type}, message};
        }
        outcome.text += (outcome.text.empty() ? "" : "\n") + text;
    };
    for (const Failure& failure : results.failures) {
        if (failure.scenario == scenario.name) {
            add(to_string(failure.report.verdict), failure.report.message, describe_failure(failure));
        }
    }
    for (const Nondeterminism& found : results.nondeterministic) {
        if (found.scenario == scenario.name) {
            add("nondeterministic", found.message, describe(found));
        }
    }
    // A run that --fail-fast cut off is neither a pass nor this scenario's fault.
    if (outcome.element.empty() && !scenario.cut_short.empty()) {
        return {results.unfinished.empty() ? "skipped" : "error", "", scenario.cut_short, scenario.cut_short};
    }
    if (!scenario.cut_short.empty()) {
        outcome.text += "\nCut short: " + printable(scenario.cut_short) + "\n";
    }
    if (results.lacks_coverage(scenario)) {
        const std::vector<std::string> gaps = uncovered(scenario);
        add("not-covered", gaps.empty() ? "something was never reached" : gaps.front(),
            describe_unreached(scenario) + describe_uncovered(scenario));
    }
    if (outcome.element.empty() && scenario.runs == 0) {
        outcome = {.element = "skipped", .message = "no run was made"};
    }
    return outcome;
}

// For a gap that the plan does not make a failure.
std::string coverage_warning(const Results& results, const ScenarioResults& scenario) {
    const std::string gaps = results.lacks_coverage(scenario) ? "" : describe_uncovered(scenario);
    return gaps.empty() ? "" : "Warning, not covered:\n" + indented(gaps);
}

}  // namespace

std::string tap_text(const Results& results) {
    std::string text;
    std::size_t cases = 0;
    const auto add_case = [&](const std::string& name, const CaseOutcome& outcome) {
        const bool skipped = outcome.element == "skipped";
        text += fmt::format("{} {} - ", outcome.element.empty() || skipped ? "ok" : "not ok", ++cases);
        for (const char letter : printable(name)) {
            text += letter == '#' ? std::string{"\\x23"} : std::string{letter};  // it would begin a directive
        }
        text += skipped ? " # SKIP " + printable(outcome.message) + "\n" : "\n";
        text += outcome.text.empty() ? "" : "# " + printable_lines(outcome.text, "# ") + "\n";
    };
    for (const ScenarioResults& scenario : results.scenarios) {
        CaseOutcome outcome = case_outcome(results, scenario);
        outcome.text += coverage_warning(results, scenario);
        add_case(scenario.name, outcome);
    }
    if (!results.unfinished.empty()) {
        add_case("the campaign is complete", {.element = "error", .text = results.unfinished});
    }
    return fmt::format("1..{}\n# {}\n{}", cases, counted(results.runs(), "simulated run"), text);
}

std::string junit_text(const Results& results) {
    std::string cases;
    std::vector<std::string> elements;
    const auto add_case = [&](const std::string& name, double seconds, const CaseOutcome& outcome,
                              const std::string& said) {
        cases += fmt::format("    <testcase classname=\"sluice\" name=\"{}\" time=\"{:.3f}\">\n", markup_text(name),
                             seconds);
        if (!outcome.element.empty()) {
            const std::string type = outcome.type.empty() ? "" : " type=\"" + outcome.type + "\"";
            cases += fmt::format("      <{0}{1} message=\"{2}\">{3}</{0}>\n", outcome.element, type,
                                 markup_text(outcome.message), markup_lines(outcome.text));
        }
        cases += fmt::format("      <system-out>{}</system-out>\n    </testcase>\n", markup_lines(said));
        elements.push_back(outcome.element);
    };
    for (const ScenarioResults& scenario : results.scenarios) {
        const std::string missed = describe_unreached(scenario);
        add_case(scenario.name, scenario.seconds, case_outcome(results, scenario),
                 fmt::format("{}, {} failed\n{}{}{}", counted(scenario.runs, "simulated run"), grouped(scenario.failed),
                             missed.empty() ? "" : "Never reached:\n", indented(missed),
                             coverage_warning(results, scenario)));
    }
    if (!results.unfinished.empty()) {
        add_case("the campaign is complete", 0, {"error", "unfinished", results.unfinished}, "");
    }
    const std::string counts =
        fmt::format(R"(tests="{}" failures="{}" errors="{}")", elements.size(), std::ranges::count(elements, "failure"),
                    std::ranges::count(elements, "error"));
    return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0} time="{1:.3f}">
  <testsuite name="sluice, simulated" {0} skipped="{2}" time="{1:.3f}">
    <properties>
      <property name="simulated" value="true"/>
      <property name="build" value="{3}"/>
    </properties>
{4}  </testsuite>
</testsuites>
)",
                       counts, results.seconds, std::ranges::count(elements, "skipped"),
                       markup_text(results.plan.build), cases);
}

}  // namespace sluice::runner
