// The list of strategies.
#include <array>

#include "picker.hpp"
#include "surw.hpp"

namespace sluice {

std::span<const Strategy> all_strategies() {
    static constexpr std::array all{Strategy::Fifo, Strategy::Random, Strategy::Pct,
                                    Strategy::Pos,  Strategy::Surw,   Strategy::Mixed};
    return all;
}

std::string_view to_string(Strategy strategy) {
    switch (strategy) {
        case Strategy::Fifo: return "fifo";
        case Strategy::Random: return "random";
        case Strategy::Pct: return "pct";
        case Strategy::Pos: return "pos";
        case Strategy::Surw: return "surw";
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
    switch (strategy) {
        case Strategy::Fifo: return nullptr;
        case Strategy::Random: return make_random_picker(seed);
        case Strategy::Pct: return make_pct_picker(seed);
        case Strategy::Pos: return make_pos_picker(seed);
        case Strategy::Surw: return make_surw_picker(seed, {});
        case Strategy::Mixed: break;
    }
    return make_mixed_picker(seed);
}

}  // namespace sluice
