// The members of a plain struct, found without any help from its author.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace sluice::detail {

inline constexpr std::size_t most_fields = 16;

template <std::size_t>
struct AnyField {
    template <class T>
    operator T() const;
};

template <class T, std::size_t... Index>
constexpr bool takes_fields(std::index_sequence<Index...> /*count*/) {
    return requires { T{AnyField<Index>{}...}; };
}

// The longest list of initialisers that T takes, or one more than `most_fields`.
template <class T, std::size_t Count = most_fields + 1>
constexpr std::size_t field_count() {
    if constexpr (Count == 0 || takes_fields<T>(std::make_index_sequence<Count>{})) {
        return Count;
    } else {
        return field_count<T, Count - 1>();
    }
}

template <class T>
concept ListsFields = requires(T& value) { T::fields(value); };

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };

// A tuple of references to the members, in order.
template <class T>
constexpr auto fields_of(T& value) {  // NOLINT(readability-function-cognitive-complexity): a table
    using Plain = std::remove_const_t<T>;
    if constexpr (ListsFields<Plain>) {
        return Plain::fields(value);
    } else if constexpr (TupleLike<Plain>) {
        return std::apply([](auto&... parts) { return std::tie(parts...); }, value);
    } else if constexpr (constexpr std::size_t count = field_count<Plain>(); count == 0) {
        return std::tuple{};
    } else if constexpr (count == 1) {
        auto& [a] = value;
        return std::tie(a);
    } else if constexpr (count == 2) {
        auto& [a, b] = value;
        return std::tie(a, b);
    } else if constexpr (count == 3) {
        auto& [a, b, c] = value;
        return std::tie(a, b, c);
    } else if constexpr (count == 4) {
        auto& [a, b, c, d] = value;
        return std::tie(a, b, c, d);
    } else if constexpr (count == 5) {
        auto& [a, b, c, d, e] = value;
        return std::tie(a, b, c, d, e);
    } else if constexpr (count == 6) {
        auto& [a, b, c, d, e, f] = value;
        return std::tie(a, b, c, d, e, f);
    } else if constexpr (count == 7) {
        auto& [a, b, c, d, e, f, g] = value;
        return std::tie(a, b, c, d, e, f, g);
    } else if constexpr (count == 8) {
        auto& [a, b, c, d, e, f, g, h] = value;
        return std::tie(a, b, c, d, e, f, g, h);
    } else if constexpr (count == 9) {
        auto& [a, b, c, d, e, f, g, h, i] = value;
        return std::tie(a, b, c, d, e, f, g, h, i);
    } else if constexpr (count == 10) {
        auto& [a, b, c, d, e, f, g, h, i, j] = value;
        return std::tie(a, b, c, d, e, f, g, h, i, j);
    } else if constexpr (count == 11) {
        auto& [a, b, c, d, e, f, g, h, i, j, k] = value;
        return std::tie(a, b, c, d, e, f, g, h, i, j, k);
    } else if constexpr (count == 12) {
        auto& [a, b, c, d, e, f, g, h, i, j, k, l] = value;
        return std::tie(a, b, c, d, e, f, g, h, i, j, k, l);
    } else if constexpr (count == 13) {
        auto& [a, b, c, d, e, f, g, h, i, j, k, l, m] = value;
        return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m);
    } else if constexpr (count == 14) {
        auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = value;
        return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n);
    } else if constexpr (count == 15) {
        auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o] = value;
        return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o);
    } else if constexpr (count == 16) {
        auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = value;
        return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
    } else {
        static_assert(count <= most_fields,
                      "A journal entry has at most 16 members: group some in a struct, or list them in `fields`.");
    }
}

}  // namespace sluice::detail
