// The parts of a message that vary while its meaning stays the same: addresses, and other numbers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/event.hpp>

namespace sluice::detail {

inline constexpr std::size_t fewest_address_digits = 10;

// The text with "#" for each number that could be a pointer of a 64-bit process. Nothing if it has none.
std::optional<std::string> without_addresses(std::string_view text);

// The text with "#" for each number, so that "well 7 is dry" and "well 12 is dry" are one failure.
std::string without_numbers(std::string_view text);

// The first run of letters near the start of a request, which tells one command from another.
std::string_view first_word_of(std::string_view request);

// Such text is exact data, and never a message.
constexpr bool has_wire_bytes(EventKind kind) {
    return (kind >= EventKind::Sent && kind <= EventKind::DeviceReplied) || kind == EventKind::FaultStruck;
}

// Whether two events of this kind say the same, apart from addresses and source lines.
bool same_caption(EventKind kind, const Caption& left, const Caption& right);

}  // namespace sluice::detail
