// What follows from a port's settings, for real ports and simulated links alike.
#pragma once

#include <string>
#include <string_view>

#include <sluice/port_settings.hpp>

namespace sluice::detail {

// Each throws Misuse for settings that no link could have. `owner` is such as "port 'stage'".
void require_possible(const std::string& owner, const SerialSettings& settings);
void require_possible(const std::string& owner, const TcpSettings& settings);
void require_possible(const std::string& owner, const UdpSettings& settings);
void require_possible(const std::string& owner, const HelperSettings& settings);

inline constexpr std::string_view rts_is_in_use = "RTS cannot be set while flow control or RS-485 uses it";

// With the start bit, the parity bit and the stop bits.
inline int bits_per_byte(const SerialSettings& settings) {
    return 1 + settings.data_bits + (settings.parity != Parity::None ? 1 : 0) + settings.stop_bits;
}

// Rounded up to a nanosecond.
Duration time_for(std::uint64_t bytes, const SerialSettings& settings);

// How long an idle TCP connection waits before its first probe. Later probes go once a second.
Duration time_before_probing(const TcpSettings& settings);

}  // namespace sluice::detail
