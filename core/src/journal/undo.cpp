// Undo and redo. Both only add entries, so a replay rebuilds what can be undone and redone.
#include <algorithm>
#include <ranges>

#include "log.hpp"

namespace sluice::detail {

void Log::follow_history(const Line& latest) {
    if (latest.role == Entry::Role::Undo) {
        // It is missing if its type has lost its inverse since then.
        const auto done = std::ranges::lower_bound(done_, latest.subject, {}, &Done::at);
        if (done != done_.end() && done->at == latest.subject) {
            undone_.push_back({.at = last(), .subject = done->at, .original = done->original});
            done_.erase(done);
        }
        return;
    }
    Position original = last();
    if (latest.role == Entry::Role::Redo) {
        const auto undone = std::ranges::find(undone_.rbegin(), undone_.rend(), latest.subject, &Undone::subject);
        if (undone != undone_.rend()) {
            original = undone->original;
            undone_.erase(std::next(undone).base());
        }
    }
    if (latest.type->inverse != nullptr) {
        done_.push_back(
            {.at = last(), .original = original, .inverse_type = &latest.type->inverse(), .inverse = keep(inverse_)});
    }
}

Result<std::optional<Position>> Log::undo(const Focus& focus, std::optional<Position> cause) {
    const auto done = std::ranges::find_if(done_.rbegin(), done_.rend(),
                                           [&](const Done& each) { return focus.accepts(entry(each.original)); });
    if (done == done_.rend()) {
        return std::nullopt;
    }
    return SLUICE_TRY(add(*find(done->inverse_type->id.tag),
                          {.cause = cause, .role = Entry::Role::Undo, .subject = done->at, .value = done->inverse}));
}

Result<std::optional<Position>> Log::redo(const Focus& focus, std::optional<Position> cause) {
    const auto undone = std::ranges::find_if(undone_.rbegin(), undone_.rend(),
                                             [&](const Undone& each) { return focus.accepts(entry(each.original)); });
    if (undone == undone_.rend()) {
        return std::nullopt;
    }
    for (Position at = last(); at > undone->at; --at.value) {
        const Line& later = line(at);
        const bool is_new = later.role != Entry::Role::Undo && later.role != Entry::Role::Redo;
        if (is_new && later.type->inverse != nullptr && focus.accepts(entry(at))) {
            return std::nullopt;
        }
    }
    const Line& original = line(undone->original);
    return SLUICE_TRY(
        add(*find(original.type->id.tag),
            {.cause = cause, .role = Entry::Role::Redo, .subject = undone->subject, .value = original.value}));
}

}  // namespace sluice::detail
