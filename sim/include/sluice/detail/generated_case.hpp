// How a trace holds a value that a generator made. <sluice/rapidcheck.hpp> is built on this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace sluice {
class Simulation;
}

namespace sluice::detail {

struct CaseRecipe {
    std::uint64_t seed = 0;
    int size = 0;                   // from 0 to 100
    std::vector<std::size_t> path;  // the index of the shrink to take, then of that value's shrink, and so on
};

// For the run's next generated value.
CaseRecipe next_case(Simulation& sim);

// Emits the value's text as an event.
void show_case(Simulation& sim, std::string_view text);

}  // namespace sluice::detail
