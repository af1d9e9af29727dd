// The latest value of something, such as a door or a resident's status.
//
//     SLUICE_TRY(door.until(scope, [](Door state) { return state == Door::Open; }));
#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include <sluice/detail/sync_object.hpp>

namespace sluice {

namespace detail {

// The standard's containers claim to have `==` even if their elements do not.
template <class T>
inline constexpr bool has_equality = std::equality_comparable<T>;
template <class T>
    requires(!std::same_as<typename T::value_type, T>)
inline constexpr bool has_equality<T> = std::equality_comparable<T> && has_equality<typename T::value_type>;
template <class A, class B>
inline constexpr bool has_equality<std::pair<A, B>> = has_equality<A> && has_equality<B>;
template <class... Ts>
inline constexpr bool has_equality<std::tuple<Ts...>> = (has_equality<Ts> && ...);
template <class... Ts>
inline constexpr bool has_equality<std::variant<Ts...>> = (has_equality<Ts> && ...);

}  // namespace detail

/// Use it on the runtime's thread only. A job, a scenario or a simulated device may set it. It can be moved, also while
/// jobs wait for it. When it is destroyed, they are refused with `Unavailable`.
template <std::copyable T>
class Watch {
public:
    explicit Watch(std::string_view name, T initial = T{})
        : state_(std::make_shared<State>(name, std::move(initial))) {}

    /// Valid until the next `set`.
    [[nodiscard]] const T& get() const { return state_->value; }

    /// Counts the changes so far.
    [[nodiscard]] std::uint64_t version() const { return state_->version; }

    /// Never waits. If T has `==`, a value equal to the present one is no change, and wakes nobody.
    void set(T value) {
        State& state = *state_.operator->();
        if constexpr (detail::has_equality<T>) {
            if (value == state.value) {
                return;
            }
        }
        state.value = std::move(value);
        ++state.version;
        state.waiters.wake_if([&state](void* parcel) { return static_cast<Question*>(parcel)->ask(state.value); });
    }

    /// Waits for a value that `wanted` accepts, which may be the present one, and gives that value. Each `set` asks
    /// `wanted`, so a value that lasts no time at all is not missed. `wanted` must only read; what it throws comes out
    /// of this call.
    template <std::predicate<const T&> Wanted>
    [[nodiscard]] Result<T> until(Scope& scope, Wanted wanted, Site site = Site::here()) const {
        const auto state = state_.share();
        Question question{[](void* erased, const T& value) -> bool { return (*static_cast<Wanted*>(erased))(value); },
                          &wanted};
        if (question.ask(state->value)) {
            SLUICE_TRY(scope.yield(state->name(), site));
        } else {
            SLUICE_TRY(state->park(scope, state->waiters, {.parcel = &question, .site = site}));
            SLUICE_TRY(State::require_power(scope));
        }
        if (!question.answer) {
            std::rethrow_exception(question.thrown);
        }
        return std::move(*question.answer);
    }

    /// Waits until `version()` differs from `seen`, gives the latest value, and brings `seen` up to date. A loop over
    /// it may skip values, but never the last. A refused wait leaves `seen` alone.
    [[nodiscard]] Result<T> changed(Scope& scope, std::uint64_t& seen, Site site = Site::here()) const {
        const auto state = state_.share();
        SLUICE_TRY(until(scope, [&](const T& /*value*/) { return state->version != seen; }, site));
        seen = state->version;
        return state->value;
    }

    /// The same, for the next change from now on.
    [[nodiscard]] Result<T> changed(Scope& scope, Site site = Site::here()) const {
        std::uint64_t seen = version();
        return changed(scope, seen, site);
    }

private:
    struct Question {
        bool (*accepts)(void* wanted, const T& value);
        void* wanted;
        std::optional<T> answer{};
        std::exception_ptr thrown{};

        // Whether the wait is over.
        bool ask(const T& value) {
            try {
                if (accepts(wanted, value)) {
                    answer.emplace(value);
                }
            } catch (...) {
                thrown = std::current_exception();
            }
            return answer || thrown;
        }
    };

    struct State final : detail::SyncObject {
        State(std::string_view name, T initial) : SyncObject("watch", name), value(std::move(initial)) {}

        void orphan() { retire(waiters); }

        T value;
        std::uint64_t version = 0;
        WaitList waiters;
    };

    detail::Owned<State> state_;
};

}  // namespace sluice
