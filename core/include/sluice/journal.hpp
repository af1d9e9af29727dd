// The journal: what an application has decided and done, in order. It survives a power cut. entry.hpp says what goes in
// it.
//
//     struct Dispenser {
//         using Resources = Hardware;
//         using State = Ledger;  // optional; transactions build it, starting from `Ledger{}`
//     };
//     builder.declare(sluice::journal<Dispenser, Dose, Dosed>().stored_in(sluice::file_storage("doses.journal")));
//
//     auto journal = scope.journal<Dispenser>();
//     SLUICE_TRY(journal.commit(Dosed{.well = 7}));
//
// An entry is first *recorded* and later *durable*.
//
// Recorded: it has its position and has changed the state, and every job can see both. A power cut may still lose it,
// and then loses all later entries too; their positions are used again. `record`, `undo` and `redo` return at this
// stage, and every read of the journal or the state includes recorded entries.
//
// Durable: it survives a power cut, and so does every entry before it. Only a `commit`, `flush` or `issue` that
// succeeds, or `durable()`, confirms that. Wait for that before you act on the world, or tell anyone, because of an
// entry.
//
// A journal keeps every entry, unless it is compacted: see compaction.hpp.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sluice/builder.hpp>
#include <sluice/entry.hpp>
#include <sluice/runtime_base.hpp>
#include <sluice/scope.hpp>
#include <sluice/storage.hpp>
#include <sluice/work.hpp>

namespace sluice {

/// What a boot found in the storage.
struct Recovery {
    std::uint64_t entries = 0;     ///< how many it replayed, after the snapshot if there is one
    std::uint64_t torn_bytes = 0;  ///< the size of the unfinished tail that it dropped
};

namespace detail {

struct CompactionPlan {
    std::uint64_t every = 0;
    std::uint64_t keep = 0;
    std::string (*save)(const void* state) = nullptr;
    std::vector<const EntryType*> states{};  // the present one first; to play one restores the state
};

// A type whose entries outlive compactions: all of them, or those that `choose` picks.
struct KeptType {
    TypeId id{};
    std::vector<Entry> (*choose)(const std::vector<Entry>& all) = nullptr;
};

struct JournalPlan {
    TypeId application{};
    std::shared_ptr<void> (*make_state)() = nullptr;
    std::vector<const EntryType*> types{};
    std::shared_ptr<Storage> storage{};
    std::optional<Duration> sync_limit{};
    std::optional<CompactionPlan> compaction{};
    std::vector<KeptType> kept{};
};

struct GroupMember {
    TypeId type;
    std::string value;
};

template <class T>
void add_to_group(std::vector<GroupMember>& group, const T& entry) {
    group.push_back({type_id<T>, encode(entry)});
}

template <class T>
void add_to_group(std::vector<GroupMember>& group, const std::vector<T>& entries) {
    for (const T& entry : entries) {
        detail::add_to_group(group, entry);
    }
}

using Recoverer = std::function<void(const Work& work, const Entry& command)>;

Result<void, BootError> install_journal(Services& services, const JournalPlan& plan);
void install_recoverer(Services& services, TypeId command, Recoverer recoverer);

// Library code that does not know the application's type passes `void`.
template <class App>
constexpr TypeId application_id() {
    if constexpr (std::is_void_v<App>) {
        return {};
    } else {
        return {&type_tag<App>, type_name<App>()};
    }
}

std::shared_ptr<Log> log_of(const Scope& scope, TypeId application);
std::shared_ptr<Log> log_of(const Services& services, TypeId application);
// Null if this boot has none.
std::shared_ptr<Log> declared_log(const Services& services);
const void* state_in(const Log& log);
Result<Position> record_in(Log& log, TypeId type, std::string_view bytes, std::optional<Position> cause);
Result<Position> record_group_in(Log& log, std::span<const GroupMember> group, std::optional<Position> cause);
Result<std::optional<Position>> undo_in(Log& log, const Focus& focus, std::optional<Position> cause);
Result<std::optional<Position>> redo_in(Log& log, const Focus& focus, std::optional<Position> cause);
Result<void> flush_in(Log& log, Scope& scope, Site site);

template <class J>
Submission<J> with_cause(Submission<J> submission, Position cause) {
    return std::move(submission).caused_by(cause);
}

template <class J>
Submission<J> with_cause(J plain, Position cause) {
    return job(std::move(plain)).caused_by(cause);
}

template <class C, class Make>
struct UnansweredDeclaration {
    Make make;

