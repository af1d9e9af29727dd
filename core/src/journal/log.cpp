// Recording entries, and finding them again.
#include "log.hpp"

#include <algorithm>

namespace sluice::detail {

Log::Declared* Log::find(const void* tag) {
    const auto found = std::ranges::find(declared_, tag, [](const Declared& known) { return known.type->id.tag; });
    return found != declared_.end() ? &*found : nullptr;
}

std::string_view Log::keep(std::string_view bytes) {
    auto* const kept = static_cast<char*>(bytes_.allocate(bytes.size(), 1));
    return {kept, bytes.copy(kept, bytes.size())};
}

Position Log::command_behind(const EntryType& outcome, std::optional<Position> cause) const {
    // A cause can be any number. Only one that lies before its effect is followed, so the walk ends.
    for (Position at = cause.value_or(Position{}); has(at); at = line(at).cause < at ? line(at).cause : Position{}) {
        if (line(at).type->id.tag == outcome.outcome_of.tag) {
            return at;
        }
    }
    throw Misuse(std::string{outcome.id.name} + " is the outcome of a " + std::string{outcome.outcome_of.name} +
                 ", but has none among its causes: record it in a job that the command caused, or through "
                 "journal.caused_by(command)");
}

Result<Position> Log::record(TypeId id, std::string_view value, std::optional<Position> cause) {
    Declared* const declared = find(id.tag);
    if (declared == nullptr) {
        throw Misuse(std::string{id.name} + " was recorded but not declared: add it to sluice::journal<App, ...>()");
    }
    EntryBody body{.cause = cause, .value = value};
    if (declared->type->outcome_of.tag != nullptr && commits.accepting()) {
        body.role = Entry::Role::Outcome;
        body.subject = command_behind(*declared->type, cause);
    }
    return add(*declared, body);
}

// The state is built from the bytes here too, so that the live run and a replay apply exactly the same data.
Result<Position> Log::add(Declared& declared, EntryBody body) {
    if (!commits.accepting()) {
        return std::unexpected(Refusal::Unavailable);
    }
    if (body.value.size() > largest_entry) {
        return std::unexpected(Refusal::Exhausted);
    }
    const EntryType& type = *declared.type;
    body.value = keep(body.value);
    if (!enter(type, body)) {
        throw Misuse(std::string{type.id.name} +
                     " cannot be read back: its `fields` must give the same list each time");
    }
    std::string shape;
    if (!declared.number) {
        declared.number = numbered_.size();
        numbered_.push_back(&type);
        shape = type.shape();
        body.definition = {.name = type.id.name, .version = type.version, .shape = shape};
    }
    body.type = *declared.number;
    commits.add(last(), body);
    return last();
}

bool Log::enter(const EntryType& type, const EntryBody& body) {
    if (!type.play(body.value, state_.get(), inverse_)) {
        return false;
    }
    const Position position{lines_.size() + 1};
    const Position cause = body.cause.value_or(Position{});
    const Position founder = has(cause) ? line(cause).founder : position;
    const Position kin = has(cause) ? std::exchange(lines_[founder.value - 1].kin, position) : position;
    lines_.push_back({&type, body.value, cause, body.subject, founder, kin, body.cause.has_value(), body.role});
    if (body.role == Entry::Role::Outcome) {
        unanswered_.erase(body.subject);
    }
    if (type.is_command) {
        unanswered_.insert(unanswered_.end(), position);
    }
    follow_history(lines_.back());
    return true;
}

Entry Log::entry(Position position) const {
    const Line& found = line(position);
    Entry copy{*found.type, found.value};
    copy.position = position;
    copy.cause = found.has_cause ? std::optional{found.cause} : std::nullopt;
    copy.role = found.role;
    copy.subject = found.subject;
    return copy;
}

std::vector<Entry> Log::family(Position member) const {
    std::vector<Entry> entries;
    if (has(member)) {
        const Position founder = line(member).founder;
        Position at = founder;
        do {
            at = line(at).kin;
            entries.push_back(entry(at));
        } while (at != founder);
        std::ranges::reverse(entries);
    }
    return entries;
}

std::vector<Entry> Log::unanswered() const {
    std::vector<Entry> entries;
    entries.reserve(unanswered_.size());
    for (const Position position : unanswered_) {
        entries.push_back(entry(position));
    }
    return entries;
}

}  // namespace sluice::detail
