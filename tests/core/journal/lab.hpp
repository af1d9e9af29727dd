// What the journal's tests share.
#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "lab_application.hpp"
#include "support/rig.hpp"

namespace sluice::testing::lab {

// Why the boot is refused, or "booted".
template <class App>
std::string boot_error(Builder<App> builder) {
    Simulation sim;
    const auto booted = sim.boot(std::move(builder));
    return booted ? "booted" : booted.error().message;
}

inline doctest::String text_of(const std::string& text) { return text.c_str(); }

inline std::string contents_of(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream{path}.rdbuf();
    return bytes.str();
}

inline std::vector<std::uint64_t> positions_of(const auto& entries) {
    std::vector<std::uint64_t> positions;
    positions.reserve(entries.size());
    for (const auto& entry : entries) {
        positions.push_back(entry.position.value);
    }
    return positions;
}

using Positions = std::vector<std::uint64_t>;

}  // namespace sluice::testing::lab
