// The settings of a serial line, a TCP connection, a UDP socket and a helper process. A real port and its simulated
// link take the same ones. Settings that no link could have throw `Misuse`.
#pragma once

#include <cstdint>
#include <optional>

#include <sluice/time.hpp>

namespace sluice {

enum class Parity : std::uint8_t { None, Even, Odd };

enum class FlowControl : std::uint8_t {
    None,
    RtsCts,
    XonXoff,  ///< the bytes 0x11 and 0x13 are then not data
};

/// For a UART that switches a two-wire transceiver with RTS. An adapter that switches by itself needs none of this.
struct Rs485Settings {
    bool rts_while_sending = true;  ///< false for a transceiver that sends while RTS is clear
    Duration before_sending{};      ///< how long the bus is driven before the first byte: whole milliseconds up to 100
    Duration after_sending{};       ///< the same, after the last byte
    bool hears_itself = false;      ///< what the host sends also arrives at the host
};

struct SerialSettings {
    std::uint32_t baud = 9600;     ///< any rate that the driver comes within 3% of
    int data_bits = 8;             ///< 5 to 8
    Parity parity = Parity::None;  ///< a byte with the wrong parity arrives as zero
    int stop_bits = 1;             ///< 1 or 2
    FlowControl flow_control = FlowControl::None;
    /// Holds the device's `flock`, and does not connect while another program does. With TIOCEXCL it also keeps out
    /// programs that take no lock, unless they run as root.
    bool exclusive = true;
    /// Whether closing the port clears DTR and RTS. The next connect asserts them again, and that resets many boards.
    /// Unset, the device stays as it is configured, which is true unless someone has changed it.
    std::optional<bool> close_drops_dtr{};
    std::optional<Rs485Settings> rs485{};
};

struct TcpSettings {
    /// A peer that acknowledges nothing for this long, not even the probes of an idle connection, counts as lost. So
    /// does a live one that reads nothing for this long while its buffer is full and more bytes wait for it.
    /// `Duration::max()` leaves that to the system, which never finds out while the connection is idle.
    Duration dead_after = std::chrono::seconds{20};
};

struct UdpSettings {
    /// The port number that the host sends from and receives on. With 0, the system picks a new one at each connect, so
    /// a device can only send to the host after it has heard from it.
    int local_port = 0;
};

struct HelperSettings {
    /// How long a helper has to end once its port has closed, up to an hour. Its input ends at once, it gets SIGTERM
    /// after half of this, and SIGKILL after all of it. The next `connect` waits for that, so give it a longer limit.
    /// The port closes by itself if the helper sends nothing for this long after an exchange was cancelled.
    Duration grace = std::chrono::seconds{2};
};

}  // namespace sluice
