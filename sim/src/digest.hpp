// One number for a whole run. It reads names by content, so it is the same in every build and process.
#pragma once

#include <xxhash.h>

#include <cstdint>
#include <utility>

#include <sluice/event.hpp>

#include "hash.hpp"

namespace sluice::detail {

class Digest {
public:
    [[nodiscard]] std::uint64_t value() const { return combine(state_, 0); }

    void add(const Event& event, const Caption& caption) {
        const std::uint64_t small =
            (std::uint64_t{event.lane} << 16U) | (std::uint64_t{event.code} << 8U) | std::to_underlying(event.kind);
        // Odd factors lose nothing, and these products do not wait for each other or for the state.
        std::uint64_t sum = (static_cast<std::uint64_t>(event.time.time_since_epoch().count()) * 0xa0761d6478bd642f) +
                            (event.job * 0xe7037ed1a0b428db) + (event.value * 0x8ebc6af09c88c6e3) +
                            (small * 0x589965cc75374cc3) + caption.name.hash();
        if (!caption.text.empty()) {
            sum = combine(sum, XXH3_64bits(caption.text.data(), caption.text.size()));
        }
        state_ = fold(state_ + sum, golden);
    }

private:
    std::uint64_t state_ = 1;
};

}  // namespace sluice::detail
