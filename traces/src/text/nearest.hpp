// Suggestions for a name that was mistyped.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::detail {

constexpr char lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

// Counts insertions, deletions, changes and swaps of two neighbours. Case makes no difference.
inline std::size_t edit_distance(std::string_view from, std::string_view to) {
    const auto same = [&](std::size_t row, std::size_t column) {
        return lower_case(from[row - 1]) == lower_case(to[column - 1]);
    };
    std::vector<std::size_t> older(to.size() + 1);
    std::vector<std::size_t> old = older;
    std::vector<std::size_t> costs = older;
    std::iota(costs.begin(), costs.end(), 0);
    for (std::size_t row = 1; row <= from.size(); ++row) {
        older = std::exchange(old, costs);
        costs[0] = row;
        for (std::size_t column = 1; column <= to.size(); ++column) {
            costs[column] =
                std::min({old[column] + 1, costs[column - 1] + 1, old[column - 1] + (same(row, column) ? 0 : 1)});
            if (row > 1 && column > 1 && same(row - 1, column) && same(row, column - 1)) {
                costs[column] = std::min(costs[column], older[column - 2] + 1);
            }
        }
    }
    return costs.back();
}

// Up to `most` of the known names, nearest first. One that is a few edits away counts as near, and so does one that
// contains what was typed.
template <class Names>
std::vector<std::string> nearest(std::string_view typed, const Names& known, std::size_t most = 3) {
    constexpr std::size_t longest_compared = 200;
    typed = typed.substr(0, longest_compared);
    std::vector<std::pair<std::size_t, std::string>> ranked;
    for (const std::string_view name : known) {
        const std::size_t distance = edit_distance(typed, name.substr(0, longest_compared));
        if (distance <= 1 + (typed.size() / 4) || (typed.size() >= 3 && name.contains(typed))) {
            ranked.emplace_back(distance, name);
        }
    }
    std::ranges::sort(ranked);
    std::vector<std::string> names;
    for (auto& [distance, name] : ranked) {
        if (names.size() < most && (names.empty() || names.back() != name)) {
            names.push_back(std::move(name));
        }
    }
    return names;
}

}  // namespace sluice::detail
