#include "snapshot_format.hpp"

#include <algorithm>
#include <utility>

namespace sluice::detail {
namespace {

constexpr std::uint64_t family_cut_flag = 1;
constexpr std::uint64_t unanswered_flag = 2;
constexpr std::uint64_t highest_position = std::uint64_t{1} << 62U;  // so that counting on cannot wrap

bool positions_agree(const SnapshotBody& snapshot) {
    const auto rise_after = [&](Position floor, const auto& list) {
        return std::ranges::all_of(list, [&](const auto& each) {
            return std::exchange(floor, each.at) < each.at && each.at <= snapshot.last;
        });
    };
    const auto original_is_kept = [&](const auto& each) {
        return std::ranges::binary_search(snapshot.entries, each.original, {}, &SnapshotBody::Kept::at);
    };
    const auto recent =
        std::ranges::count_if(snapshot.entries, [&](const auto& each) { return each.at > snapshot.horizon; });
    return snapshot.horizon <= snapshot.last && std::cmp_equal(recent, snapshot.last.value - snapshot.horizon.value) &&
           rise_after({}, snapshot.entries) && rise_after(snapshot.horizon, snapshot.done) &&
           rise_after(snapshot.horizon, snapshot.undone) && std::ranges::all_of(snapshot.done, original_is_kept) &&
           std::ranges::all_of(snapshot.undone, original_is_kept);
}

}  // namespace

std::string snapshot_bytes(const SnapshotBody& snapshot) {
    std::string out;
    put_number(out, snapshot.last.value);
    put_number(out, snapshot.horizon.value);
    put_number(out, snapshot.version);
    put_text(out, snapshot.shape);
    put_text(out, snapshot.state);
    put_number(out, snapshot.thinned.size());
    for (const TypeDefinition& type : snapshot.thinned) {
        put_text(out, type.name);
        put_number(out, type.version);
    }
    put_number(out, snapshot.entries.size());
    for (const SnapshotBody::Kept& kept : snapshot.entries) {
        put_number(out, kept.at.value);
        put_number(out, (kept.family_cut ? family_cut_flag : 0) | (kept.unanswered ? unanswered_flag : 0));
        put_text(out, kept.body);
    }
    put_number(out, snapshot.done.size());
    for (const SnapshotBody::Undoable& done : snapshot.done) {
        put_number(out, done.at.value);
        put_number(out, done.original.value);
        put_text(out, done.inverse);
    }
    put_number(out, snapshot.undone.size());
    for (const SnapshotBody::Redoable& undone : snapshot.undone) {
        put_number(out, undone.at.value);
        put_number(out, undone.subject.value);
        put_number(out, undone.original.value);
    }
    return out;
}

std::optional<SnapshotBody> parse_snapshot(std::string_view bytes) {
    ByteReader in{bytes};
    const auto position = [&] { return Position{in.number(highest_position)}; };
    const auto for_each_item = [&](const auto& read) {
        for (std::uint64_t left = in.count(); left > 0 && !in.failed(); --left) {
            read();
        }
    };
    SnapshotBody snapshot{
        .last = position(), .horizon = position(), .version = in.number(), .shape = in.text(), .state = in.text()};
    for_each_item([&] { snapshot.thinned.push_back({.name = in.text(), .version = in.number()}); });
    for_each_item([&] {
        const Position at = position();
        const std::uint64_t flags = in.number(family_cut_flag | unanswered_flag);
        snapshot.entries.push_back({at, (flags & family_cut_flag) != 0, (flags & unanswered_flag) != 0, in.text()});
    });
    for_each_item([&] { snapshot.done.push_back({position(), position(), in.text()}); });
    for_each_item([&] { snapshot.undone.push_back({position(), Position{in.number()}, position()}); });
    if (in.failed() || !in.rest().empty() || !positions_agree(snapshot)) {
        return std::nullopt;
    }
    return snapshot;
}

}  // namespace sluice::detail
