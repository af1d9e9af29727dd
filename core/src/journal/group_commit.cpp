#include "group_commit.hpp"

#include <utility>

#include "failure_note.hpp"
#include "kernel/services.hpp"

namespace sluice::detail {

// The background job that writes batches. It exists only while there is something to write. Committing jobs never
// write, so cancelling one cannot cut a batch short.
struct GroupCommit::Writer {
    // This runs on destruction, because a job that gets no stack, or loses power first, never starts.
    struct Ended {
        void operator()(GroupCommit* finished) const { finished->writer_ended(); }
    };

    std::unique_ptr<GroupCommit, Ended> commits;

    Result<void> attempt(Scope& scope) const {
        commits->write_batches(scope);
        return {};
    }
};

void GroupCommit::begin(Storage& storage, Position last, Duration sync_limit) {
    storage_ = &storage;
    sync_limit_ = sync_limit;
    added_ = taken_ = durable_ = last;
}

bool GroupCommit::accepting() const {
    return storage_ != nullptr && !failure_ && services_.state() != RuntimeState::Halting && !services_.drained();
}

void GroupCommit::add(Position position, const EntryBody& body) {
    put_entry_frame(gathered_, position, body);
    added_ = position;
    if (!std::exchange(has_writer_, true)) {
        static constexpr JobType type = background_job_type<Writer>(journal_name);
        Writer writer{std::unique_ptr<GroupCommit, Writer::Ended>{this}};
        services_.start_background({type, &writer, nullptr});
    }
}

// The writer finds nothing more to write, and tells those who wait.
void GroupCommit::abandon(std::string why) {
    gathered_.clear();
    failure_.emplace(StorageError::Kind::Failed, std::move(why));
}

Result<void> GroupCommit::flush(Scope& scope, Site site) {
    const Position wanted = added_;
    if (wanted <= durable_ || failure_) {
        SLUICE_TRY(scope.yield(journal_name, site));
    } else {
        WaitList& list = wanted <= taken_ ? *for_taken_ : *for_gathered_;
        SLUICE_TRY(list.wait(scope, {.kind = WaitKind::Device, .object = journal_name, .site = site}));
    }
    // A job that was woken just before the power went must not go on.
    told_of_failure_ = told_of_failure_ || wanted > durable_;
    if (wanted > durable_ || services_.state() == RuntimeState::Halting) {
        return std::unexpected(Refusal::Unavailable);
    }
    return {};
}

void GroupCommit::check_at_stop() {
    const auto reason = [this](const std::string& what, const StorageError& error) {
        return what + " '" + std::string{storage_->name()} + "': " + error.message;
    };
    if (failure_) {
        const std::string lost =
            reason("the entries after position " + std::to_string(durable_.value) + " did not reach", *failure_);
        // A job whose commit was refused already knows of the loss, so the loss does not count as an unobserved
        // failure.
        told_of_failure_ ? services_.report_unsafe(journal_name, lost)
                         : services_.report_unclean_stop(journal_name, lost);
    } else if (const Stored<void> intact = storage_->verify_at_stop(); !intact) {
        services_.report_unclean_stop(journal_name,
                                      reason("the next boot will not find what was committed to", intact.error()));
    }
}

void GroupCommit::write_batches(Scope& scope) {
    while (!gathered_.empty()) {
        taken_ = added_;
        std::swap(for_taken_, for_gathered_);
        Stored<void> written = scope.within(sync_limit_, [this](Scope& inner) { return write_batch(inner); });
        if (!written) {
            failure_ = std::move(written.error());
            if (*failure_ == Refusal::TimedOut) {
                failure_->message = "a write took longer than " + to_string(sync_limit_);
            }
            return;
        }
        durable_ = taken_;
        for_taken_->wake_all();
    }
}

Stored<void> GroupCommit::write_batch(Scope& scope) {
    std::string batch = std::exchange(gathered_, {});
    if (std::optional<Stored<std::string>> whole = compactor_()) {
        return storage_->replace_all(scope, SLUICE_TRY(std::move(*whole)));
    }
    return storage_->append(scope, std::move(batch));
}

void GroupCommit::writer_ended() {
    has_writer_ = false;
    if (durable_ == added_) {
        return;
    }
    if (services_.state() == RuntimeState::Halting) {
        failure_.emplace(StorageError::Kind::Refused, "the power went");
    } else if (!failure_) {
        failure_.emplace(StorageError::Kind::Failed, "its writer threw, or got no stack");
    }
    const std::string text = std::string{journal_failed} + std::string{storage_->name()} + ": " + failure_->message;
    services_.announce(EventKind::Note, {journal_name, text});
    for_taken_->wake_all();
    for_gathered_->wake_all();
}

}  // namespace sluice::detail
