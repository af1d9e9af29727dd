// Each function gives one of the readers any bytes, and throws std::logic_error if it breaks a promise. It says whether
// the bytes were accepted. `tools/fuzz` calls them under libFuzzer, and the suite with seeded inputs.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice::fuzz {

bool read_framing(std::string_view input);
bool read_journal(std::string_view input);
bool read_merge(std::string_view input);
bool read_rig(std::string_view input);
bool read_ring(std::string_view input);
bool read_script(std::string_view input);
bool read_trace(std::string_view input);

inline void require(bool holds, const std::string& promise) {
    if (!holds) {
        throw std::logic_error{"it is not so that " + promise};
    }
}

}  // namespace sluice::fuzz
