// From the public handles and declarations to the log.
#include <sluice/journal.hpp>

#include "executor.hpp"
#include "log.hpp"

namespace sluice {
namespace detail {
namespace {

Log& log_to_declare(Kernel& kernel) {
    if (!kernel.journal) {
        kernel.journal = std::make_shared<Log>(kernel);
    }
    return *kernel.journal;
}

}  // namespace

Result<void, BootError> install_journal(Kernel& kernel, const JournalPlan& plan) {
    return log_to_declare(kernel).declare(plan);
}

void install_recoverer(Kernel& kernel, TypeId command, Recoverer recoverer) {
    log_to_declare(kernel).declare(command, std::move(recoverer));
}

std::shared_ptr<Log> log_of(const Executor& executor, TypeId application) {
    const Kernel& kernel = executor.kernel;
    const auto misuse = [&](const std::string& why) {
        return Misuse("journal<" + std::string{application.name} + ">() " + why);
    };
    if (kernel.state() == Kernel::State::Down) {
        throw misuse("needs a runtime that is booted");
    }
    if (application.tag != nullptr && application.tag != kernel.recipe().application) {
        throw misuse("names another application: this runtime was booted from a Builder<" +
                     std::string{kernel.recipe().application_name} + ">");
    }
    if (!kernel.journal || (application.tag != nullptr && kernel.journal->state() == nullptr)) {
        throw misuse("finds no journal: declare one with sluice::journal<App, ...>()");
    }
    return kernel.journal;
}

std::shared_ptr<Log> log_of(const Scope& scope, TypeId application) {
    return log_of(state_of(scope).run.kernel.executor(), application);
}

const void* state_in(const Log& log) { return log.state(); }

Result<Position> record_in(Log& log, TypeId type, std::string_view bytes, std::optional<Position> cause) {
    return log.record(type, bytes, cause);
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

std::optional<Entry> JournalReader::at(Position position) const {
    return log_->has(position) ? std::optional{log_->entry(position)} : std::nullopt;
}

std::vector<Entry> JournalReader::entries_of(const void* tag) const {
    std::vector<Entry> entries;
    for (Position position{1}; position <= last(); ++position.value) {
        if (log_->line(position).type->id.tag == tag) {
            entries.push_back(log_->entry(position));
        }
    }
    return entries;
}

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
