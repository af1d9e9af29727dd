// Values as bytes that depend on no compiler, word size, byte order or padding. docs/formats.md has the format.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <sluice/detail/fields.hpp>
#include <sluice/result.hpp>
#include <sluice/time.hpp>

namespace sluice::detail {

void put_number(std::string& out, std::uint64_t number);
void put_fixed(std::string& out, std::uint64_t bits, std::size_t width);
void put_text(std::string& out, std::string_view text);

// Reads encoded values. After malformed input it stays failed, and every read gives zero.
class ByteReader {
public:
    explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

    std::uint64_t number(std::uint64_t most = std::numeric_limits<std::uint64_t>::max());
    std::uint64_t fixed(std::size_t width);
    std::string_view text();
    // Every value takes at least a byte, so a false count cannot ask for more than the input holds.
    std::uint64_t count() { return number(rest_.size()); }

    std::uint64_t fail();
    [[nodiscard]] bool failed() const { return failed_; }
    [[nodiscard]] std::string_view rest() const { return rest_; }

private:
    std::string_view take(std::uint64_t size);

    std::string_view rest_;
    bool failed_ = false;
};

// Each specialisation has `put`, `get` (into a value-initialised object) and `shape`, which describes the layout.
template <class T>
struct Codec {
    static_assert(sizeof(T) == 0,
                  "The journal cannot store this type: use numbers, enums, durations, std::string, ordered containers, "
                  "optionals, variants and structs of those, or list a class's members in `fields`.");
};

template <class T, int Depth>
void put_shape(std::string& out) {
    if constexpr (Depth < 16) {
        Codec<std::remove_cvref_t<T>>::template shape<Depth + 1>(out);
    } else {
        static_assert(sizeof(T) == 0, "A journal entry nests at most 16 deep, and cannot contain its own type.");
    }
}

template <class T>
void put_value(std::string& out, const T& value) {
    Codec<T>::put(out, value);
}

template <class T>
void get_value(ByteReader& in, T& value) {
    Codec<T>::get(in, value);
}

// Whether `char` has a sign is up to the platform, so it is stored without.
template <std::integral T>
    requires(sizeof(T) <= 8 && !std::same_as<T, wchar_t>)
struct Codec<T> {
    static constexpr bool has_sign = std::is_signed_v<T> && !std::same_as<T, char>;
    static constexpr std::uint64_t most = std::same_as<T, bool> ? 1 : ~std::uint64_t{0} >> (64 - (8 * sizeof(T)));

    static void put(std::string& out, T value) {
        const auto bits = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse,cert-str34-c)
        put_number(out, has_sign ? (bits << 1U) ^ (0 - (bits >> 63U)) : bits & most);
    }
    static void get(ByteReader& in, T& value) {
        const std::uint64_t bits = in.number(most);
        value = static_cast<T>(has_sign ? (bits >> 1U) ^ (0 - (bits & 1U)) : bits);
    }
    template <int>
    static void shape(std::string& out) {
        out += has_sign ? 'i' : 'u';
    }
};

template <std::floating_point T>
    requires(std::same_as<T, float> || std::same_as<T, double>)
struct Codec<T> {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

    static void put(std::string& out, T value) { put_fixed(out, std::bit_cast<Bits>(value), sizeof(T)); }
    static void get(ByteReader& in, T& value) { value = std::bit_cast<T>(static_cast<Bits>(in.fixed(sizeof(T)))); }
    template <int>
    static void shape(std::string& out) {
        out += sizeof(T) == 4 ? 'f' : 'd';
    }
};

// The compiler chooses a plain enum's underlying type, so every enum is stored as a signed number.
template <class T>
    requires std::is_enum_v<T>
struct Codec<T> {
    using Number = std::underlying_type_t<T>;

    static void put(std::string& out, T value) { put_value(out, static_cast<std::int64_t>(value)); }
    static void get(ByteReader& in, T& value) {
        std::int64_t wide = 0;
        get_value(in, wide);
        value = static_cast<T>(static_cast<Number>(wide));
        if (static_cast<std::int64_t>(value) != wide) {
            in.fail();
        }
    }
    template <int>
    static void shape(std::string& out) {
        out += 'e';
    }
};

template <>
struct Codec<std::string> {
    static void put(std::string& out, const std::string& value) { put_text(out, value); }
    static void get(ByteReader& in, std::string& value) { value = in.text(); }
    template <int>
    static void shape(std::string& out) {
        out += 's';
    }
};

template <class T>
    requires std::derived_from<T, std::chrono::duration<typename T::rep, typename T::period>>
