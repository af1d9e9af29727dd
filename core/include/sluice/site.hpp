// Where in the source a job waits.
#pragma once

#include <cstdint>

namespace sluice {

/// The last parameter of every wait; leave it out. Schedule searches use it to tell one wait of a job from another.
/// Traces show it, but no digest or replay compares it, so editing a source file does not invalidate a recording.
struct Site {
    std::uint32_t line;
    const char* file;  ///< or null

    constexpr explicit Site(std::uint32_t at, const char* in = nullptr) : line(at), file(in) {}
    static constexpr Site here(std::uint32_t at = __builtin_LINE(), const char* in = __builtin_FILE()) {
        return Site{at, in};
    }

    /// This bit of `line` is set when a job calls `yield` directly: `yield("x")` promises that the job touches only x
    /// until its next wait. A wait that forwards its caller's site, as a lock does, makes no such promise.
    static constexpr std::uint32_t names_all = 1U << 31U;
    static constexpr Site of_yield(std::uint32_t at = __builtin_LINE(), const char* in = __builtin_FILE()) {
        return Site{at | names_all, in};
    }
};

}  // namespace sluice
