// What a UART makes of bytes that were sent with other settings than its own.
#pragma once

#include <string>
#include <string_view>

#include <sluice/port_settings.hpp>

namespace sluice::detail {

// The rates may differ by 3%. Stop bits do not count, because a receiver looks only at the first.
bool understands(const SerialSettings& receiver, const SerialSettings& sender);

// Samples the sender's levels at the receiver's rate. As on Linux, a byte with a bad parity or stop bit becomes zero if
// the receiver checks parity, and one that looks like a break is ignored.
std::string resample(std::string_view bytes, const SerialSettings& sender, const SerialSettings& receiver);

// Such as "9600 8N1".
std::string line_format(const SerialSettings& settings);

}  // namespace sluice::detail
