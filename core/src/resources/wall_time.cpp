#include <sluice/wall_time.hpp>

#include <array>
#include <cstdio>

namespace sluice {

std::string to_string(const WallTime& time) {
    namespace chrono = std::chrono;
    const chrono::nanoseconds exact = time.since_1970;
    // Whole seconds first: the start of the earliest day cannot be counted in nanoseconds.
    const auto seconds = chrono::floor<chrono::seconds>(exact);
    const auto days = chrono::floor<chrono::days>(seconds);
    const chrono::year_month_day date{chrono::sys_days{days}};
    const chrono::hh_mm_ss of_day{seconds - days};
    const std::int64_t second = std::nano::den;

    std::array<char, 96> text{};
    const int length = std::snprintf(
        text.data(), text.size(), "%04d-%02u-%02uT%02d:%02d:%02d.%09dZ", int{date.year()}, unsigned{date.month()},
        unsigned{date.day()}, static_cast<int>(of_day.hours().count()), static_cast<int>(of_day.minutes().count()),
        static_cast<int>(of_day.seconds().count()), static_cast<int>(((exact.count() % second) + second) % second));
    return std::string{text.data(), static_cast<std::size_t>(length)} +
           (time.synchronised() ? " +/- " + to_string(time.uncertainty) : " (not synchronised)");
}

}  // namespace sluice
