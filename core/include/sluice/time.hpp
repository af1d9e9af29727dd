// Monotonic time, exact to the nanosecond. Conversions and arithmetic saturate instead of overflowing.
#pragma once

#include <chrono>
#include <compare>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string>

namespace sluice {

namespace detail {

inline constexpr std::int64_t most_ticks = std::numeric_limits<std::int64_t>::max();

constexpr std::int64_t saturating_sum(std::int64_t left, std::int64_t right) {
    std::int64_t sum = 0;
    if (__builtin_add_overflow(left, right, &sum) || sum < -most_ticks) [[unlikely]] {
        return right > 0 ? most_ticks : -most_ticks;
    }
    return sum;
}

constexpr std::int64_t saturating_product(std::integral auto left, std::integral auto right) {
    std::int64_t product = 0;
    if (__builtin_mul_overflow(left, right, &product) || product < -most_ticks) [[unlikely]] {
        return (left > 0) == (right > 0) ? most_ticks : -most_ticks;
    }
    return product;
}

template <class Rep, class Period>
constexpr std::int64_t ticks_of(std::chrono::duration<Rep, Period> length) {
    using Scale = std::ratio_divide<Period, std::nano>;
    if constexpr (std::integral<Rep>) {
        const std::int64_t whole = saturating_product(length.count() / Scale::den, Scale::num);
        if constexpr (Scale::den == 1) {
            return whole;
        } else {  // such as sixtieths of a second
            return saturating_sum(whole, saturating_product(length.count() % Scale::den, Scale::num) / Scale::den);
        }
    } else {
        const long double ticks = static_cast<long double>(length.count()) * Scale::num / Scale::den;
        if (ticks > -most_ticks && ticks < most_ticks) {
            return static_cast<std::int64_t>(ticks < 0 ? ticks - 0.5L : ticks + 0.5L);
        }
        return ticks > 0 ? most_ticks : -most_ticks;
    }
}

}  // namespace detail

/// A `std::chrono::nanoseconds` that any `std::chrono` duration converts to, `hours::max()` included.
/// The longest is about 292 years.
class Duration : public std::chrono::nanoseconds {
public:
    constexpr Duration() : Duration(0) {}
    constexpr explicit Duration(std::int64_t nanoseconds) : std::chrono::nanoseconds(nanoseconds) {}
    template <class Rep, class Period>
    constexpr Duration(std::chrono::duration<Rep, Period> length) : Duration(detail::ticks_of(length)) {}

    static constexpr Duration zero() { return {}; }
    static constexpr Duration max() { return Duration{detail::most_ticks}; }

    constexpr Duration& operator+=(Duration other) {
        return *this = Duration{detail::saturating_sum(count(), other.count())};
    }
    constexpr Duration& operator-=(Duration other) { return *this += Duration{-other.count()}; }
};

namespace detail {

// Only real durations match. Accepting anything that converts to one would include the proxies of test frameworks,
// which have operators of their own.
template <class T>
concept AnyDuration = std::derived_from<T, std::chrono::duration<typename T::rep, typename T::period>>;

// An exact match, so that these operators are preferred to those of std::chrono, which overflow.
template <class A, class B>
concept Durations = AnyDuration<A> && AnyDuration<B> && (std::same_as<A, Duration> || std::same_as<B, Duration>);

}  // namespace detail

template <class A, class B>
    requires detail::Durations<A, B>
constexpr Duration operator+(A left, B right) {
    return Duration{left} += right;
}

template <class A, class B>
    requires detail::Durations<A, B>
constexpr Duration operator-(A left, B right) {
    return Duration{left} -= right;
}

template <class A, class B>
    requires detail::Durations<A, B>
constexpr bool operator==(A left, B right) {
    return Duration{left}.count() == Duration{right}.count();
}

template <class A, class B>
    requires detail::Durations<A, B>
constexpr std::strong_ordering operator<=>(A left, B right) {
    return Duration{left}.count() <=> Duration{right}.count();
}

constexpr Duration operator*(std::same_as<Duration> auto length, std::integral auto times) {
    return Duration{detail::saturating_product(length.count(), times)};
}

constexpr Duration operator*(std::integral auto times, std::same_as<Duration> auto length) { return length * times; }

/// Exact, in the largest unit up to seconds that fits: "250 ms", "1.5 s".
std::string to_string(Duration length);

/// A point on a runtime's monotonic clock. `Instant{}` is the moment that the runtime was made.
class Instant {
public:
    constexpr Instant() = default;
    constexpr explicit Instant(Duration since_start) : ticks_(since_start.count()) {}

    static constexpr Instant max() { return Instant{Duration::max()}; }
    [[nodiscard]] constexpr Duration time_since_epoch() const { return Duration{ticks_}; }

    constexpr Instant& operator+=(Duration length) { return *this = *this + length; }
    constexpr Instant& operator-=(Duration length) { return *this = *this - length; }
    friend constexpr Instant operator+(Instant at, Duration length) { return Instant{at.time_since_epoch() += length}; }
    friend constexpr Instant operator+(Duration length, Instant at) { return at + length; }
    friend constexpr Instant operator-(Instant at, Duration length) { return Instant{at.time_since_epoch() -= length}; }
    friend constexpr Duration operator-(Instant to, Instant from) {
        return to.time_since_epoch() -= from.time_since_epoch();
    }
    friend constexpr auto operator<=>(Instant, Instant) = default;

private:
    std::int64_t ticks_ = 0;
};

}  // namespace sluice
