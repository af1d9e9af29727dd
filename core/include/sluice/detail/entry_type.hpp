// A user's fact or transaction as the journal sees it, with its type erased.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/detail/codec.hpp>
#include <sluice/detail/type_name.hpp>

namespace sluice::detail {

struct NoState {
    friend bool operator==(NoState, NoState) = default;
};

template <class App>
struct StateFor {
    using Type = NoState;
};
template <class App>
    requires requires { typename App::State; }
struct StateFor<App> {
    using Type = typename App::State;
};
template <class App>
using StateOf = typename StateFor<App>::Type;

template <class T>
concept Command = std::is_pointer_v<decltype(&T::is_command)> && T::is_command;

// `apply` must take the state by reference: one that takes a copy would change nothing.
template <class T, class State>
concept Transaction = requires(const T& entry, State& state) {
    { entry.apply(state) } -> std::same_as<void>;
} && !requires(const T& entry) { entry.apply(std::declval<State>()); };

template <class T, class State>
concept Invertible = requires(const T& entry) { entry.inverse(); } ||
                     requires(const T& entry, const State& before) { entry.inverse(before); };

template <class T, class State>
auto inverse_of(const T& entry, [[maybe_unused]] const State& before) {
    if constexpr (requires { entry.inverse(before); }) {
        return entry.inverse(before);
    } else {
        return entry.inverse();
    }
}

// A type's `static constexpr version` if it has one. An ordinary member called `version` is just data.
template <class T>
constexpr std::uint32_t version_of() {
    if constexpr (requires { requires std::is_pointer_v<decltype(&T::version)>; }) {
        return T::version;
    } else {
        return 1;
    }
}

// Enough to find a declared type, or to name one that is not.
struct TypeId {
    const void* tag = nullptr;
    std::string_view name{};
};

template <class T>
inline constexpr TypeId type_id{&type_tag<T>, name_of<T>()};

struct EntryType {
    TypeId id;
    std::uint32_t version = 1;
    bool is_command = false;
    TypeId outcome_of{};
    std::string (*shape)() = nullptr;
    // Decodes an entry, encodes its inverse if it has one, and applies it. False if the bytes are no such entry.
    bool (*play)(std::string_view bytes, void* state, std::string& inverse) = nullptr;
    const EntryType& (*inverse)() = nullptr;
    bool (*fits)(std::string_view bytes) = nullptr;
};

template <class T>
bool fits_entry(std::string_view bytes) {
    return decode<T>(bytes).has_value();
}

template <class T, class State>
bool play_entry(std::string_view bytes, [[maybe_unused]] void* state, [[maybe_unused]] std::string& inverse) {
    const std::optional<T> entry = decode<T>(bytes);
    if (!entry) {
        return false;
    }
    if constexpr (Invertible<T, State>) {
        inverse = encode(inverse_of(*entry, *static_cast<const State*>(state)));
    }
    if constexpr (Transaction<T, State>) {
        entry->apply(*static_cast<State*>(state));
    }
    return true;
}

template <class T, class State>
const EntryType& entry_type();

template <class T, class State>
consteval EntryType describe_entry() {
    static_assert(
        Transaction<T, State> || !(
                                     requires { &T::apply; } || requires(T entry, State state) { entry.apply(state); }),
        "Write `void apply(State&) const`, and name that type in the application with `using State = ...`.");
    static_assert(
        Invertible<T, State> ? Transaction<T, State> : !requires {
            requires std::is_member_function_pointer_v<decltype(&T::inverse)>;
        }, "Write `Other inverse() const` or `Other inverse(const State& before) const`, beside an `apply`.");
    EntryType type{.id = type_id<T>,
                   .version = version_of<T>(),
                   .is_command = Command<T>,
                   .shape = shape_of<T>,
                   .play = play_entry<T, State>,
                   .fits = fits_entry<T>};
    if constexpr (requires { typename T::outcome_of; }) {
        static_assert(Command<typename T::outcome_of>,
                      "`outcome_of` names a command: give that type `static constexpr bool is_command = true`.");
        type.outcome_of = type_id<typename T::outcome_of>;
    }
    if constexpr (Invertible<T, State>) {
        using Inverse = decltype(inverse_of(std::declval<const T&>(), std::declval<const State&>()));
        static_assert(Transaction<Inverse, State>, "`inverse` gives a transaction: a type with an `apply`.");
        type.inverse = entry_type<Inverse, State>;
    }
    return type;
}

// A function and not a variable, because two types may be each other's inverse.
template <class T, class State>
const EntryType& entry_type() {
    static constexpr EntryType type = describe_entry<T, State>();
    return type;
}

template <class State>
std::shared_ptr<void> make_state() {
    return std::make_shared<State>();
}

}  // namespace sluice::detail
