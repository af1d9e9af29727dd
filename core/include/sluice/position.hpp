// A place in the journal, which is also what a job names as its cause.
#pragma once

#include <compare>
#include <cstdint>

namespace sluice {

struct Position {
    std::uint64_t value = 0;

    friend constexpr auto operator<=>(Position, Position) = default;
};

}  // namespace sluice
