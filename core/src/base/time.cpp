#include <sluice/time.hpp>

#include <array>
#include <string_view>

namespace sluice {

std::string to_string(Duration length) {
    struct Unit {
        std::int64_t ticks;
        std::string_view name;
    };
    constexpr std::array<Unit, 4> units{{{1'000'000'000, " s"}, {1'000'000, " ms"}, {1'000, " us"}, {1, " ns"}}};
    const std::int64_t size = length.count() < 0 ? -length.count() : length.count();
    for (const Unit& unit : units) {
        if (size >= unit.ticks) {
            // Adding the unit keeps the fraction's leading zeros.
            std::string fraction = "." + std::to_string((size % unit.ticks) + unit.ticks).substr(1);
            fraction.erase(fraction.find_last_not_of(".0") + 1);
            return (length.count() < 0 ? "-" : "") + std::to_string(size / unit.ticks) + fraction +
                   std::string{unit.name};
        }
    }
    return "0 s";
}

}  // namespace sluice
