// The reader of a flight recorder's file.
#include <cstring>
#include <sstream>

#include <sluice/describe.hpp>

#include "readers.hpp"
#include "recorder/recovery.hpp"
#include "recorder/ring_format.hpp"

namespace sluice::fuzz {
namespace ring {

// No checksum is found by chance, so the input is also read as all that follows a sound header, and is given its seals.
std::string sealed(std::string_view input) {
    detail::RingHeader header{.entries = 8, .slots = 2, .text_bytes = 64};
    header.seal = header.checksum();
    const detail::RingLayout layout{header};
    std::string bytes(layout.last_page + detail::ring_page, '\0');
    std::memcpy(bytes.data(), &header, sizeof header);
    input.remove_prefix(input.copy(&bytes[detail::RingLayout::progress], sizeof(detail::RingProgress)));
    input.copy(&bytes[detail::RingLayout::entries], layout.last_page - detail::RingLayout::entries);
    const std::string text = bytes.substr(layout.text, header.text_bytes);
    for (std::size_t at = detail::RingLayout::entries; at < layout.text;) {
        const bool is_slot = at >= layout.slots;
        detail::RingEntry entry;
        std::memcpy(&entry, &bytes[at], sizeof entry);
        const std::string words =
            is_slot ? bytes.substr(at + sizeof entry,
                                   std::min<std::uint64_t>(sizeof(detail::RingSlot::words), entry.size() - entry.at))
                    : text.substr(entry.at % text.size(), entry.size());
        entry.seal = entry.seal_with(words, is_slot ? "" : text.substr(0, entry.size() - words.size()));
        std::memcpy(&bytes[at], &entry, sizeof entry);
        at += is_slot ? sizeof(detail::RingSlot) : sizeof entry;
    }
    return bytes;
}

}  // namespace ring

bool read_ring(std::string_view input) {
    const Trace trace = detail::recover_ring(ring::sealed(input), false).value();
    std::ostringstream out;
    out << describe_summary(trace) << describe_lead_up(trace);
    require(print_events(out, trace).has_value(), "its events are printed");
    require(!out.str().contains('\x1b'), "no escape reaches the terminal");
    return detail::recover_ring(input, false).has_value();
}

}  // namespace sluice::fuzz
