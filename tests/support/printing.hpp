// How doctest shows Sluice's values when a check fails.
#pragma once

#include <doctest/doctest.h>

#include <concepts>
#include <expected>
#include <optional>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include <sluice/event.hpp>
#include <sluice/report.hpp>
#include <sluice/result.hpp>
#include <sluice/time.hpp>

namespace doctest {

template <class T>
    requires std::same_as<T, sluice::Refusal> || std::same_as<T, sluice::Verdict> || std::same_as<T, sluice::Duration>
struct StringMaker<T> {
    static String convert(T value) { return std::string{sluice::to_string(value)}.c_str(); }
};

template <>
struct StringMaker<sluice::Instant> {
    static String convert(sluice::Instant at) { return "at " + toString(at.time_since_epoch()); }
};

template <class Rep, class Period>
struct StringMaker<std::chrono::duration<Rep, Period>> {
    static String convert(sluice::Duration length) { return toString(length); }
};

template <>
struct StringMaker<sluice::Outcome> {
    static String convert(sluice::Outcome outcome) {
        if (outcome == sluice::Outcome::Succeeded || outcome == sluice::Outcome::Failed) {
            return outcome == sluice::Outcome::Succeeded ? "Succeeded" : "Failed";
        }
        return toString(static_cast<sluice::Refusal>(outcome));
    }
};

template <class E>
struct StringMaker<std::unexpected<E>> {
    static String convert(const std::unexpected<E>& error) { return "error " + toString(error.error()); }
};

template <class O, class E>
struct StringMaker<std::expected<O, E>> {
    static String convert(const std::expected<O, E>& result) {
        if (!result.has_value()) {
            return "error " + toString(result.error());
        }
        if constexpr (std::is_void_v<O>) {
            return "success";
        } else {
            return toString(*result);
        }
    }
};

template <class... Ts>
struct StringMaker<std::variant<Ts...>> {
    static String convert(const std::variant<Ts...>& held) {
        return std::visit([](const auto& value) { return toString(value); }, held);
    }
};

template <class T>
struct StringMaker<std::optional<T>> {
    static String convert(const std::optional<T>& value) { return value ? toString(*value) : "nothing"; }
};

template <class T>
struct StringMaker<std::vector<T>> {
    static String convert(const std::vector<T>& values) {
        String text;
        for (const T& value : values) {
            text += (text.size() == 0 ? "" : ", ") + toString(value);
        }
        return "[" + text + "]";
    }
};

}  // namespace doctest
