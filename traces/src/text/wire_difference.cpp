#include "wire_difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "recorder/window_start.hpp"
#include "text/printable.hpp"

namespace sluice::detail::inline traces {

namespace {

struct Stream {
    // Of the event that holds that byte, or else of the last.
    [[nodiscard]] std::optional<std::uint64_t> event_at(std::size_t offset) const {
        return events.empty() ? std::nullopt : std::optional{std::prev(events.upper_bound(offset))->second};
    }

    std::string bytes;
    std::map<std::size_t, std::uint64_t> events;  // by the offset of their first bytes
};

// By what happened, such as "sent to meter". A listener's connections are numbered in the order that they are met.
std::map<std::string, Stream> streams_of(const TraceSource& trace) {
    std::map<std::string, Stream> streams;
    std::map<std::string, std::map<std::string, std::size_t>> connections;
    const std::uint64_t start = window_start(trace.header()).value_or(0);
    const std::unique_ptr<EventCursor> cursor = trace.events();
    Event event;
    Caption caption;
    for (std::uint64_t index = 0; cursor->next(event, caption); ++index) {
        if (index < start || (event.kind != EventKind::Sent && event.kind != EventKind::Arrived)) {
            continue;
        }
        std::string port{caption.name.text()};
        if (const std::size_t mark = port.rfind('#'); mark != std::string::npos) {
            auto& numbers = connections[port.substr(0, mark)];
            port =
                port.substr(0, mark + 1) + std::to_string(numbers.try_emplace(port, numbers.size() + 1).first->second);
        }
        Stream& stream = streams[(event.kind == EventKind::Sent ? "sent to " : "received from ") + port];
        stream.events[stream.bytes.size()] = index;
        stream.bytes += caption.text;
    }
    return streams;
}

// Where the part fits best into the whole. It is tried wherever its first bytes are, up to a limit.
std::size_t best_place(std::string_view part, std::string_view whole) {
    constexpr int most_tries = 1000;
    std::pair<std::size_t, std::size_t> best;  // how much fits, and where
    std::size_t at = whole.find(part.substr(0, 1));
    if (const std::size_t whole_fit = whole.find(part); whole_fit != std::string_view::npos) {
        return whole_fit;
    }
    for (int tries = 0; at != std::string_view::npos && tries < most_tries;
         ++tries, at = whole.find(part.substr(0, 1), at + 1)) {
        const auto fits = static_cast<std::size_t>(std::ranges::mismatch(part, whole.substr(at)).in1 - part.begin());
        best = fits > best.first ? std::pair{fits, at} : best;
    }
    return best.second;
}

}  // namespace

std::optional<Difference> describe_wire_difference(const TraceSource& left, const std::string& left_label,
                                                   const TraceSource& right, const std::string& right_label) {
    constexpr std::size_t shown = 40;
    std::array sides{streams_of(left), streams_of(right)};
    for (const auto& [what, stream] : sides[1]) {
        sides[0].try_emplace(what);
    }
    const bool left_has_wrapped = window_start(left.header()).has_value();
    const bool right_has_wrapped = window_start(right.header()).has_value();
    Difference difference;
    bool has_compared = false;
    for (const auto& [what, ours] : sides[0]) {
        const Stream& theirs = sides[1][what];
        const bool left_is_part = left_has_wrapped && (!right_has_wrapped || ours.bytes.size() <= theirs.bytes.size());
        const bool right_is_part = right_has_wrapped && !left_is_part;
        const std::size_t left_start = right_is_part ? best_place(theirs.bytes, ours.bytes) : 0;
        const std::size_t right_start = left_is_part ? best_place(ours.bytes, theirs.bytes) : 0;
        const std::string_view one =
            std::string_view{ours.bytes}.substr(left_start, right_is_part ? theirs.bytes.size() : SIZE_MAX);
        const std::string_view other =
            std::string_view{theirs.bytes}.substr(right_start, left_is_part ? ours.bytes.size() : SIZE_MAX);
        has_compared = has_compared || !one.empty() || !other.empty();
        if (one == other) {
            continue;
        }
        const auto same = static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
        const auto from_there = [&](std::string_view bytes) {
            return bytes.size() == same ? "nothing more" : "\"" + escaped_bytes(bytes.substr(same, shown)) + "\"";
        };
        difference.text +=
            fmt::format("What was {} differs after {} bytes, which end in \"{}\":\n- {}\n+ {}\n", printable(what), same,
                        escaped_bytes(one.substr(0, same).substr(same - std::min(same, shown))), from_there(one),
                        from_there(other));
        if (const auto event = ours.event_at(left_start + same);
            event && (!difference.event || event < difference.event)) {
            difference.event = event;
        }
    }
    if (!has_compared) {
        difference.text = "Nothing was compared: no port carried a byte in the part that both traces cover.\n";
    }
    if (difference.text.empty()) {
        return std::nullopt;
    }
    difference.text.insert(0, fmt::format("--- {}\n+++ {}\n", printable(left_label), printable(right_label)));
    return difference;
}

}  // namespace sluice::detail::inline traces
