// The state of a model that is made of tables, such as registers, for its `describe`.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::detail {

// Adds "holding-3 = 17, " for each value that is not 0. A table may have 65,536, so only the first are listed.
template <class Value>
void describe_table(std::string& text, std::string_view label, const std::vector<Value>& table) {
    constexpr std::size_t most_listed = 64;
    std::size_t count = 0;
    for (std::size_t address = 0; const Value value : table) {
        if (value != Value{} && ++count <= most_listed) {
            text.append(label).append("-" + std::to_string(address) + " = " + std::to_string(value) + ", ");
        }
        ++address;
    }
    if (count > most_listed) {
        text.append(label).append(" values not listed = " + std::to_string(count - most_listed) + ", ");
    }
}

}  // namespace sluice::detail
