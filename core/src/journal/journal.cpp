// Forwards the journal's public handles and declarations to the Log.
#include <sluice/journal.hpp>

#include "kernel/services.hpp"
#include "log.hpp"

namespace sluice {
namespace detail {
namespace {

// Handles may keep the log alive, so this object tells it when the boot ends.
struct BootJournal {
    explicit BootJournal(Services& services) : log(std::make_shared<Log>(services)) {
        services.boot_objects.before_start.emplace_back([this] { return log->open(); });
        services.boot_objects.after_start.emplace_back([this] { log->recover(); });
        services.boot_objects.before_end.emplace_back([this] { log->commits.check_at_stop(); });
    }
    BootJournal(const BootJournal&) = delete;
    BootJournal& operator=(const BootJournal&) = delete;
    ~BootJournal() { log->close(); }

    std::shared_ptr<Log> log;
};

Log& log_to_declare(Services& services) { return *services.boot_objects.one<BootJournal>(services).log; }

}  // namespace

Result<void, BootError> install_journal(Services& services, const JournalPlan& plan) {
    return log_to_declare(services).declare(plan);
}

void install_recoverer(Services& services, TypeId command, Recoverer recoverer) {
    log_to_declare(services).declare(command, std::move(recoverer));
}

std::shared_ptr<Log> declared_log(const Services& services) {
    const auto* const journal = services.boot_objects.find<BootJournal>();
    return journal != nullptr ? journal->log : nullptr;
}

std::shared_ptr<Log> log_of(const Services& services, TypeId application) {
    const auto misuse = [&](const std::string& why) {
        return Misuse("journal<" + std::string{application.name} + ">() " + why);
    };
    if (services.state() == RuntimeState::Down) {
        throw misuse("needs a runtime that is booted");
    }
    if (application.tag != nullptr && application.tag != services.recipe().application) {
        throw misuse("names another application: this runtime was booted from a Builder<" +
                     std::string{services.recipe().application_name} + ">");
    }
    std::shared_ptr<Log> log = declared_log(services);
    if (!log || (application.tag != nullptr && log->state() == nullptr)) {
        throw misuse("finds no journal: declare one with sluice::journal<App, ...>()");
    }
    return log;
}

std::shared_ptr<Log> log_of(const Scope& scope, TypeId application) {
    return log_of(services_of(job_of(scope)), application);
}

const void* state_in(const Log& log) { return log.state(); }

Result<Position> record_in(Log& log, TypeId type, std::string_view bytes, std::optional<Position> cause) {
    return log.record(type, bytes, cause);
}

Result<Position> record_group_in(Log& log, std::span<const GroupMember> group, std::optional<Position> cause) {
    return log.record_group(group, cause);
}

Result<std::optional<Position>> undo_in(Log& log, const Focus& focus, std::optional<Position> cause) {
    return log.undo(focus, cause);
}

Result<std::optional<Position>> redo_in(Log& log, const Focus& focus, std::optional<Position> cause) {
    return log.redo(focus, cause);
}

Result<void> flush_in(Log& log, Scope& scope, Site site) { return log.commits.flush(scope, site); }

}  // namespace detail

Position JournalReader::last() const { return log_->last(); }

Position JournalReader::durable() const { return log_->commits.durable(); }

Position JournalReader::compacted() const { return log_->horizon(); }

std::optional<Entry> JournalReader::at(Position position) const {
    return log_->has(position) ? std::optional{log_->entry(position)} : std::nullopt;
}

std::vector<Entry> JournalReader::entries_of(detail::TypeId type) const { return log_->all(type); }

std::vector<Entry> JournalReader::family(Position member) const { return log_->family(member); }

std::vector<Entry> JournalReader::unanswered() const { return log_->unanswered(); }

Recovery JournalReader::recovery() const { return log_->recovery(); }

std::optional<StorageError> JournalReader::failure() const { return log_->commits.failure(); }

JournalDeclaration JournalDeclaration::stored_in(std::shared_ptr<Storage> storage) && {
    if (!storage) {
        throw Misuse("stored_in() was given a null storage: leave the call out to keep the journal in memory");
    }
    plan_.storage = std::move(storage);
    return std::move(*this);
}

JournalDeclaration JournalDeclaration::stored_in(Storage& storage) && {
    return std::move(*this).stored_in(std::shared_ptr<Storage>{std::shared_ptr<void>{}, &storage});
}

JournalDeclaration JournalDeclaration::sync_limit(Duration limit) && {
    plan_.sync_limit = limit;
    return std::move(*this);
}

}  // namespace sluice
