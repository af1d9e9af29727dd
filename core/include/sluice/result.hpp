// How jobs and waits answer: a value, or an error that a Refusal converts to.
#pragma once

#include <concepts>
#include <cstdint>
#include <expected>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace sluice {

/// An error that the runtime gives, instead of a result from the job or the wait. Traces store these numbers.
enum class Refusal : std::uint8_t {
    TimedOut = 1,        ///< The scope's limit passed, or the job's `total`.
    Cancelled,           ///< The job, or something above it, was cancelled or has ended.
    SelfLane,            ///< Nothing ran: a job submitted to its own serial lane, where it could never start.
    UndeclarablePacing,  ///< Nothing ran: the policy given to `under` is one that would not compile.
    Unavailable,         ///< The runtime is not booted or has gone, or the lane's catalog was not declared.
    Exhausted,           ///< Nothing ran: the queue was full, or no stack could be allocated.
    Panicked,            ///< An exception left the body. Its text is in the event.
    CleanupFailed,       ///< The world may be in an unsafe state. Both causes are in the events.
};

/// The enumerator's own spelling, such as "TimedOut".
std::string_view to_string(Refusal refusal);

template <class O, class E = Refusal>
using Result = std::expected<O, E>;

/// An error type that a job may use: `Refusal`, a `std::variant` that holds it, or a type constructed from it.
template <class E>
concept AbsorbsRefusal = std::convertible_to<Refusal, E>;

/// Thrown when a call breaks the rules of this library. The text says what to do instead.
class Misuse : public std::logic_error {
public:
    using std::logic_error::logic_error;
};

namespace detail {

template <class T>
inline constexpr bool is_result = false;
template <class O, class E>
inline constexpr bool is_result<std::expected<O, E>> = true;

template <class T>
inline constexpr bool is_variant = false;
template <class... Ts>
inline constexpr bool is_variant<std::variant<Ts...>> = true;

template <class To, class From>
constexpr To widen(From error) {
    if constexpr (std::convertible_to<From, To>) {
        return error;
    } else if constexpr (is_variant<From>) {
        return std::visit([](auto& held) { return widen<To>(std::move(held)); }, error);
    } else {
        static_assert(std::convertible_to<From, To>,
                      "SLUICE_TRY cannot hand this error up: add its type to this function's error variant.");
    }
}

// An error that converts to whichever Result the enclosing function returns.
template <class E>
struct Propagated {
    E error;

    template <class O, class To>
    constexpr operator std::expected<O, To>() && {
        return std::expected<O, To>{std::unexpect, widen<To>(std::move(error))};
    }
};

template <class O, class E>
constexpr Propagated<E> error_from(std::expected<O, E>& result) {
    return {std::move(result.error())};
}

// A refusal needs no widening. Unlike a Propagated, this cannot be mistaken for a value that is itself a Result.
template <class O>
constexpr std::unexpected<Refusal> error_from(std::expected<O, Refusal>& result) {
    return std::unexpected(result.error());
}

template <class O, class E>
constexpr O value_from(std::expected<O, E>& result) {
    if constexpr (!std::is_void_v<O>) {
        return std::move(*result);
    }
}

}  // namespace detail

}  // namespace sluice

/// Gives a Result's value, or returns its error from the enclosing function, widening a variant where needed.
/// A lambda that uses it needs a written return type.
///
/// Keep it out of braced initialisers: when it returns from the middle of one, g++ 12 leaks the members before it.
#define SLUICE_TRY(...) SLUICE_DETAIL_TRY(SLUICE_DETAIL_JOIN(sluice_tried_, __COUNTER__), __VA_ARGS__)

#define SLUICE_DETAIL_PASTE(a, b) a##b
#define SLUICE_DETAIL_JOIN(a, b) SLUICE_DETAIL_PASTE(a, b)
#define SLUICE_DETAIL_TRY(result, ...)                   \
    __extension__({                                      \
        auto result = (__VA_ARGS__);                     \
        if (!(result).has_value()) {                     \
            return ::sluice::detail::error_from(result); \
        }                                                \
        ::sluice::detail::value_from(result);            \
    })
