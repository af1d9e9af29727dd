// The default: the seed says which picker a run gets.
#include "base/hash.hpp"
#include "picker.hpp"

namespace sluice::detail {

std::unique_ptr<Picker> make_mixed_picker(std::uint64_t seed) {
    // Multiples of the golden ratio spread evenly, so any 21 seeds in a row use every picker. Holding has the largest
    // share because it needs no names, and between its holds it goes by priority as the others do.
    const std::uint64_t sixteenth = scale(seed * golden, 16);
    return sixteenth < 7    ? make_hold_picker(seed)
           : sixteenth < 11 ? make_gather_picker(seed)
           : sixteenth < 13 ? make_pos_picker(seed)
           : sixteenth < 15 ? make_burst_picker(seed)
                            : make_pct_picker(seed);
}

}  // namespace sluice::detail
