// What the tests of this folder share.
#pragma once

#include <cstdint>

#include "rig.hpp"

namespace sluice::testing {

// Calls `test(options)` with many random schedules.
void for_many_schedules(auto test) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        CAPTURE(seed);
        test(SimulationOptions{.seed = seed, .strategy = Strategy::Random});
    }
}

inline bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

}  // namespace sluice::testing
