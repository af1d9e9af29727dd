// One number for a whole run. It reads names by content, so it is the same in every build and process.
#pragma once

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include <sluice/event.hpp>

#include "base/hash.hpp"
#include "kernel/executor.hpp"
#include "text/varying.hpp"

namespace sluice::detail {

class Digest {
public:
    [[nodiscard]] std::uint64_t value() const { return combine(state_, 0); }

    // Addresses in the caption do not count, nor does what only an observed run has.
    void add(const Event& event, const Caption& caption);

    static std::uint64_t hash_of(EventKind kind, const Caption& caption) {
        const bool is_short = std::max(caption.name.text().size(), caption.text.size()) < fewest_address_digits;
        return has_wire_bytes(kind) || is_short ? hash_of(caption) : hash_without_addresses(caption);
    }

    void add(const Event& event, EventTags tags, std::uint64_t caption) {
        // One product takes in every field. The constant keeps its second factor large.
        const auto time = static_cast<std::uint64_t>(event.time.time_since_epoch().count());
        state_ = fold((state_ ^ tags.word()) + time + caption, (std::rotl(event.job, 40) ^ golden) + event.value);
    }

private:
    static std::uint64_t hash_of(const Caption& caption) {
        const auto& [name, text] = caption;
        return text.empty() ? name.hash() : combine(name.hash(), XXH3_64bits(text.data(), text.size()));
    }

    static std::uint64_t hash_without_addresses(const Caption& caption);

    std::uint64_t state_ = 1;
};

}  // namespace sluice::detail
