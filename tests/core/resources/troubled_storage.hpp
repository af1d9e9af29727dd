// A storage whose time and failures a test sets by hand. What a power loss interrupts is not kept.
#pragma once

#include <string>
#include <utility>

#include <sluice/scope.hpp>
#include <sluice/storage.hpp>

namespace sluice::testing {

class TroubledStorage final : public MemoryStorage {
public:
    Stored<void> append(Scope& scope, std::string more) override {
        SLUICE_TRY(take_time(scope));
        contents() += more;
        return {};
    }

    Stored<std::string> fetch(Scope& scope, std::uint64_t offset, std::size_t size) override {
        SLUICE_TRY(take_time(scope));
        return contents().substr(offset, size);
    }

    void flip_bit(std::size_t offset) { contents().at(offset) ^= 1; }

    Duration delay;
    bool failing = false;
    bool overlapped = false;

private:
    Stored<void> take_time(Scope& scope) {
        overlapped = std::exchange(busy_, true) || overlapped;
        const Result<void> slept = scope.sleep(delay);
        busy_ = false;
        SLUICE_TRY(slept);
        if (failing) {
            return std::unexpected(StorageError{StorageError::Kind::Failed, "input/output error"});
        }
        return {};
    }

    bool busy_ = false;
};

}  // namespace sluice::testing
