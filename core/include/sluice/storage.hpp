// Where a journal keeps its bytes: in memory, in a file, or on a simulated disk.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <sluice/result.hpp>

namespace sluice {

class Scope;

struct StorageError {
    enum class Kind : std::uint8_t {
        Failed,   ///< the medium gave an error
        Full,     ///< it has no room
        Locked,   ///< another writer has it open
        Refused,  ///< the wait was refused, so the outcome is unknown
    };

    StorageError(Kind its_kind, std::string text) : kind(its_kind), message(std::move(text)) {}
    StorageError(Refusal refusal) : kind(Kind::Refused), message(to_string(refusal)) {}

    Kind kind;
    std::string message;  ///< the cause, without the storage's name

    friend bool operator==(const StorageError&, const StorageError&) = default;
};

template <class O>
using Stored = Result<O, StorageError>;

/// One sequence of bytes that grows at its end, with one writer. It outlives boots. Use it on the runtime's thread.
///
/// The functions that take no scope block that thread, and are meant for use during a boot. Those that take a scope are
/// ordinary waits, and only one of them may be in progress at a time.
class Storage {
public:
    virtual ~Storage() = default;

    /// For messages and events.
    [[nodiscard]] virtual std::string_view name() const = 0;

    /// Makes the caller the one writer until `close`, and gives the size. It changes no byte.
    virtual Stored<std::uint64_t> open() = 0;
    virtual void close() noexcept = 0;

    /// Fills all of `into`. Reading past the end is an error.
    virtual Stored<void> read(std::uint64_t offset, std::span<char> into) = 0;

    /// Replaces everything from `offset` on with `bytes`. When it succeeds, the whole sequence is durable.
    virtual Stored<void> rewrite_from(std::uint64_t offset, std::string_view bytes) = 0;

    /// Adds the bytes, and succeeds only once they are durable. After an error any part of them may be there: append
    /// nothing more until the storage has been opened again.
    virtual Stored<void> append(Scope& scope, std::string bytes) = 0;

    /// As `read`, for a job.
    virtual Stored<std::string> fetch(Scope& scope, std::uint64_t offset, std::size_t size);

    /// Whether the next `open` would find all that has been appended. A journal asks at each stop.
    virtual Stored<void> verify_at_stop() { return {}; }

    /// Puts the bytes in the place of the whole sequence, and succeeds only once they are durable. After a power cut or
    /// an error there is all of the old sequence or all of the new. Only compaction needs these two.
    virtual Stored<void> replace_all(Scope& scope, std::string bytes);
    [[nodiscard]] virtual bool can_replace_all() const { return false; }
};

/// Bytes that last as long as this object does, and so through a simulated power loss. It takes no time, and never
/// fails.
class MemoryStorage : public Storage {
public:
    explicit MemoryStorage(std::string bytes = {}, std::string name = "memory")
        : bytes_(std::move(bytes)), name_(std::move(name)) {}

    [[nodiscard]] const std::string& bytes() const { return bytes_; }

    [[nodiscard]] std::string_view name() const override { return name_; }
    Stored<std::uint64_t> open() override;
    void close() noexcept override { open_ = false; }
    Stored<void> read(std::uint64_t offset, std::span<char> into) override;
    Stored<void> rewrite_from(std::uint64_t offset, std::string_view bytes) override;
    Stored<void> append(Scope& scope, std::string bytes) override;
    Stored<void> replace_all(Scope& scope, std::string bytes) override;
    [[nodiscard]] bool can_replace_all() const override { return true; }

protected:
    std::string& contents() { return bytes_; }

private:
    std::string bytes_;
    std::string name_;
    bool open_ = false;
};

}  // namespace sluice
