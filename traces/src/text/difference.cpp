#include <sluice/describe.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "text/printable.hpp"
#include "text/summary.hpp"
#include "text/table.hpp"
#include "text/varying.hpp"
#include "text/wording.hpp"

namespace sluice {

namespace {

constexpr std::uint64_t common_events_shown = 5;

std::optional<std::uint64_t> first_different_event(const TraceSource& left, const TraceSource& right) {
    const std::array cursors{left.events(), right.events()};
    std::array<Event, 2> events{};
    std::array<Caption, 2> captions{};
    for (std::uint64_t index = 0;; ++index) {
        const bool left_has = cursors[0]->next(events[0], captions[0]);
        const bool right_has = cursors[1]->next(events[1], captions[1]);
        if (!left_has && !right_has) {
            return std::nullopt;
        }
        if (left_has != right_has || events[0] != events[1] ||
            !detail::same_caption(events[0].kind, captions[0], captions[1])) {
            return index;
        }
    }
}

std::string different_facts(const TraceSource& left, const TraceSource& right) {
    std::map<std::string, std::array<std::string, 2>> facts;
    for (auto& [label, value] : detail::facts_of(left)) {
        facts[label][0] = std::move(value);
    }
    for (auto& [label, value] : detail::facts_of(right)) {
        facts[label][1] = std::move(value);
    }
    std::string text;
    for (const auto& [label, values] : facts) {
        const auto shown = [](const std::string& value) { return value.empty() ? "(none)" : printable(value); };
        if (values[0] != values[1]) {
            text += fmt::format("- {0}: {1}\n+ {0}: {2}\n", printable(label), shown(values[0]), shown(values[1]));
        }
    }
    return text;
}

// One trace, around the first event that differs.
struct DiffSide {
    DiffSide(const TraceSource& trace, std::uint64_t at) {
        for (detail::Walk walk{trace}; walk.next() && walk.index <= at;) {
            if (walk.index == at) {
                line = detail::EventLine::at(walk);
                event = walk.event;
                words = std::string{walk.caption.name.text()} + '\0' + std::string{walk.caption.text};
            } else if (walk.index + common_events_shown >= at) {
                before.push_back(detail::EventLine::at(walk));
            }
        }
    }

    // For two events that read the same: every field, and the caption from where it first differs.
    [[nodiscard]] std::string fields(const DiffSide& other) const {
        const auto from = static_cast<std::size_t>(std::ranges::mismatch(words, other.words).in1 - words.begin());
        return fmt::format(" [{} code={} value={} lane={}{}]", detail::traits_of(event.kind).name, event.code,
                           event.value, event.lane,
                           words == other.words ? "" : " differs at \"" + escaped_bytes(words.substr(from, 32)) + "\"");
    }

    std::vector<detail::EventLine> before;
    std::optional<detail::EventLine> line;
    Event event;
    std::string words;
};

std::string different_events(const TraceSource& left_trace, const TraceSource& right_trace, std::uint64_t at) {
    DiffSide left{left_trace, at};
    DiffSide right{right_trace, at};
    detail::EventTable table;
    if (left.line && right.line && table.format(*left.line) == table.format(*right.line)) {
        left.line->what += left.fields(right);
        right.line->what += right.fields(left);
    }
    const detail::EventLine none{std::to_string(at), "-", "", "", "(no event: this run has ended)"};
    const std::array differing{left.line.value_or(none), right.line.value_or(none)};
    table.widen(differing[0]);
    table.widen(differing[1]);
    for (const detail::EventLine& line : left.before) {
        table.widen(line);
    }
    std::string text = fmt::format("The first event that differs is {}:\n  ", at);
    text += table.format(detail::EventTable::heading());
    for (const detail::EventLine& line : left.before) {
        text += "  " + table.format(line);
    }
    return text + "- " + table.format(differing[0]) + "+ " + table.format(differing[1]);
}

}  // namespace

std::optional<Difference> describe_difference(const TraceSource& left, const std::string& left_label,
                                              const TraceSource& right, const std::string& right_label) {
    const std::optional<std::uint64_t> at = first_different_event(left, right);
    if (!at && left.report().verdict == right.report().verdict && left.report().property == right.report().property) {
        return std::nullopt;
    }
    return Difference{at, fmt::format("--- {} ({})\n+++ {} ({})\n{}{}", printable(left_label), detail::origin_of(left),
                                      printable(right_label), detail::origin_of(right), different_facts(left, right),
                                      at ? different_events(left, right, *at) : "Their events are the same.\n")};
}

}  // namespace sluice
