#include "port_settings.hpp"

#include <algorithm>

#include <sluice/result.hpp>

namespace sluice::detail {

void require_possible(const std::string& owner, const SerialSettings& settings) {
    if (settings.baud == 0 || settings.data_bits < 5 || settings.data_bits > 8 || settings.stop_bits < 1 ||
        settings.stop_bits > 2) {
        throw Misuse(owner + " needs a baud rate above 0, 5 to 8 data bits, and 1 or 2 stop bits");
    }
    if (settings.parity > Parity::Odd || settings.flow_control > FlowControl::XonXoff) {
        throw Misuse(owner + " has a parity or a flow_control that is none of the named values");
    }
    if (!settings.rs485) {
        return;
    }
    if (settings.flow_control == FlowControl::RtsCts) {
        throw Misuse(owner + " cannot have both rs485 and FlowControl::RtsCts, because each needs RTS");
    }
    using std::chrono::milliseconds;
    for (const Duration delay : {settings.rs485->before_sending, settings.rs485->after_sending}) {
        if (delay < Duration{} || delay > milliseconds{100} ||
            Duration{std::chrono::floor<milliseconds>(delay)} != delay) {
            throw Misuse(owner + " needs RS-485 delays of whole milliseconds from 0 to 100, as Linux takes them");
        }
    }
}

void require_possible(const std::string& owner, const TcpSettings& settings) {
    if (settings.dead_after < std::chrono::seconds{2}) {
        throw Misuse(owner + " needs a dead_after of at least 2 s, because probes go once a second");
    }
}

void require_possible(const std::string& owner, const UdpSettings& settings) {
    if (settings.local_port < 0 || settings.local_port > 65535) {
        throw Misuse(owner + " needs a local_port from 1 to 65535, or 0 for any");
    }
}

void require_possible(const std::string& owner, const HelperSettings& settings) {
    if (settings.grace <= Duration{} || settings.grace > std::chrono::hours{1}) {
        throw Misuse(owner + " needs a grace that is above zero, and at most an hour");
    }
}

Duration time_for(std::uint64_t bytes, const SerialSettings& settings) {
    constexpr std::uint64_t second = 1'000'000'000;
    const std::uint64_t bits = bytes * bits_per_byte(settings);
    const std::uint64_t rest = ((bits % settings.baud * second) + settings.baud - 1) / settings.baud;
    return Duration{static_cast<std::int64_t>((bits / settings.baud * second) + rest)};
}

// Linux takes at most 32,767 s.
Duration time_before_probing(const TcpSettings& settings) {
    return std::chrono::floor<std::chrono::seconds>(std::min<Duration>(settings.dead_after, std::chrono::hours{18}) /
                                                    2);
}

}  // namespace sluice::detail
