// The list of strategies.
#include <array>

#include "picker.hpp"

namespace sluice {

std::span<const Strategy> all_strategies() {
    static constexpr std::array all{Strategy::Fifo, Strategy::Random, Strategy::Mixed};
    return all;
}

std::string_view to_string(Strategy strategy) {
    switch (strategy) {
        case Strategy::Fifo: return "fifo";
        case Strategy::Random: return "random";
        case Strategy::Mixed: return "mixed";
    }
    return "unknown";
}

std::optional<Strategy> strategy_named(std::string_view name) {
    for (const Strategy strategy : all_strategies()) {
        if (to_string(strategy) == name) {
            return strategy;
        }
    }
    return std::nullopt;
}

std::unique_ptr<detail::Picker> detail::make_picker(Strategy strategy, std::uint64_t seed) {
    return strategy == Strategy::Fifo ? nullptr : make_random_picker(seed);
}

}  // namespace sluice
