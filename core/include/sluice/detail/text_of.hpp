// An error, or a value that is given to `always`, as text for a trace.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <sluice/result.hpp>
#include <sluice/time.hpp>

namespace sluice::detail {

std::string text_of_real(double number);

template <class T>
concept Text = std::constructible_from<std::string, T>;

// A `to_string` that takes this takes anything, and may not compile for the type at hand.
template <class Neighbour>
struct Unknown {};

template <class T>
concept HasOwnToString = !requires(Unknown<T> unknown) { to_string(unknown); } && requires(const T& value) {
    { to_string(value) } -> Text;
};

// Empty for a type that has no way to describe itself.
template <class T>
std::string text_of(const T& value) {
    if constexpr (std::same_as<T, bool>) {
        return value ? "true" : "false";
    } else if constexpr (std::same_as<T, char>) {
        return std::string(1, value);
    } else if constexpr (std::integral<T>) {
        return std::is_signed_v<T> ? std::to_string(static_cast<long long>(value))
                                   : std::to_string(static_cast<unsigned long long>(value));
    } else if constexpr (std::floating_point<T>) {
        return text_of_real(static_cast<double>(value));
    } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        if constexpr (std::convertible_to<T, const char*>) {
            const char* const text = value;
            return text != nullptr ? text : "";
        }
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
        return std::string{std::string_view{value}};
    } else if constexpr (requires {
                             { value.describe() } -> Text;
                         }) {
        return std::string(value.describe());
    } else if constexpr (HasOwnToString<T>) {
        return std::string(to_string(value));
    } else if constexpr (requires {
                             { value.what() } -> Text;
                         }) {
        return text_of(value.what());
    } else if constexpr (requires {
                             { value.message() } -> Text;
                         }) {
        return text_of(value.message());
    } else if constexpr (requires {
                             { value.message } -> Text;
                         }) {
        return text_of(value.message);
    } else if constexpr (std::is_enum_v<T>) {
        return text_of(+std::to_underlying(value));
    } else if constexpr (is_variant<T>) {
        return std::visit([](const auto& held) { return text_of(held); }, value);
    } else if constexpr (requires {
                             value.has_value();
                             value.error();
                         }) {
        if constexpr (requires { text_of(*value); }) {
            return value.has_value() ? text_of(*value) : text_of(value.error());
        } else {
            return value.has_value() ? "success" : text_of(value.error());
        }
    } else if constexpr (requires {
                             value.has_value();
                             *value;
                         }) {
        return value.has_value() ? text_of(*value) : "nothing";
    } else if constexpr (std::convertible_to<const T&, Duration>) {
        return to_string(Duration{value});
    }
    return {};
}

// It is called where an exception could not be told from the job's own.
template <class... Values>
[[gnu::cold]] std::string texts_of(const Values&... values) noexcept {
    try {
        std::string text;
        bool follows_a_value = false;
        const auto add = [&]<class Value>(const Value& value) {
            // Two values with no words between them must not read as one.
            constexpr bool is_value = !std::is_array_v<Value> && !std::is_same_v<Value, char>;
            text.append(std::exchange(follows_a_value, is_value) && is_value ? ", " : "").append(text_of(value));
        };
        (add(values), ...);
        return text;
    } catch (...) {
        return {};
    }
}

}  // namespace sluice::detail