struct Codec<T> {
    static void put(std::string& out, T value) { put_value(out, value.count()); }
    static void get(ByteReader& in, T& value) {
        typename T::rep count{};
        get_value(in, count);
        value = T{count};
    }
    template <int Depth>
    static void shape(std::string& out) {
        out += 't' + std::to_string(T::period::num) + '/' + std::to_string(T::period::den);
        put_shape<typename T::rep, Depth>(out);
    }
};

template <class T>
struct Codec<std::optional<T>> {
    static void put(std::string& out, const std::optional<T>& value) {
        put_value(out, value.has_value());
        if (value) {
            put_value(out, *value);
        }
    }
    static void get(ByteReader& in, std::optional<T>& value) {
        value.reset();
        if (in.number(1) == 1) {
            get_value(in, value.emplace());
        }
    }
    template <int Depth>
    static void shape(std::string& out) {
        put_shape<T, Depth>(out += '?');
    }
};

template <class... Ts>
struct Codec<std::variant<Ts...>> {
    static void put(std::string& out, const std::variant<Ts...>& value) {
        put_number(out, value.index());
        std::visit([&](const auto& held) { put_value(out, held); }, value);
    }
    static void get(ByteReader& in, std::variant<Ts...>& value) {
        [&]<std::size_t... Index>(std::uint64_t held, std::index_sequence<Index...>) {
            ((held == Index ? get_value(in, value.template emplace<Index>()) : void()), ...);
        }(in.number(sizeof...(Ts) - 1), std::index_sequence_for<Ts...>{});
    }
    template <int Depth>
    static void shape(std::string& out) {
        out += '<';
        (put_shape<Ts, Depth>(out), ...);
        out += '>';
    }
};

template <class T, std::size_t Size>
    requires(Size > 0)
struct Codec<std::array<T, Size>> {
    static void put(std::string& out, const std::array<T, Size>& items) {
        for (const T& item : items) {
            put_value(out, item);
        }
    }
    static void get(ByteReader& in, std::array<T, Size>& items) {
        for (T& item : items) {
            get_value(in, item);
        }
    }
    template <int Depth>
    static void shape(std::string& out) {
        put_shape<T, Depth>(out += '#' + std::to_string(Size));
    }
};

// Hashed containers are excluded, because their order differs between standard libraries.
template <class T>
concept OrderedContainer = requires(T& items, typename T::value_type item) { items.insert(items.end(), item); } &&
                           !requires { typename T::hasher; } && !std::same_as<T, std::string> && !ListsFields<T>;

template <class T>
struct Assignable {
    using Type = T;
};
template <class Key, class Mapped>
struct Assignable<std::pair<const Key, Mapped>> {
    using Type = std::pair<Key, Mapped>;
};

template <OrderedContainer T>
struct Codec<T> {
    static void put(std::string& out, const T& items) {
        put_number(out, items.size());
        for (const typename T::value_type& item : items) {
            put_value(out, item);
        }
    }
    static void get(ByteReader& in, T& items) {
        items.clear();
        for (std::uint64_t left = in.count(); left > 0 && !in.failed(); --left) {
            typename Assignable<typename T::value_type>::Type item{};
            get_value(in, item);
            items.insert(items.end(), std::move(item));
        }
    }
    template <int Depth>
    static void shape(std::string& out) {
        put_shape<typename T::value_type, Depth>(out += '*');
    }
};

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t Size>
inline constexpr bool is_std_array<std::array<T, Size>> = true;

template <class T>
concept Record = std::is_class_v<T> && !is_std_array<T> && (ListsFields<T> || TupleLike<T> || std::is_aggregate_v<T>);

template <Record T>
struct Codec<T> {
    using Fields = decltype(fields_of(std::declval<T&>()));
    static constexpr bool empty = std::tuple_size_v<Fields> == 0;

    static void put(std::string& out, const T& value) {
        if constexpr (empty) {
            put_number(out, 0);
        }
        std::apply([&](const auto&... field) { (put_value(out, field), ...); }, fields_of(value));
    }
    static void get(ByteReader& in, T& value) {
        if constexpr (empty) {
            in.number(0);
        }
        std::apply([&](auto&... field) { (get_value(in, field), ...); }, fields_of(value));
    }
    template <int Depth>
    static void shape(std::string& out) {
        out += '{';
        [&]<class... Field>(std::tuple<Field...>*) {
            (put_shape<Field, Depth>(out), ...);
        }(static_cast<Fields*>(nullptr));
        out += '}';
    }
};

template <class T>
std::string shape_of() {
    std::string shape;
    put_shape<T, 0>(shape);
    return shape;
}

template <class T>
std::string encode(const T& value) {
    std::string bytes;
    put_value(bytes, value);
    return bytes;
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
    ByteReader in{bytes};
    T value{};
    get_value(in, value);
    if (in.failed() || !in.rest().empty()) {
        return std::nullopt;
    }
    return value;
}

}  // namespace sluice::detail
