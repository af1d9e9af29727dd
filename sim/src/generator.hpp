// The simulation's random numbers. The standard distributions differ between libraries, so none is used.
#pragma once

#include <cstdint>

#include "hash.hpp"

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

private:
    std::uint64_t state_;
};

}  // namespace sluice::detail
