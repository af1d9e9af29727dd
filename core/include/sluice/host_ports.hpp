// Ports to real hardware. A driver sees only `Port&`, so a simulation gives it `sim.link(name)` in their place.
//
// Nothing is opened until `connect`, which never blocks the runtime's thread and can be cancelled. Each connect starts
// afresh from the path or the host name, so it finds a device that was unplugged or has moved.
//
// Bytes that are still on their way when a port closes get a bounded time to leave, and a stop waits for that. A new
// connection to the same address drops them first. docs/production.md has the limits.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include <sluice/port.hpp>

namespace sluice {

enum class Parity : std::uint8_t { None, Even, Odd };

enum class FlowControl : std::uint8_t {
    None,
    RtsCts,
    XonXoff,  ///< the bytes 0x11 and 0x13 are then not data
};

struct SerialSettings {
    std::uint32_t baud = 9600;     ///< any rate that the driver comes within 3% of
    int data_bits = 8;             ///< 5 to 8
    Parity parity = Parity::None;  ///< a byte with the wrong parity arrives as zero
    int stop_bits = 1;             ///< 1 or 2
    FlowControl flow_control = FlowControl::None;
    bool exclusive = true;  ///< holds the device's `flock`, and does not connect while another program does
};

struct TcpSettings {
    /// A peer that acknowledges nothing for this long, not even the probes of an idle connection, counts as lost. So
    /// does a live one that reads nothing for this long while its buffer is full and more bytes wait for it.
    /// `Duration::max()` leaves that to the system, which never finds out while the connection is idle.
    Duration dead_after = std::chrono::seconds{20};
};

namespace detail {

class Wire;

// A Port that forwards its work to a Wire, which makes the system calls.
class WiredPort : public Port {
public:
    ~WiredPort() override;

protected:
    WiredPort(std::string name, std::unique_ptr<Wire> wire);

private:
    friend class Wire;

    void open(Scope& scope) final;
    void close() noexcept final;
    std::size_t transmit(std::string_view bytes) final;

    std::unique_ptr<Wire> wire_;
};

}  // namespace detail

/// A terminal device in raw mode. Prefer a path under /dev/serial/by-id, which stays the same after an unplug.
/// Settings that no device could have throw `Misuse`.
class SerialPort final : public detail::WiredPort {
public:
    SerialPort(const std::string& name, std::string path, const SerialSettings& settings = {});
};

/// A TCP client, with TCP_NODELAY set. `host` is an IPv4 or IPv6 address, or a name. An empty one, an IPv4 address that
/// is padded with zeros, or a `port` outside 1 to 65535, throws `Misuse`.
class TcpPort final : public detail::WiredPort {
public:
    TcpPort(const std::string& name, std::string host, int port, const TcpSettings& settings = {});
};

}  // namespace sluice
