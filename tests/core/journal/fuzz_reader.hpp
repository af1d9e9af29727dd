#pragma once

#include <string_view>

namespace sluice::testing::lab::fuzz {

// Whether the journal's reader keeps its promises on these bytes, whatever they are.
bool reads_soundly(std::string_view input);

}  // namespace sluice::testing::lab::fuzz
