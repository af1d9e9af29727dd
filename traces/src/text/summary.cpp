#include "text/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <sluice/describe.hpp>

#include "text/printable.hpp"

namespace sluice {

std::string detail::with_verdict(Verdict verdict, const std::string& words) {
    const std::string opening = std::string{to_string(verdict)} + ": ";
    return (words + ": ").starts_with(opening) ? words : opening + words;
}

std::string detail::origin_of(const TraceSource& trace) {
    return trace.header().simulated ? "simulated" : "production";
}

std::vector<std::pair<std::string, std::string>> detail::facts_of(const TraceSource& trace) {
    const TraceHeader& header = trace.header();
    const Report& report = trace.report();
    std::vector<std::pair<std::string, std::string>> facts;
    const auto add = [&](const std::string& label, const std::string& value) {
        if (!value.empty()) {
            facts.emplace_back(label, value.substr(0, value.find_last_not_of('\n') + 1));
        }
    };
    add(header.simulated ? "scenario" : "program", header.scenario);
    add("run", origin_of(trace) + (header.simulated ? ", in virtual time" : ", on the real clock"));
    add("seed", header.simulated ? std::to_string(header.seed) : "");
    for (const auto& [name, value] : header.options) {
        add(name, value);
    }
    add("script", header.script);
    add("build", header.build);
    add("events", fmt::format("{} over {}", trace.event_count(), to_string(report.elapsed)));
    if (header.simulated) {
        add("choices", fmt::format("{} non-default", report.choices));
        add("faults", fmt::format("{} fired", report.faults));
        add("digest", fmt::format("{:016x}", report.digest));
    }
    // No checker watches production, so nothing there has passed.
    const bool unjudged = !header.simulated && report.verdict == Verdict::Passed;
    add("verdict", unjudged ? "no failure recorded" : std::string{to_string(report.verdict)});
    add("property", report.property);
    add("message", report.message);
    add("crash", report.verdict != Verdict::Crashed ? report.crash : "");
    return facts;
}

std::string describe_summary(const TraceSource& trace) {
    const auto facts = detail::facts_of(trace);
    std::size_t width = 0;
    for (const auto& [label, value] : facts) {
        width = std::clamp<std::size_t>(label.size(), width, 24);
    }
    std::string text;
    for (const auto& [label, value] : facts) {
        text +=
            fmt::format("{:{}}  {}\n", printable(label), width, printable_lines(value, std::string(width + 2, ' ')));
    }
    return text;
}

}  // namespace sluice
