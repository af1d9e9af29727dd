// Reads and corrects what an error says about the device, whatever the error's type (contract T7 and T8).
#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include <sluice/device_error.hpp>

namespace sluice::detail {

// What a job or a scope, with everything beneath it, has sent to devices. Each value includes those before it.
enum class Traffic : std::uint8_t { None, Sent, InDoubt };

template <class... Ts>
constexpr void visit_held(std::variant<Ts...>& error, auto visitor) {
    std::visit(visitor, error);
}
template <class... Ts>
constexpr void visit_held(const std::variant<Ts...>& error, auto visitor) {
    std::visit(visitor, error);
}

// Calls `use` if the error has an `effect`, or is a variant that holds such an error.
template <class E>
constexpr void with_effect(E& error, auto use) {
    if constexpr (requires { requires std::same_as<decltype(error.effect), Effect>; }) {
        use(error);
    } else if constexpr (requires { visit_held(error, 0); }) {
        visit_held(error, [&](auto& held) { with_effect(held, use); });
    }
}

template <class E>
constexpr bool leaves_doubt(const E& error) {
    bool doubt = false;
    with_effect(error, [&](const auto& held) {
        doubt = held.effect == Effect::Unknown;
        if constexpr (requires { held.leaves_doubt; }) {
            doubt = doubt && held.leaves_doubt;
        }
    });
    return doubt;
}

// Corrects the error's effect for what was sent earlier, which the one wait that made the error cannot know.
template <class E>
constexpr void correct_effect(E& error, Traffic traffic) {
    with_effect(error, [traffic](auto& held) {
        if (traffic == Traffic::None || held.effect == Effect::Rejected) {
            return;
        }
        if constexpr (requires { held.leaves_doubt; }) {
            held.leaves_doubt = traffic == Traffic::InDoubt || leaves_doubt(held);
        }
        held.effect = Effect::Unknown;
    });
}

}  // namespace sluice::detail
