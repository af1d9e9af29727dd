// Durations as people type them, in scripts and on the command line.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/result.hpp>
#include <sluice/time.hpp>

#include "text/nearest.hpp"

namespace sluice::detail {

// In nanoseconds, or 0 for a word that is no unit.
inline std::int64_t length_of_unit(std::string word) {
    struct Unit {
        std::string_view spellings;
        std::int64_t ticks;
    };
    constexpr std::array<Unit, 7> units{{
        {" ns nsec nanosecond nanoseconds ", 1},
        {" us \u00b5s \u03bcs usec microsecond microseconds ", 1'000},
        {" ms msec millisecond milliseconds ", 1'000'000},
        {" s sec secs second seconds ", 1'000'000'000},
        {" m min mins minute minutes ", 60'000'000'000},
        {" h hr hrs hour hours ", 3'600'000'000'000},
        {" d day days ", 86'400'000'000'000},
    }};
    std::ranges::transform(word, word.begin(), lower_case);
    word = " " + word + " ";
    const auto* const unit = std::ranges::find_if(units, [&](const Unit& one) { return one.spellings.contains(word); });
    return unit == units.end() ? 0 : unit->ticks;
}

// Reads "1.5s", "1.5 s", "1500ms" or "1h 30min", exactly. The error says what is wrong, without repeating the text.
inline Result<Duration, std::string> parse_duration(std::string_view text) {
    constexpr std::string_view digits = "0123456789";
    const auto take = [&](std::size_t count) {
        const std::string_view taken = text.substr(0, count);
        text.remove_prefix(taken.size());
        return taken;
    };
    // A no-break space is what a word processor puts between a number and its unit.
    const auto skip_blanks = [&] {
        for (std::size_t before = 0; before != text.size();) {
            before = text.size();
            for (const std::string_view blank : {" ", "\t", "\u00a0", "\u202f"}) {
                take(text.starts_with(blank) ? blank.size() : 0);
            }
        }
    };
    Duration total;
    skip_blanks();
    do {
        const std::string_view whole = take(text.find_first_not_of(digits));
        const std::string_view fraction = take(text.starts_with('.') ? text.find_first_not_of(digits, 1) : 0);
        if (text.starts_with(',')) {
            return std::unexpected("a comma in a duration could mean two things: write 1.5s or 1500ms");
        }
        if (whole.empty() && fraction.size() < 2) {
            return std::unexpected("a duration is a number that is not negative and a unit, such as 1.5s or 250ms");
        }
        skip_blanks();
        const std::string_view word = take(text.find_first_of("0123456789 \t"));
        const std::int64_t unit = length_of_unit(std::string{word});
        if (unit == 0) {
            return std::unexpected("a duration needs a unit: one of ns, us, ms, s, min, h and d");
        }
        Duration part;
        for (const char digit : whole) {
            part = (part * 10) + Duration{unit * (digit - '0')};
        }
        std::int64_t below_unit = 0;
        for (std::size_t at = fraction.size(); at > 1; --at) {
            below_unit = (below_unit + (unit * (fraction[at - 1] - '0'))) / 10;
        }
        total += part + Duration{below_unit};
        skip_blanks();
    } while (!text.empty());
    if (total == Duration::max()) {
        return std::unexpected("a duration can be at most 292 years");
    }
    return total;
}

}  // namespace sluice::detail
