// Tells whether a user's type has a member of some name at all, so that a hook with a wrong signature is not silently
// ignored (contract D3).
#pragma once

#include <type_traits>

namespace sluice::detail {

template <class T, class Decoy>
struct WithDecoy : T, Decoy {};

}  // namespace sluice::detail

// Defines `concept Name<T>`. The name is ambiguous in WithDecoy exactly when T has it too, even as a private member, a
// template or an overload set. Nothing can derive from a final class, so there only a plain public member is seen.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define SLUICE_DETAIL_HAS_MEMBER(Name, member)   \
    struct Name##Decoy {                         \
        int member;                              \
    };                                           \
    template <class T>                           \
    concept Name = (requires { &T::member; }) || \
                   (std::is_class_v<T> && !std::is_final_v<T> && !requires { &WithDecoy<T, Name##Decoy>::member; })
// NOLINTEND(bugprone-macro-parentheses)