    Result<void, BootError> install(Services& services, auto& /*resources*/) const {
        install_recoverer(services, type_id<C>, [maker = make](const Work& work, const Entry& command) {
            work.submit(with_cause(maker(*command.as<C>()), command.position));
        });
        return {};
    }
};

}  // namespace detail

/// Reads the recorded entries, durable or not. No call waits. Use it on the runtime's thread. It belongs to one boot,
/// and once that has ended it shows the journal as that boot last saw it.
class JournalReader {
public:
    explicit JournalReader(std::shared_ptr<detail::Log> log) : log_(std::move(log)) {}

    /// The latest recorded entry, or `Position{0}`.
    [[nodiscard]] Position last() const;
    /// The latest durable entry, or `Position{0}`.
    [[nodiscard]] Position durable() const;

    /// Entries up to here may have been dropped by compaction, and no later one has. Without it, `Position{0}`.
    [[nodiscard]] Position compacted() const;

    /// Nothing if there is no such entry, or it has been dropped.
    [[nodiscard]] std::optional<Entry> at(Position position) const;

    /// Every T, oldest first. With compaction, it throws `Misuse` unless T is among the types that are kept.
    template <class T>
    [[nodiscard]] std::vector<Recorded<T>> all() const {
        return typed<T>(entries_of(detail::type_id<T>));
    }

    /// The entry at the root of this entry's chain of causes, and every entry that the root led to, oldest first. Empty
    /// if there is no entry at `member`, or compaction has dropped any of them.
    [[nodiscard]] std::vector<Entry> family(Position member) const;

    /// The commands that have no recorded outcome, oldest first. After a boot, each may or may not have reached its
    /// device: ask the device, then resume or give up, and record an outcome that the command causes.
    [[nodiscard]] std::vector<Entry> unanswered() const;

    template <detail::Command C>
    [[nodiscard]] std::vector<Recorded<C>> unanswered() const {
        return typed<C>(unanswered());
    }

    [[nodiscard]] Recovery recovery() const;

    /// Why the journal has failed, if it has. A write or a sync that fails is never tried again: from then on the
    /// journal answers `Unavailable`, and the state is ahead of what is durable until the next boot rebuilds it.
    [[nodiscard]] std::optional<StorageError> failure() const;

protected:
    [[nodiscard]] detail::Log& log() const { return *log_; }

private:
    [[nodiscard]] std::vector<Entry> entries_of(detail::TypeId type) const;

    template <class T>
    static std::vector<Recorded<T>> typed(const std::vector<Entry>& entries) {
        std::vector<Recorded<T>> found;
        for (const Entry& entry : entries) {
            if (std::optional<T> value = entry.as<T>()) {
                found.push_back({entry.position, entry.cause, std::move(*value)});
            }
        }
        return found;
    }

    std::shared_ptr<detail::Log> log_;
};

/// What `runtime.journal<App>()` gives, outside jobs.
template <class App>
class JournalView : public JournalReader {
public:
    explicit JournalView(const Scope& scope) : JournalReader(detail::log_of(scope, detail::application_id<App>())) {}
    explicit JournalView(const detail::Services& services)
        : JournalReader(detail::log_of(services, detail::application_id<App>())) {}

    /// What the recorded transactions have built. It may change at every wait.
    [[nodiscard]] const detail::StateOf<App>& state() const {
        return *static_cast<const detail::StateOf<App>*>(detail::state_in(log()));
    }
};

/// What `scope.journal<App>()` gives. Its entries carry that scope's cause, and it waits in that scope, so it must not
/// outlive it. Naming another application, or one that declared no journal, throws `Misuse`.
template <class App>
class Journal : public JournalView<App> {
public:
    explicit Journal(Scope& scope) : JournalView<App>(scope), scope_(&scope), cause_(scope.cause()) {}

    /// The same journal, for entries with another cause.
    [[nodiscard]] Journal caused_by(Position cause) const {
        Journal derived = *this;
        derived.cause_ = cause;
        return derived;
    }

    /// Records the entry, which becomes durable soon, and at the latest when the runtime stops. It never waits, so a
    /// marked attempt can still record what has already happened.
    ///
    /// Nothing is recorded if it gives `Unavailable` (see `failure`) or `Exhausted` (the entry is over 16 MiB). It
    /// throws `Misuse` for a type that was not declared, and for an outcome that has no command among its causes.
    template <class T>
    Result<Position> record(const T& entry) const {  // NOLINT(modernize-use-nodiscard): the next commit tells too
        return detail::record_in(this->log(), detail::type_id<T>, detail::encode(entry), cause_);
    }

