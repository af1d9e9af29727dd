// Two checkers for an application's transactions. Call each once in a scenario; it then follows every boot. Both play
// entries again on copies of the state, which must be copyable and have `==`.
#pragma once

#include <concepts>
#include <memory>

#include <sluice/journal.hpp>
#include <sluice/simulation.hpp>

namespace sluice {

namespace detail {

enum class JournalCheck : std::uint8_t { Replay, Inverses };

struct StateType {
    TypeId application;
    std::shared_ptr<void> (*make)();
    std::shared_ptr<void> (*copy)(const void* state);
    bool (*equal)(const void* left, const void* right);
};

template <class App, class State = typename App::State>
constexpr StateType state_type() {
    static_assert(std::equality_comparable<State> && std::copy_constructible<State>,
                  "These checks copy and compare the State: give it `bool operator==(const State&) const = default`.");
    return {application_id<App>(), make_state<State>,
            [](const void* state) -> std::shared_ptr<void> {
                return std::make_shared<State>(*static_cast<const State*>(state));
            },
            [](const void* left, const void* right) {
                return *static_cast<const State*>(left) == *static_cast<const State*>(right);
            }};
}

void check_journal(Simulation& sim, JournalCheck check, const StateType& type);

}  // namespace detail

/// Fails the run if replaying the entries gives another state than the live one: an `apply` reads something beside its
/// entry and the state, or the state was changed by other means. It checks after each step that recorded something, and
/// replays from the start, or from the snapshot, once a boot has ended. It also fails if a snapshot loses part of the
/// state.
template <class App>
void check_replay(Simulation& sim) {
    detail::check_journal(sim, detail::JournalCheck::Replay, detail::state_type<App>());
}

/// Fails the run if a transaction followed by its inverse does not give back the state before it, whether or not
/// anything is ever undone.
template <class App>
void check_inverses(Simulation& sim) {
    detail::check_journal(sim, detail::JournalCheck::Inverses, detail::state_type<App>());
}

}  // namespace sluice
