// One boot's journal: its types, its state, and an index of every entry that it still has.
//
// Its members are defined by subject, in the files that the headings name.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/journal.hpp>

#include "group_commit.hpp"
#include "snapshot_format.hpp"

namespace sluice::detail {

// For text that comes from a file, and goes to a terminal.
std::string quoted_from_journal(std::string_view text);

class Log {
public:
    struct Line {
        const EntryType* type;
        std::string_view value;
        Position cause;
        Position subject;
        Position founder;  // the root of its chain of causes
        Position kin;      // the previous entry with the same founder; for the founder, the latest
        bool has_cause;
        Entry::Role role;
        bool family_cut;  // compaction has dropped one of its family
    };

    // The state as of the latest compaction. With none, it has no type.
    struct SavedState {
        Position at;
        const EntryType* type = nullptr;
        std::string_view value;
    };

    explicit Log(Services& services) : commits(services, [this] { return compact_if_due(); }), services_(services) {}

    // replay.cpp

    Result<void, BootError> declare(const JournalPlan& plan);
    void declare(TypeId command, Recoverer recoverer) { recoverers_.emplace_back(command, std::move(recoverer)); }
    // Once everything is declared.
    Result<void, BootError> open();
    // Once the kernel takes work.
    void recover();
    void close();

    [[nodiscard]] Recovery recovery() const { return recovery_; }
    [[nodiscard]] const void* state() const { return state_.get(); }
    [[nodiscard]] const SavedState& snapshot() const { return snapshot_; }

    // log.cpp

    Result<Position> record(TypeId id, std::string_view value, std::optional<Position> cause);
    Result<Position> record_group(std::span<const GroupMember> group, std::optional<Position> cause);

    [[nodiscard]] Position horizon() const { return horizon_; }
    [[nodiscard]] Position last() const { return {horizon_.value + lines_.size()}; }
    [[nodiscard]] bool has(Position position) const {
        return position > horizon_ ? position <= last() : older_.contains(position);
    }
    [[nodiscard]] const Line& line(Position position) const {
        return position > horizon_ ? lines_[position.value - horizon_.value - 1] : older_.at(position);
    }
    [[nodiscard]] std::vector<Entry> all(TypeId type) const;
    [[nodiscard]] Entry entry(Position position) const;
    [[nodiscard]] std::vector<Entry> family(Position member) const;
    [[nodiscard]] std::vector<Entry> unanswered() const;

    // undo.cpp

    Result<std::optional<Position>> undo(const Focus& focus, std::optional<Position> cause);
    Result<std::optional<Position>> redo(const Focus& focus, std::optional<Position> cause);

    GroupCommit commits;

private:
    struct Declared {
        const EntryType* type;
        std::optional<std::uint64_t> number{};  // in the storage, once it has been used
    };

    // A transaction that can be undone, or redone. Both lists are in the order of `at`.
    struct Done {
        Position at;
        Position original;  // differs from `at` once it has been redone
        const EntryType* inverse_type;
        std::string_view inverse;
    };
    using Undone = SnapshotBody::Redoable;

    using Arena = std::pmr::monotonic_buffer_resource;
    static std::unique_ptr<Arena> make_arena() { return std::make_unique<Arena>(std::pmr::new_delete_resource()); }

    // Oldest first.
    void for_each_line(const auto& visit) const {
        for (const auto& [position, each] : older_) {
            visit(position, each);
        }
        Position position = horizon_;
        for (const Line& each : lines_) {
            visit(Position{++position.value}, each);
        }
    }

    // replay.cpp
    Result<void, BootError> declare(const EntryType& type);
    Result<void, BootError> declare(const CompactionPlan& plan);
    Result<void, std::string> load();
    Result<std::size_t, std::string> replay(std::string_view journal);
    Result<void, std::string> replay_entry(const std::optional<EntryBody>& body);
    Result<void, std::string> adopt(const TypeDefinition& definition);

    // log.cpp
    Declared* find(const void* tag);
    [[nodiscard]] Position command_behind(const EntryType& outcome, std::optional<Position> cause) const;
    std::pair<Declared*, EntryBody> prepare(TypeId id, std::string_view value, std::optional<Position> cause);
    Result<Position> add(Declared& declared, EntryBody body);
    bool enter(const EntryType& type, const EntryBody& body);
    void give_number(Declared& declared, EntryBody& body, std::string& shape);
    Line& index(Position position, const EntryType& type, const EntryBody& body);
    std::string_view keep(std::string_view bytes);
    // Those that the journal still has, oldest first.
    [[nodiscard]] std::vector<Position> members_of(Position founder) const;

    // undo.cpp
    void follow_history(const Line& latest);

    // compaction.cpp
    std::optional<Stored<std::string>> compact_if_due();
    [[nodiscard]] std::set<Position> survivors(Position horizon) const;
    void hold_for_unanswered(Position founder, std::set<Position>& staying) const;
    std::string take_snapshot(const CompactionPlan& plan);

    // restore.cpp
    Result<void, std::string> restore(std::string_view bytes);
    Result<void, std::string> adopt_snapshot(std::string_view bytes);
    [[nodiscard]] Result<const EntryType*, std::string> state_type_of(const SnapshotBody& snapshot) const;
    void forget_numbers();

    Services& services_;
    std::vector<Declared> declared_;
    std::vector<const EntryType*> numbered_;
    std::vector<std::pair<TypeId, Recoverer>> recoverers_;
    std::shared_ptr<Storage> storage_;
    std::optional<Duration> sync_limit_;
    std::optional<CompactionPlan> compaction_;
    std::vector<KeptType> kept_;
    bool opened_ = false;
    Recovery recovery_;

    std::shared_ptr<void> state_;
    std::unique_ptr<Arena> bytes_ = make_arena();
    SavedState snapshot_;
    std::set<std::pair<std::string, std::uint64_t>>
        thinned_;  // the name and version of each type that has lost entries
    Position horizon_;
    std::map<Position, Line> older_;  // what is left of the entries up to the horizon
    std::deque<Line> lines_;          // every entry after it
    std::set<Position> unanswered_;
    std::string inverse_;  // of the entry that was played last
    std::vector<Done> done_;
    std::vector<Undone> undone_;
};

}  // namespace sluice::detail
