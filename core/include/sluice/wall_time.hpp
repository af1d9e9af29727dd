// The time of day, for labels and records. It can jump and drift, so no timeout, sleep or lease is measured in it.
#pragma once

#include <string>

#include <sluice/time.hpp>

namespace sluice {

/// A reading of the wall clock, with the clock's own estimate of its error. It does not convert to an `Instant`, and
/// has no `<`: two readings whose ranges overlap have no known order.
///
/// In production the uncertainty is the kernel's maximum error, from `adjtimex`.
struct WallTime {
    Duration since_1970{};   ///< in UTC, not counting leap seconds
    Duration uncertainty{};  ///< plus or minus; `Duration::max()` when the clock is not synchronised

    [[nodiscard]] constexpr bool synchronised() const { return uncertainty != Duration::max(); }
    [[nodiscard]] constexpr Duration earliest() const {
        return synchronised() ? since_1970 - uncertainty : Duration{} - Duration::max();
    }
    [[nodiscard]] constexpr Duration latest() const { return synchronised() ? since_1970 + uncertainty : uncertainty; }
    [[nodiscard]] constexpr bool surely_before(const WallTime& other) const { return latest() < other.earliest(); }

    friend constexpr WallTime operator+(WallTime at, Duration length) {
        return {at.since_1970 + length, at.uncertainty};
    }
    friend constexpr WallTime operator-(WallTime at, Duration length) {
        return {at.since_1970 - length, at.uncertainty};
    }
    friend constexpr bool operator==(const WallTime&, const WallTime&) = default;
};

/// "2030-01-01T00:00:00.000000000Z +/- 2 ms", or "... (not synchronised)".
std::string to_string(const WallTime& time);

}  // namespace sluice
