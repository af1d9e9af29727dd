#include "random.hpp"

namespace sluice::detail {

[[gnu::noinline]] void RandomPicker::grow() { steps_.resize((steps_.size() * 2) + 16); }

std::unique_ptr<Picker> make_random_picker(std::uint64_t seed) { return std::make_unique<RandomPicker>(seed); }

}  // namespace sluice::detail
