// Compaction keeps a journal as small as its state, however long its history.
//
//     builder.declare(sluice::compaction<Dispenser>({.every = 50'000}).keeping<Calibrated>());
//
// From time to time the journal puts a snapshot of the state in the place of its old entries, in one step that a power
// cut cannot divide. Positions go on counting. These entries stay:
//
//   - the latest `keep`, and the transactions that they can undo or redo
//   - each unanswered command, what it led to, its 100 nearest causes, and its family if that has at most 100 entries
//   - every entry of the types in `keeping`
//
// Of the rest, `at` gives nothing, and `undo` and `redo` do not reach them. `family` is whole or empty, and `all<T>`
// throws `Misuse` unless T is kept, even before the first compaction.
//
// Another outcome for a command that has gone throws `Misuse`. A type whose entries have all gone need not be declared.
// Commits wait for a compaction as for any write, and if it fails, the journal does.
//
// The State is stored as an entry is (entry.hpp), so a `fields` must list all of it. To change its members, raise its
// `static constexpr version`, and keep the old struct, with an `apply` that fills in a new State:
//
//     struct FirstLedger {
//         std::set<int> dosed;
//         void apply(Ledger& ledger) const;
//     };
//     builder.declare(sluice::compaction<Dispenser, FirstLedger>());
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/journal.hpp>

namespace sluice {

struct CompactionOptions {
    /// How many entries lie between snapshots. Each writes all that stays, so raise this if that is large.
    std::uint64_t every = 100'000;
    /// How many of the latest entries stay.
    std::uint64_t keep = 1000;
};

namespace detail {

template <class State>
std::string save_state(const void* state) {
    return encode(*static_cast<const State*>(state));
}

template <class State>
bool restore_state(std::string_view bytes, void* state, std::string& /*inverse*/) {
    ByteReader in{bytes};
    get_value(in, *static_cast<State*>(state));
    return !in.failed() && in.rest().empty();
}

template <class State>
inline constexpr EntryType stored_state{
    .id = type_id<State>, .version = version_of<State>(), .shape = shape_of<State>, .play = restore_state<State>};

}  // namespace detail

/// For `Builder::declare`. Make it with `compaction`.
class [[nodiscard]] CompactionDeclaration {
public:
    explicit CompactionDeclaration(detail::JournalPlan plan) : plan_(std::move(plan)) {}

    /// No entry of these types is ever dropped, so `all` works for them, and they make the journal grow. The boot is
    /// refused if some have been dropped already.
    template <class... Types>
    CompactionDeclaration keeping() && {
        (plan_.kept.push_back({.id = detail::type_id<Types>}), ...);
        return std::move(*this);
    }

    Result<void, BootError> install(detail::Services& services, auto& /*resources*/) const {
        return detail::install_journal(services, plan_);
    }

private:
    detail::JournalPlan plan_;
};

/// Declares that the application's journal is compacted. The boot is refused if its storage cannot `replace_all`, or
/// holds a snapshot of neither the State nor one of `OlderStates`. Once compacted, it opens only with this declared.
template <class App, class... OlderStates>
CompactionDeclaration compaction(CompactionOptions options = {}) {
    using State = detail::StateOf<App>;
    static_assert((detail::Transaction<OlderStates, State> && ...),
                  "Give each older state a `void apply(State&) const` that fills in the new one.");
    return CompactionDeclaration{
        {.application = detail::application_id<App>(),
         .make_state = detail::make_state<State>,
         .compaction = detail::CompactionPlan{
             .every = options.every,
             .keep = options.keep,
             .save = detail::save_state<State>,
             .states = {&detail::stored_state<State>, &detail::entry_type<OlderStates, State>()...}}}};
}

}  // namespace sluice
