// What the writer and the reader of trace files agree on, beside the schema.
#pragma once

#include <xxhash.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

namespace sluice::detail::inline traces {

// No message is larger, so a damaged length can never ask for more memory than this.
inline constexpr std::size_t record_limit_mib = 32;
inline constexpr std::size_t record_limit = record_limit_mib << 20U;

class FileChecksum {
public:
    FileChecksum() {
        if (!state_) {
            throw std::bad_alloc{};
        }
        XXH3_64bits_reset(state_.get());
    }

    void add(const void* bytes, std::size_t size) { XXH3_64bits_update(state_.get(), bytes, size); }
    [[nodiscard]] std::uint64_t value() const { return XXH3_64bits_digest(state_.get()); }

private:
    std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(), &XXH3_freeState};
};

}  // namespace sluice::detail::inline traces
