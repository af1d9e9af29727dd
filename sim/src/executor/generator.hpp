// The simulation's random numbers. The standard distributions differ between libraries, so none is used.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/hash.hpp"

namespace sluice::detail {

// A counter, mixed: the n-th number is a function of the seed, the stream and n alone.
class Generator {
public:
    Generator(std::uint64_t seed, std::uint64_t stream) : state_(combine(seed, stream)) {}

    std::uint64_t next() {
        state_ += golden;
        return fold(state_, state_ ^ 0xe7037ed1a0b428db);
    }

    std::uint64_t below(std::uint64_t bound) { return scale(next(), bound); }
    bool one_in(std::uint64_t many) { return below(many) == 0; }

    // 0 half of the time, 1 a quarter, and so on up to `most`.
    std::uint64_t geometric(std::uint64_t most) { return std::min<std::uint64_t>(std::countl_zero(next()), most); }

    // The least of `count` exponential waiting times, in some unit, and below 2^62. Where several such race, each wins
    // in proportion to its count. The logarithm is exact at powers of two, and a parabola in between.
    std::uint64_t earliest_of(std::uint64_t count) {
        const std::uint64_t whole = geometric(63);
        const std::uint64_t part = next() >> 36U;  // 28 bits
        const std::uint64_t bend = (part * ((std::uint64_t{1} << 28U) - part)) / 1000 * 346;
        return ((whole << 56U) + (part << 28U) - bend) / count;
    }

private:
    std::uint64_t state_;
};

// Uniform bits from two numbers. `combine` alone will not do: its results for n and n + 1 are nearly a constant apart.
inline std::uint64_t scramble(std::uint64_t first, std::uint64_t second) { return Generator{first, second}.next(); }

}  // namespace sluice::detail
