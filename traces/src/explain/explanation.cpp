#include "explain/explanation.hpp"

#include <fmt/format.h>

#include <sstream>

#include <sluice/describe.hpp>

#include "explain/chain.hpp"
#include "explain/story.hpp"
#include "text/printable.hpp"
#include "text/table.hpp"
#include "text/wording.hpp"

namespace sluice {

namespace detail::inline traces {

Explanation explain(const TraceSource& trace, std::size_t limit) {
    if (trace.report().verdict == Verdict::Passed || trace.event_count() == 0) {
        return {};
    }
    const Moments moments = moments_of(trace);
    Explanation found{.story = {}, .steps = chain_of(moments, limit), .what_if = {}};
    found.story = story_of(moments, found.steps);
    std::istringstream lines{trace.what_if()};
    for (std::string line; std::getline(lines, line);) {
        found.what_if.push_back(printable(line));
    }
    return found;
}

}  // namespace detail::inline traces

std::string describe_lead_up(const TraceSource& trace, std::size_t limit) {
    const detail::Explanation found = detail::explain(trace, std::min<std::uint64_t>(limit, trace.event_count()) + 1);
    if (found.steps.empty()) {
        return {};
    }
    std::string text;
    for (const std::vector<std::string>* const part : {&found.story, &found.what_if}) {
        for (const std::string& sentence : *part) {
            text += sentence + "\n";
        }
        text += part->empty() ? "" : "\n";
    }
    detail::EventTable table;
    std::vector lines{detail::EventTable::heading()};
    auto step = found.steps.begin();
    for (detail::Walk walk{trace}; step != found.steps.end() && walk.next();) {
        if (walk.index == step->event) {
            detail::EventLine& line = lines.emplace_back(detail::EventLine::at(walk));
            const std::string source = detail::source_line(walk.event, walk.roster);
            line.what = step->what.empty() ? line.what : step->what;
            line.what += step->times > 1 ? fmt::format(" (and {} more like it)", step->times - 1) : "";
            line.what += source.empty() ? "" : "  [" + source + "]";
            table.widen(line);
            ++step;
        }
    }
    for (const detail::EventLine& line : lines) {
        text += table.format(line);
    }
    return text;
}

}  // namespace sluice
