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

    /// Set in `line` where a job called `yield` itself, so that the name given stands for all that it shares until its
    /// next wait. A wait that passes its caller's site on, as a lock does, makes no such claim.
    static constexpr std::uint32_t names_all = 1U << 31U;
    static constexpr Site of_yield(std::uint32_t at = __builtin_LINE()) { return Site{at | names_all}; }
};

}  // namespace sluice