    /// Waits until all that any job has recorded so far is durable. Jobs that wait together share one sync. After a
    /// refusal, those entries may or may not become durable.
    [[nodiscard]] Result<void> flush(Site site = Site::here()) const {
        return detail::flush_in(this->log(), *scope_, site);
    }

    /// `record`, then `flush`. If only the wait is refused, the entry stays recorded.
    template <class T>
    [[nodiscard]] Result<Position> commit(const T& entry, Site site = Site::here()) const {
        const Position position = SLUICE_TRY(record(entry));
        SLUICE_TRY(flush(site));
        return position;
    }

    /// Records entries that survive a power cut together or not at all, and gives the last position. Each argument is
    /// an entry, or a `std::vector` of them. `flush` to wait for them. `undo` takes them back one at a time.
    ///
    /// Whatever `record` would refuse, this refuses before it records any. If an `apply` throws after the first
    /// entry's, the state holds part of the group, so the journal fails, and the next boot finds none of it.
    template <class... Ts>
    Result<Position> record_group(const Ts&... entries) const {  // NOLINT(modernize-use-nodiscard)
        std::vector<detail::GroupMember> group;
        (detail::add_to_group(group, entries), ...);
        return detail::record_group_in(this->log(), group, cause_);
    }

    /// Commits the command, and only then submits the job that answers it, as a child that the command causes. That job
    /// records the outcome. If the wait is refused, nothing is submitted and the command stays unanswered.
    template <detail::Command C, class J>
    [[nodiscard]] Result<HandleOf<J>> issue(const C& command, J answer, Site site = Site::here()) const {
        const Position position = SLUICE_TRY(commit(command, site));
        return scope_->submit(detail::with_cause(std::move(answer), position));
    }

    /// Records the inverse of the latest transaction in focus that has one and is not undone, and gives the new entry's
    /// position, or nothing if there is none. Later transactions that it passes over must not depend on that one.
    Result<std::optional<Position>> undo(const Focus& focus = {}) const {  // NOLINT(modernize-use-nodiscard)
        return detail::undo_in(this->log(), focus, cause_);
    }

    /// Records again the transaction in focus that was undone last, unless a new one with an inverse has been recorded
    /// in focus since then.
    Result<std::optional<Position>> redo(const Focus& focus = {}) const {  // NOLINT(modernize-use-nodiscard)
        return detail::redo_in(this->log(), focus, cause_);
    }

private:
    Scope* scope_;
    std::optional<Position> cause_;
};

/// For `Builder::declare`. Make it with `journal`.
class [[nodiscard]] JournalDeclaration {
public:
    explicit JournalDeclaration(detail::JournalPlan plan) : plan_(std::move(plan)) {}

    /// Without this, the journal is kept in memory that belongs to the runtime: it lasts through that runtime's boots.
    JournalDeclaration stored_in(std::shared_ptr<Storage> storage) &&;
    /// The storage must outlive the runtime.
    JournalDeclaration stored_in(Storage& storage) &&;

    /// A write that takes longer than this fails the journal, so that a dead disk cannot hold up a stop for ever.
    /// Without this, one minute.
    JournalDeclaration sync_limit(Duration limit) &&;

    Result<void, BootError> install(detail::Services& services, auto& /*resources*/) const {
        return detail::install_journal(services, plan_);
    }

private:
    detail::JournalPlan plan_;
};

/// Declares the application's journal and the types in it; their inverse types are declared with them. Declarations add
/// up to one journal, which the boot replays before any job runs. The boot is refused, and the storage left as it is,
/// if the storage holds a type or a version that is not declared, or is damaged before its last entry.
template <class App, class... Types>
JournalDeclaration journal() {
    using State = detail::StateOf<App>;
    return JournalDeclaration{{.application = detail::application_id<App>(),
                               .make_state = detail::make_state<State>,
                               .types = {&detail::entry_type<Types, State>()...}}};
}

/// For `Builder::declare`. At each boot, it detaches the job `make(command)` for every unanswered C, oldest first, with
/// that command as its cause.
template <detail::Command C, std::invocable<C> Make>
[[nodiscard]] detail::UnansweredDeclaration<C, Make> on_unanswered(Make make) {
    return {std::move(make)};
}

}  // namespace sluice
