// Names and identities of types, the same on every compiler.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace sluice::detail {

// Compilers spell qualifiers and template arguments differently, so only the last identifier is kept.
constexpr std::string_view last_identifier(std::string_view type) {
    std::size_t end = type.size();
    for (int depth = 0; end > 0 && (depth > 0 || type[end - 1] == '>'); --end) {
        depth += type[end - 1] == '>' ? 1 : 0;
        depth -= type[end - 1] == '<' ? 1 : 0;
    }
    std::size_t begin = end;
    while (begin > 0 && type[begin - 1] != ':' && type[begin - 1] != ' ') {
        --begin;
    }
    return type.substr(begin, end - begin);
}

template <class T>
constexpr auto type_name() {
    // Both compilers end it with "T = the::Type]", as long as the signature holds no alias.
    constexpr std::string_view signature{__PRETTY_FUNCTION__};
    return last_identifier(signature.substr(0, signature.size() - 1));
}

// An ordinary member called `name` is just data. It is ruled out first, because g++ 12 makes its use an error.
template <class T>
concept HasStaticName = std::is_pointer_v<decltype(&T::name)> &&
                        requires { typename std::integral_constant<std::size_t, std::string_view{T::name}.size()>; };

template <class T>
constexpr std::string_view name_of() {
    if constexpr (HasStaticName<T>) {
        return T::name;
    } else {
        return type_name<T>();
    }
}

// Its address identifies the type T, and is only ever compared for equality.
template <class T>
inline constexpr char type_tag = 0;

}  // namespace sluice::detail
