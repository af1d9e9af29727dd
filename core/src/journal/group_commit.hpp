// Takes frames to the storage. While one batch is being synced the next one gathers, so committers share their syncs.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <sluice/storage.hpp>
#include <sluice/wait.hpp>

#include "format.hpp"

namespace sluice::detail {

class Services;

class GroupCommit {
public:
    // Asked before each batch. What it gives holds every entry so far, and takes the place of all that is stored.
    using Compactor = std::function<std::optional<Stored<std::string>>()>;

    GroupCommit(Services& services, Compactor compactor) : services_(services), compactor_(std::move(compactor)) {}

    // The storage is open, and durable up to `last`.
    void begin(Storage& storage, Position last, Duration sync_limit);
    void end() { storage_ = nullptr; }

    [[nodiscard]] bool accepting() const;
    void add(Position position, const EntryBody& body);
    // Fails the journal, and writes nothing that has gathered.
    void abandon(std::string why);
    Result<void> flush(Scope& scope, Site site);
    // Once the last batch has been written. A stop must not look clean if entries are lost.
    void check_at_stop();

    [[nodiscard]] Position durable() const { return durable_; }
    [[nodiscard]] const std::optional<StorageError>& failure() const { return failure_; }

private:
    struct Writer;

    void write_batches(Scope& scope);
    Stored<void> write_batch(Scope& scope);
    void writer_ended();

    Services& services_;
    Compactor compactor_;
    Storage* storage_ = nullptr;
    Duration sync_limit_;
    std::string gathered_;
    Position added_;
    Position taken_;  // the end of the batch that is being written
    Position durable_;
    std::array<WaitList, 2> lists_;
    WaitList* for_taken_ = &lists_.front();
    WaitList* for_gathered_ = &lists_.back();
    bool has_writer_ = false;
    bool told_of_failure_ = false;
    std::optional<StorageError> failure_;
};

}  // namespace sluice::detail
