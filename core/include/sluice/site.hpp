// Where in the source a job waits.
#pragma once

#include <cstdint>

namespace sluice {

/// The last parameter of every wait; leave it out. Schedule searches use it to tell one wait of a job from another.
/// It reaches no event or trace, so editing a file does not outdate a recording.
struct Site {
    std::uint32_t line;

    constexpr explicit Site(std::uint32_t at) : line(at) {}
    static constexpr Site here(std::uint32_t at = __builtin_LINE()) { return Site{at}; }
};

}  // namespace sluice
