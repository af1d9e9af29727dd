#include <sluice/storage.hpp>

#include <utility>

#include <sluice/scope.hpp>

namespace sluice {

Stored<std::string> Storage::fetch(Scope& scope, std::uint64_t offset, std::size_t size) {
    SLUICE_TRY(scope.yield(name(), Site::here()));
    std::string bytes(size, '\0');
    SLUICE_TRY(read(offset, bytes));
    return bytes;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): those that override it keep the bytes
Stored<void> Storage::replace_all(Scope& /*scope*/, std::string /*bytes*/) {
    return std::unexpected(StorageError{StorageError::Kind::Failed, "it has no replace_all"});
}

Stored<std::uint64_t> MemoryStorage::open() {
    if (std::exchange(open_, true)) {
        return std::unexpected(StorageError{StorageError::Kind::Locked, "another writer has it open"});
    }
    return bytes_.size();
}

Stored<void> MemoryStorage::read(std::uint64_t offset, std::span<char> into) {
    if (offset > bytes_.size() || into.size() > bytes_.size() - offset) {
        return std::unexpected(StorageError{StorageError::Kind::Failed, "a read went past its end"});
    }
    bytes_.copy(into.data(), into.size(), offset);
    return {};
}

Stored<void> MemoryStorage::rewrite_from(std::uint64_t offset, std::string_view bytes) {
    bytes_.resize(offset);
    bytes_ += bytes;
    return {};
}

// The bytes go in before the wait: after it, the power may have gone.
Stored<void> MemoryStorage::append(Scope& scope, std::string bytes) {
    if (!scope.marked()) {
        bytes_ += bytes;
    }
    SLUICE_TRY(scope.yield(name(), Site::here()));
    return {};
}

Stored<void> MemoryStorage::replace_all(Scope& scope, std::string bytes) {
    if (!scope.marked()) {
        bytes_ = std::move(bytes);
    }
    SLUICE_TRY(scope.yield(name(), Site::here()));
    return {};
}

}  // namespace sluice
