// The default: the seed says which picker a run gets.
#include "base/hash.hpp"
#include "picker.hpp"

namespace sluice::detail {

std::unique_ptr<Picker> make_mixed_picker(std::uint64_t seed) {
    // Multiples of the golden ratio spread evenly, so any 21 seeds in a row use every picker. Holding has the largest
    // share because it combines strategies: between its holds it goes by priority as the others do.
    switch (scale(seed * golden, 12)) {
        case 1: return make_pos_picker(seed);
        case 7: return make_pct_picker(seed);
        case 4:
        case 10: return make_burst_picker(seed);
        default: return make_hold_picker(seed);
    }
}

}  // namespace sluice::detail
