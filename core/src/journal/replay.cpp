// What the journal does during a boot: it declares its types, and rebuilds the state from the storage.
#include <algorithm>

#include "kernel/services.hpp"
#include "log.hpp"

namespace sluice::detail {
namespace {

constexpr Duration default_sync_limit = std::chrono::minutes{1};

std::string title_of_type(std::string_view name, std::uint64_t version) {
    return quoted_from_journal(name) + " version " + std::to_string(version);
}

template <class O>
Result<O, std::string> with_message(Stored<O> result) {
    if (!result) {
        return std::unexpected(std::move(result.error().message));
    }
    if constexpr (std::is_void_v<O>) {
        return {};
    } else {
        return *result;
    }
}

}  // namespace

std::string quoted_from_journal(std::string_view text) {
    std::string shown{text.substr(0, 200)};
    std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
    return "'" + shown + "'";
}

Result<void, BootError> Log::declare(const JournalPlan& plan) {
    if (plan.application.tag != nullptr && plan.application.tag != services_.recipe().application) {
        return refuse_boot("journal<" + std::string{plan.application.name} +
                           ">() names another application than its Builder<" +
                           std::string{services_.recipe().application_name} + ">");
    }
    if (plan.storage && storage_ && plan.storage != storage_) {
        return refuse_boot("the journal is stored in both '" + std::string{storage_->name()} + "' and '" +
                           std::string{plan.storage->name()} + "': give it one storage");
    }
    if (plan.sync_limit && *plan.sync_limit <= Duration{}) {
        return refuse_boot("the journal's sync_limit must be positive");
    }
    if (plan.application.tag != nullptr && !state_) {
        state_ = plan.make_state();
    }
    storage_ = plan.storage ? plan.storage : storage_;
    sync_limit_ = plan.sync_limit ? plan.sync_limit : sync_limit_;
    if (plan.compaction) {
        SLUICE_TRY(declare(*plan.compaction));
    }
    kept_.insert(kept_.end(), plan.kept.begin(), plan.kept.end());
    for (const EntryType* type : plan.types) {
        while (type != nullptr && find(type->id.tag) == nullptr) {
            SLUICE_TRY(declare(*type));
            type = type->inverse != nullptr ? &type->inverse() : nullptr;
        }
    }
    return {};
}

Result<void, BootError> Log::declare(const EntryType& type) {
    for (const Declared& earlier : declared_) {
        if (earlier.type->id.name == type.id.name && earlier.type->version == type.version) {
            return refuse_boot("two types in the journal are both " + title_of_type(type.id.name, type.version) +
                               ": give one another name or version");
        }
    }
    declared_.push_back({.type = &type});
    return {};
}

Result<void, BootError> Log::declare(const CompactionPlan& plan) {
    if (compaction_) {
        return refuse_boot("the journal's compaction is declared twice: declare it once");
    }
    if (plan.every == 0) {
        return refuse_boot("the `every` of the journal's compaction must be positive");
    }
    std::set<std::uint32_t> versions;
    for (const EntryType* state : plan.states) {
        if (!versions.insert(state->version).second) {
            return refuse_boot("two states in the journal's compaction are both version " +
                               std::to_string(state->version) + ": give the newer a higher one");
        }
    }
    compaction_ = plan;
    return {};
}

Result<void, BootError> Log::open() {
    for (const KeptType& kept : kept_) {
        if (find(kept.id.tag) == nullptr) {
            return refuse_boot("keeping<" + std::string{kept.id.name} +
                               "> names a type that no sluice::journal<App, ...>() declares");
        }
    }
    for (const auto& [command, recoverer] : recoverers_) {
        if (find(command.tag) == nullptr) {
            return refuse_boot("on_unanswered<" + std::string{command.name} +
                               "> names a command that no sluice::journal<App, ...>() declares");
        }
    }
    if (!storage_) {
        // A journal that names no storage has one in memory, which lasts as long as the runtime.
        struct DefaultStorage {
            std::shared_ptr<Storage> storage = std::make_shared<MemoryStorage>();
        };
        storage_ = services_.lasting_objects.one<DefaultStorage>().storage;
    }
    const std::string name{storage_->name()};
    if (compaction_ && !storage_->can_replace_all()) {
        return refuse_boot("the journal in '" + name + "' cannot be compacted: its Storage needs a replace_all");
    }
    if (const auto loaded = load(); !loaded) {
        return refuse_boot("the journal in '" + name + "' cannot be opened: " + loaded.error());
    }
    commits.begin(*storage_, last(), sync_limit_.value_or(default_sync_limit));
    if (recovery_.torn_bytes > 0) {
        const std::string text = "dropped a torn tail of " + std::to_string(recovery_.torn_bytes) +
                                 " bytes after position " + std::to_string(last().value) + " in " + name;
        services_.announce(EventKind::Note, {"journal", text});
    }
    return {};
}

Result<void, std::string> Log::load() {
    const std::uint64_t size = SLUICE_TRY(with_message(storage_->open()));
    opened_ = true;
    std::string start(std::min<std::uint64_t>(size, journal_header_size), '\0');
    SLUICE_TRY(with_message(storage_->read(0, start)));
    if (!SLUICE_TRY(check_journal_header(start, size))) {
        recovery_.torn_bytes = size;
        return with_message(storage_->rewrite_from(0, journal_header()));
    }

    const std::span journal{static_cast<char*>(bytes_->allocate(size, 1)), size};
    SLUICE_TRY(with_message(storage_->read(0, journal)));
    const std::size_t sound = SLUICE_TRY(replay({journal.data(), journal.size()}));
    recovery_ = {.entries = last().value - snapshot_.at.value, .torn_bytes = size - sound};
    // Also with no tail to drop: a process that was killed may have left entries that were never synced.
    return with_message(storage_->rewrite_from(sound, {}));
}

// Gives the size of the part that is sound.
Result<std::size_t, std::string> Log::replay(std::string_view journal) {
    EntryFrames frames{journal};
    if (journal.starts_with(journal_header(compacted_format))) {
        // A snapshot is durable before it is the journal, so an unsound one is never a torn tail.
        EntryFrames first{journal, Position{0}};
        const std::optional<std::string_view> snapshot = first.next();
        if (!snapshot) {
            return std::unexpected("its snapshot is damaged; nothing was changed");
        }
        if (const auto restored = restore(*snapshot); !restored) {
            return std::unexpected("its snapshot " + restored.error());
        }
        frames = EntryFrames{journal, Position{last().value + 1}, first.offset()};
    }
    const auto refuse = [this](std::size_t offset, const std::string& why) {
        return std::unexpected("the entry at position " + std::to_string(last().value + 1) + " (byte " +
                               std::to_string(offset) + ") " + why);
    };
    std::size_t offset = frames.offset();
    for (std::size_t group_end = 0; const auto bytes = frames.next(); offset = frames.offset()) {
        const std::optional<EntryBody> body = parse_entry_body(*bytes, numbered_.size());
        if (body && body->group_goes_on && offset >= group_end) {
            EntryFrames ahead = frames;
            if (!ahead.skip_group(*body, numbered_.size())) {
                if (ahead.damaged()) {
                    return refuse(offset, "begins a group that is damaged, and more follows it; nothing was changed");
                }
                return offset;
            }
            group_end = ahead.offset();
        }
        try {
            if (const auto replayed = replay_entry(body); !replayed) {
                return refuse(offset, replayed.error());
            }
        } catch (...) {
            return refuse(offset, "threw when it was applied: " + current_exception_text());
        }
    }
    if (frames.damaged()) {
        return refuse(frames.offset(), "is damaged, and more follows it; nothing was changed");
    }
    return frames.offset();
}

Result<void, std::string> Log::replay_entry(const std::optional<EntryBody>& body) {
    if (!body) {
        return std::unexpected("is malformed");
    }
    if (body->definition) {
        SLUICE_TRY(adopt(*body->definition));
    }
    const EntryType& type = *numbered_[body->type];
    if (!enter(type, *body)) {
        return std::unexpected("holds a value that does not fit " + title_of_type(type.id.name, type.version));
    }
    return {};
}

Result<void, std::string> Log::adopt(const TypeDefinition& definition) {
    const auto declared = std::ranges::find_if(declared_, [&](const Declared& each) {
        return each.type->id.name == definition.name && each.type->version == definition.version;
    });
    const std::string title = title_of_type(definition.name, definition.version);
    if (declared == declared_.end()) {
        return std::unexpected("is a " + title + ", which is not declared: add it to sluice::journal<App, ...>()");
    }
    if (const std::string shape = declared->type->shape(); shape != definition.shape) {
        return std::unexpected("is a " + title + " with the members " + quoted_from_journal(definition.shape) +
                               ", but that type now has '" + shape +
                               "': give the new one a higher version, and keep the old one declared");
    }
    declared->number = numbered_.size();
    numbered_.push_back(declared->type);
    return {};
}

void Log::recover() {
    if (recoverers_.empty()) {
        return;
    }
    const Work work{services_.gate(), services_.boot_number()};
    for (const Entry& command : unanswered()) {
        for (const auto& [id, recoverer] : recoverers_) {
            if (id.tag == command.type_->id.tag) {
                recoverer(work, command);
            }
        }
    }
}

// A reader may keep this object, but not the storage.
void Log::close() {
    commits.end();
    if (std::exchange(opened_, false)) {
        storage_->close();
    }
    storage_.reset();
}

}  // namespace sluice::detail
