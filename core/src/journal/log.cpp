// Recording entries, and finding them again.
#include "log.hpp"

#include <algorithm>

namespace sluice::detail {

Log::Declared* Log::find(const void* tag) {
    const auto found = std::ranges::find(declared_, tag, [](const Declared& known) { return known.type->id.tag; });
    return found != declared_.end() ? &*found : nullptr;
}

std::string_view Log::keep(std::string_view bytes) {
    auto* const kept = static_cast<char*>(bytes_->allocate(bytes.size(), 1));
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
                 "journal.caused_by(command)" +
                 (horizon_ > Position{} ? "; compaction drops a command that has been answered" : ""));
}

std::pair<Log::Declared*, EntryBody> Log::prepare(TypeId id, std::string_view value, std::optional<Position> cause) {
    Declared* const declared = find(id.tag);
    if (declared == nullptr) {
        throw Misuse(std::string{id.name} + " was recorded but not declared: add it to sluice::journal<App, ...>()");
    }
    EntryBody body{.cause = cause, .value = value};
    if (declared->type->outcome_of.tag != nullptr && commits.accepting()) {
        body.role = Entry::Role::Outcome;
        body.subject = command_behind(*declared->type, cause);
    }
    return {declared, body};
}

Result<Position> Log::record(TypeId id, std::string_view value, std::optional<Position> cause) {
    const auto [declared, body] = prepare(id, value, cause);
    return add(*declared, body);
}

// Nothing here waits, so no batch and no snapshot can end inside the group.
Result<Position> Log::record_group(std::span<const GroupMember> group, std::optional<Position> cause) {
    std::vector<std::pair<Declared*, EntryBody>> prepared;
    for (const GroupMember& member : group) {
        prepared.push_back(prepare(member.type, member.value, cause));
        prepared.back().second.group_goes_on = prepared.size() < group.size();
    }
    if (!commits.accepting()) {
        return std::unexpected(Refusal::Unavailable);
    }
    if (std::ranges::any_of(group, [](const GroupMember& member) { return member.value.size() > largest_entry; })) {
        return std::unexpected(Refusal::Exhausted);
    }
    const Position before = last();
    try {
        for (const auto& [declared, body] : prepared) {
            SLUICE_TRY(add(*declared, body));
        }
    } catch (...) {
        if (last() != before) {
            commits.abandon("an entry threw when its group was partly applied");
        }
        throw;
    }
    return last();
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
    give_number(declared, body, shape);
    commits.add(last(), body);
    return last();
}

// At a type's first use the body also gets its definition, which refers to `shape`.
void Log::give_number(Declared& declared, EntryBody& body, std::string& shape) {
    if (!declared.number) {
        const EntryType& type = *declared.type;
        declared.number = numbered_.size();
        numbered_.push_back(&type);
        shape = type.shape();
        body.definition = {.name = type.id.name, .version = type.version, .shape = shape};
    }
    body.type = *declared.number;
}

Log::Line& Log::index(Position position, const EntryType& type, const EntryBody& body) {
    const Position cause = body.cause.value_or(Position{});
    Line added{&type, body.value, cause, body.subject, position, position, body.cause.has_value(), body.role, false};
    if (has(cause)) {
        added.founder = line(cause).founder;
        added.family_cut = line(cause).family_cut;
        Line& founder =
            added.founder > horizon_ ? lines_[added.founder.value - horizon_.value - 1] : older_.at(added.founder);
        added.kin = std::exchange(founder.kin, position);
    } else {
        added.family_cut = cause > Position{} && cause <= horizon_;
    }
    return position > horizon_ ? lines_.emplace_back(added) : older_.emplace(position, added).first->second;
}

bool Log::enter(const EntryType& type, const EntryBody& body) {
    if (!type.play(body.value, state_.get(), inverse_)) {
        return false;
    }
    const Position position{last().value + 1};
    const Line& added = index(position, type, body);
    if (body.role == Entry::Role::Outcome) {
        unanswered_.erase(body.subject);
    }
    if (type.is_command) {
        unanswered_.insert(unanswered_.end(), position);
    }
    follow_history(added);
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

std::vector<Entry> Log::all(TypeId type) const {
    if (compaction_ && std::ranges::none_of(kept_, [&](const KeptType& kept) { return kept.id.tag == type.tag; })) {
        throw Misuse("all<" + std::string{type.name} +
                     ">() would miss what compaction drops: build what you need into the state, or add that type to "
                     "sluice::compaction<App>().keeping<...>()");
    }
    std::vector<Entry> entries;
    for_each_line([&](Position position, const Line& each) {
        if (each.type->id.tag == type.tag) {
            entries.push_back(entry(position));
        }
    });
    return entries;
}

std::vector<Position> Log::members_of(Position founder) const {
    std::vector<Position> members{line(founder).kin};
    while (members.back() != founder) {
        members.push_back(line(members.back()).kin);
    }
    std::ranges::reverse(members);
    return members;
}

std::vector<Entry> Log::family(Position member) const {
    std::vector<Entry> entries;
    if (has(member) && !line(member).family_cut) {
        for (const Position at : members_of(line(member).founder)) {
            entries.push_back(entry(at));
        }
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
