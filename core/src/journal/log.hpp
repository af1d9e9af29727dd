// One boot's journal: its types, its state, and an index of every entry.
//
// Its members are defined by subject, in the files that the headings name.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/journal.hpp>

#include "group_commit.hpp"

namespace sluice::detail {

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
    };

    explicit Log(Services& services) : commits(services), services_(services) {}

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

    // log.cpp

    Result<Position> record(TypeId id, std::string_view value, std::optional<Position> cause);

    [[nodiscard]] Position last() const { return {lines_.size()}; }
    [[nodiscard]] bool has(Position position) const { return position.value > 0 && position <= last(); }
    [[nodiscard]] const Line& line(Position position) const { return lines_[position.value - 1]; }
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
        std::string_view inverse;
    };
    struct Undone {
        Position at;  // of the undo
        Position subject;
        Position original;
    };

    // replay.cpp
    Result<void, BootError> declare(const EntryType& type);
    Result<void, std::string> load();
    Result<std::size_t, std::string> replay(std::string_view journal);
    Result<void, std::string> replay_entry(std::string_view bytes);
    Result<void, std::string> adopt(const TypeDefinition& definition);

    // log.cpp
    Declared* find(const void* tag);
    [[nodiscard]] Position command_behind(const EntryType& outcome, std::optional<Position> cause) const;
    Result<Position> add(Declared& declared, EntryBody body);
    bool enter(const EntryType& type, const EntryBody& body);
    std::string_view keep(std::string_view bytes);

    // undo.cpp
    void follow_history(const Line& latest);

    Services& services_;
    std::vector<Declared> declared_;
    std::vector<const EntryType*> numbered_;
    std::vector<std::pair<TypeId, Recoverer>> recoverers_;
    std::shared_ptr<Storage> storage_;
    std::optional<Duration> sync_limit_;
    bool opened_ = false;
    Recovery recovery_;

    std::shared_ptr<void> state_;
    std::pmr::monotonic_buffer_resource bytes_{std::pmr::new_delete_resource()};
    std::deque<Line> lines_;
    std::set<Position> unanswered_;
    std::string inverse_;  // of the entry that was played last
    std::vector<Done> done_;
    std::vector<Undone> undone_;
};

}  // namespace sluice::detail
