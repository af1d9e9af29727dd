// Rebuilding the index and the state from a snapshot.
#include "kernel/services.hpp"
#include "log.hpp"

namespace sluice::detail {

void Log::forget_numbers() {
    numbered_.clear();
    for (Declared& declared : declared_) {
        declared.number.reset();
    }
}

// All but the state. The bytes must last as long as the index does.
Result<void, std::string> Log::adopt_snapshot(std::string_view bytes) {
    forget_numbers();
    older_.clear();
    unanswered_.clear();
    lines_ = std::deque<Line>{};  // unlike `clear`, this gives the memory back
    done_ = std::vector<Done>{};
    undone_ = std::vector<Undone>{};

    const std::optional<SnapshotBody> snapshot = parse_snapshot(bytes);
    if (!snapshot) {
        return std::unexpected("is malformed");
    }
    horizon_ = snapshot->horizon;
    snapshot_ = {.at = snapshot->last, .type = SLUICE_TRY(state_type_of(*snapshot)), .value = snapshot->state};
    for (const TypeDefinition& type : snapshot->thinned) {
        thinned_.emplace(type.name, type.version);
    }
    const auto read = [this](std::string_view stored) -> Result<EntryBody, std::string> {
        const std::optional<EntryBody> body = parse_entry_body(stored, numbered_.size());
        if (const auto adopted = body && body->definition ? adopt(*body->definition) : Result<void, std::string>{};
            !adopted) {
            return std::unexpected("holds an entry that " + adopted.error());
        }
        if (!body || !numbered_[body->type]->fits(body->value)) {
            return std::unexpected("holds an entry that is malformed");
        }
        return *body;
    };
    for (const SnapshotBody::Kept& kept : snapshot->entries) {
        const EntryBody body = SLUICE_TRY(read(kept.body));
        index(kept.at, *numbered_[body.type], body).family_cut = kept.family_cut;
        if (kept.unanswered && numbered_[body.type]->is_command) {
            unanswered_.insert(kept.at);
        }
    }
    for (const SnapshotBody::Undoable& done : snapshot->done) {
        const EntryBody body = SLUICE_TRY(read(done.inverse));
        done_.push_back({done.at, done.original, numbered_[body.type], body.value});
    }
    undone_ = snapshot->undone;
    return {};
}

Result<const EntryType*, std::string> Log::state_type_of(const SnapshotBody& snapshot) const {
    if (!compaction_) {
        return std::unexpected("can be read only with sluice::compaction<App>() declared");
    }
    const std::string held = "holds version " + std::to_string(snapshot.version) + " of the state";
    for (const EntryType* type : compaction_->states) {
        if (type->version != snapshot.version) {
            continue;
        }
        if (const std::string shape = type->shape(); shape != snapshot.shape) {
            return std::unexpected(held + " with the members " + quoted_from_journal(snapshot.shape) +
                                   ", but that now has '" + shape +
                                   "': give the new one a higher version, and add the old one to "
                                   "sluice::compaction<App, ...>()");
        }
        return type;
    }
    return std::unexpected(held + ", which is not declared: add it to sluice::compaction<App, ...>()");
}

Result<void, std::string> Log::restore(std::string_view bytes) {
    SLUICE_TRY(adopt_snapshot(bytes));
    for (const KeptType& kept : kept_) {
        const EntryType& type = *find(kept.id.tag)->type;
        if (kept.choose == nullptr && thinned_.contains({std::string{type.id.name}, type.version})) {
            return std::unexpected("has dropped entries of " + quoted_from_journal(type.id.name) +
                                   ", so `keeping` cannot give them all: keep a new version of that type");
        }
    }
    try {
        if (!snapshot_.type->play(snapshot_.value, state_.get(), inverse_)) {
            return std::unexpected("holds a state that does not fit its type");
        }
    } catch (...) {
        return std::unexpected("threw when it was applied: " + current_exception_text());
    }
    return {};
}

}  // namespace sluice::detail
