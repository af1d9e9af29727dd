// The file of a flight recorder. docs/formats.md describes it.
#pragma once

#include <xxhash.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <sluice/event.hpp>

namespace sluice::detail::inline traces {

static_assert(std::endian::native == std::endian::little, "the structures are the file's own bytes");

inline constexpr std::array<char, 8> ring_magic{'S', 'L', 'U', 'I', 'C', 'E', 'R', '\n'};
inline constexpr std::uint64_t ring_version = 1;
inline constexpr std::size_t ring_page = 4096;

// It is written once, at the start of the file and again in its last page.
struct RingHeader {
    [[nodiscard]] std::uint64_t checksum() const { return XXH3_64bits(this, offsetof(RingHeader, seal)); }

    std::array<char, 8> magic = ring_magic;
    std::uint64_t version = ring_version;
    std::uint64_t entries = 0;
    std::uint64_t slots = 0;
    std::uint64_t text_bytes = 0;
    std::array<char, 1024> program{};
    std::array<char, 1024> build{};
    std::uint64_t seal = 0;
};

// It has the second page to itself, so that no write to it can tear the header. It only helps to tell what is missing.
struct RingProgress {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    std::uint64_t is_closed = 0;
    // How many of the events that are needed from before the window have no slot.
    std::uint64_t refused_of_ports = 0;
    std::uint64_t refused_of_jobs = 0;
};

struct RingEntry {
    [[nodiscard]] Event event() const { return {Instant{Duration{time}}, job, value, lane, kind, code}; }
    [[nodiscard]] std::uint64_t size() const { return std::uint64_t{name_size} + text_size; }

    // The lower half of a seal can be checked before the sizes are trusted. It is never 0.
    [[nodiscard]] std::uint64_t own_seal() const {
        return (XXH3_64bits(this, offsetof(RingEntry, seal)) & UINT32_MAX) | 1U;
    }

    // The words are in two pieces where they wrap round the end of their ring.
    [[nodiscard]] std::uint64_t seal_with(std::string_view words, std::string_view rest = {}) const {
        const std::uint64_t own = own_seal();
        std::uint64_t hash = words.empty() ? 0 : XXH3_64bits_withSeed(words.data(), words.size(), own);
        hash = rest.empty() ? hash : XXH3_64bits_withSeed(rest.data(), rest.size(), hash);
        return own | (hash << 32U);
    }

    std::int64_t time = 0;
    std::uint64_t job = 0;
    std::uint64_t value = 0;
    std::uint32_t lane = 0;
    EventKind kind{};
    std::uint8_t code = 0;
    std::uint16_t spare = 0;
    std::uint64_t index = 0;  // of the event, from the start of the recording
    std::uint64_t at = 0;     // of its words among all there have been; in a slot, of this piece among its own words
    std::uint32_t name_size = 0;
    std::uint32_t text_size = 0;
    std::uint64_t seal = 0;  // 0 while it is unused, or is being written
};

// An event that has left the window and is kept, or one piece of it.
struct RingSlot {
    RingEntry entry;
    std::array<char, 192> words{};
};

static_assert(sizeof(RingEntry) == 64 && sizeof(RingSlot) == 256);

inline RingEntry entry_for(std::uint64_t index, const Event& event, std::uint64_t at, std::size_t name_size,
                           std::size_t text_size) {
    return {event.time.time_since_epoch().count(),
            event.job,
            event.value,
            event.lane,
            event.kind,
            event.code,
            0,
            index,
            at,
            static_cast<std::uint32_t>(name_size),
            static_cast<std::uint32_t>(text_size)};
}

// Where each part of the file begins.
struct RingLayout {
    explicit RingLayout(const RingHeader& header)
        : slots(entries + (header.entries * sizeof(RingEntry))),
          text(slots + (header.slots * sizeof(RingSlot))),
          last_page((text + header.text_bytes + ring_page - 1) / ring_page * ring_page) {}

    static constexpr std::uint64_t progress = ring_page;
    static constexpr std::uint64_t entries = 2 * ring_page;
    std::uint64_t slots;
    std::uint64_t text;
    std::uint64_t last_page;
};

// So that no offset overflows.
inline constexpr std::uint64_t largest_ring_part = std::uint64_t{1} << 40U;

}  // namespace sluice::detail::inline traces
