// Choosing what outlives a compaction, and putting that in a snapshot.
#include <algorithm>
#include <iterator>
#include <utility>

#include "kernel/services.hpp"
#include "log.hpp"

namespace sluice::detail {
namespace {

// How much an unanswered command holds beyond what it led to.
constexpr std::size_t most_relatives_held = 100;

}  // namespace

// An outcome finds its command through any of the entries that the command led to, so those stay. The rest of a family
// cannot always stay, since one of its many commands may be unanswered at every compaction.
void Log::hold_for_unanswered(Position founder, std::set<Position>& staying) const {
    const std::vector<Position> members = members_of(founder);
    if (members.size() <= most_relatives_held && !line(founder).family_cut) {
        return staying.insert(members.begin(), members.end());
    }
    std::set<Position> led_to;
    for (const Position member : members) {
        if (unanswered_.contains(member) || led_to.contains(line(member).cause)) {
            led_to.insert(member);
        }
        Position cause = member;
        for (std::size_t left = unanswered_.contains(member) ? most_relatives_held : 0; left > 0 && cause != founder;
             --left) {
            cause = line(cause).cause;
            staying.insert(cause);
        }
    }
    staying.merge(led_to);
}

std::set<Position> Log::survivors(Position horizon) const {
    std::set<Position> staying;
    for (Position at = last(); at > horizon; --at.value) {
        staying.insert(at);
    }
    std::set<Position> open_families;
    for (const Position command : unanswered_) {
        open_families.insert(line(command).founder);
    }
    for (const Position founder : open_families) {
        hold_for_unanswered(founder, staying);
    }
    const auto keep_originals = [&](const auto& history) {
        for (const auto& each : history) {
            if (each.at > horizon) {
                staying.insert(each.original);
            }
        }
    };
    keep_originals(done_);
    keep_originals(undone_);
    for (const KeptType& kept : kept_) {
        const std::vector<Entry> entries = all(kept.id);
        for (const Entry& entry : kept.choose != nullptr ? kept.choose(entries) : entries) {
            staying.insert(entry.position);
        }
    }
    return staying;
}

std::string Log::take_snapshot(const CompactionPlan& plan) {
    const Position horizon = std::max(horizon_, Position{last().value - std::min(last().value, plan.keep)});
    const std::set<Position> staying = survivors(horizon);

    std::set<Position> whole_families;
    for (const Position at : staying) {
        whole_families.insert(line(at).founder);
    }
    std::set<const EntryType*> losers;
    for_each_line([&](Position at, const Line& each) {
        if (!staying.contains(at)) {
            whole_families.erase(each.founder);
            losers.insert(each.type);
        }
    });
    for (const EntryType* type : losers) {
        thinned_.emplace(type->id.name, type->version);
    }

    const EntryType& state_type = *plan.states.front();
    const std::string shape = state_type.shape();
    const std::string state = plan.save(state_.get());
    SnapshotBody snapshot{
        .last = last(), .horizon = horizon, .version = state_type.version, .shape = shape, .state = state};
    for (const auto& [name, version] : thinned_) {
        snapshot.thinned.push_back({.name = name, .version = version});
    }

    // Types are numbered afresh, so one whose entries have all gone need not be declared any more.
    forget_numbers();
    std::deque<std::string> bodies;
    const auto stored = [&](const EntryType& type, EntryBody body) -> std::string_view {
        std::string its_shape;
        give_number(*find(type.id.tag), body, its_shape);
        put_entry_body(bodies.emplace_back(), body);
        return bodies.back();
    };
    for (const Position at : staying) {
        const Line& each = line(at);
        const EntryBody body{.cause = each.has_cause ? std::optional{each.cause} : std::nullopt,
                             .role = each.role,
                             .subject = each.subject,
                             .value = each.value};
        snapshot.entries.push_back({.at = at,
                                    .family_cut = each.family_cut || !whole_families.contains(each.founder),
                                    .unanswered = unanswered_.contains(at),
                                    .body = stored(*each.type, body)});
    }
    for (const Done& done : done_) {
        if (done.at > horizon) {
            snapshot.done.push_back({done.at, done.original, stored(*done.inverse_type, {.value = done.inverse})});
        }
    }
    std::ranges::copy_if(undone_, std::back_inserter(snapshot.undone),
                         [&](const Undone& undone) { return undone.at > horizon; });
    return snapshot_bytes(snapshot);
}

// The index is rebuilt from the snapshot's own bytes, so this boot goes on with exactly what the next would find.
std::optional<Stored<std::string>> Log::compact_if_due() {
    if (!compaction_ || last().value - snapshot_.at.value < compaction_->every) {
        return std::nullopt;
    }
    const std::string body = take_snapshot(*compaction_);
    if (body.size() > largest_snapshot) {
        return std::unexpected(StorageError{StorageError::Kind::Full, "its snapshot is over 4 GiB"});
    }
    const auto old_bytes = std::exchange(bytes_, make_arena());
    if (const auto adopted = adopt_snapshot(keep(body)); !adopted) {
        return std::unexpected(StorageError{StorageError::Kind::Failed, "its snapshot " + adopted.error()});
    }
    const std::string text = "compacting " + std::string{storage_->name()} + " at position " +
                             std::to_string(last().value) + " to " + std::to_string(body.size()) + " bytes";
    services_.announce(EventKind::Note, {"journal", text});
    return compacted_journal(body);
}

}  // namespace sluice::detail
