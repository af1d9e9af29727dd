// What a recorder's trace says about the events that had left its window.
#pragma once

#include <cstdlib>
#include <optional>

#include <sluice/trace.hpp>

namespace sluice::detail::inline traces {

// The text of a note with the port's name, where what is kept of its opening has reached the limit.
inline constexpr std::string_view opening_is_cut = "its traffic from here to the window was not kept";

// The index of the window's first event, or nothing if no event was dropped. Release 0.1.0 kept no traffic from before
// the window, and did not say where that begins, so there it is 0.
inline std::optional<std::uint64_t> window_start(const TraceHeader& header) {
    const auto before = header.options.find("events-from-before");
    if (before != header.options.end()) {
        return std::strtoull(before->second.c_str(), nullptr, 10);
    }
    return header.options.contains("events-dropped") ? std::optional<std::uint64_t>{0} : std::nullopt;
}

}  // namespace sluice::detail::inline traces
