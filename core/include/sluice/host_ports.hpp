// Ports to real hardware. A driver sees only `Port&`, so a simulation gives it `sim.serial_link`, `sim.tcp_link`,
// `sim.udp_link` or `sim.helper_link` in their place.
//
// Nothing is opened until `connect`, which never blocks the runtime's thread and can be cancelled. Each connect starts
// afresh from the path or the host name, so it finds a device that was unplugged or has moved.
//
// Bytes that are still on their way when a port closes get the time that the baud rate needs plus up to 10 s, and are
// dropped if none leaves for 2 s. A stop waits for that, and tells `on_unsafe` if any were left. A new connection to
// the same address drops them first. TCP drops them at once if a job was told that the last request's outcome is
// unknown, and outside a stop also when the system begins to retransmit.
//
// A connection that fails gives `Trouble::DeviceLost`. A closed peer never raises SIGPIPE.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <sluice/listener.hpp>
#include <sluice/port.hpp>
#include <sluice/port_settings.hpp>

namespace sluice {

namespace detail {

class ListeningSocket;
class Wire;

// A Port that forwards its work to a Wire, which makes the system calls.
class WiredPort : public Port {
public:
    ~WiredPort() override;

protected:
    WiredPort(std::string name, std::unique_ptr<Wire> wire);

private:
    void open(Scope& scope) final;
    void close() noexcept final;
    std::size_t transmit(std::string_view bytes) final;

    std::unique_ptr<Wire> wire_;
};

}  // namespace detail

/// A terminal device in raw mode. Prefer a path under /dev/serial/by-id, which stays the same after an unplug.
/// Settings that no device could have throw `Misuse`.
///
/// On a pty, `data_bits` and `parity` have no effect, and the TIOCEXCL of `exclusive` outlives a process that crashes,
/// until the master closes.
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

/// Exchanges datagrams with one peer, and ignores those from any other address or port. `host` and `port` are as for a
/// `TcpPort`. Connecting sends nothing, so a peer that is absent shows only as silence. Read with
/// `Framing::datagram()`.
class UdpPort final : public detail::WiredPort {
public:
    UdpPort(const std::string& name, std::string host, int port, const UdpSettings& settings = {});
};

/// The standard input and output of a helper process, so that a vendor's library can crash without the controller.
/// `command` is a program, which is looked for in PATH, and its arguments. No shell reads it. An empty one throws
/// `Misuse`.
///
/// Each connect starts the program, once the last helper has gone. One that cannot be started is `Trouble::DeviceLost`.
/// When it ends, what it wrote can still be read, and after that the port gives `Trouble::Exited`. Closing the port
/// ends it within `HelperSettings::grace`. If the controller dies, the system kills the helper.
///
/// A stop waits for the helper, and tells `on_unsafe` unless it read all its input and exited with status 0. That
/// includes one that ended earlier, if no other has replaced it. A resident restarts a helper that ends, even while
/// idle. A timeout does not close the port.
///
/// A helper has a session of its own, so a Ctrl-C reaches only the controller. Its process group ends with it, but a
/// child that calls `setsid` or `setpgid` escapes. It starts with no signal blocked or ignored, and shares the
/// controller's environment, folder and standard error. Its input and output are a socket, so it cannot open them again
/// as /dev/stdin or /dev/stdout.
class HelperPort final : public detail::WiredPort {
public:
    HelperPort(const std::string& name, std::vector<std::string> command, const HelperSettings& settings = {});
};

/// Listens at a numeric address of this machine: "127.0.0.1" for its own programs alone, "0.0.0.0" for every IPv4
/// network, or "::" for every network. Anyone who can reach that address can connect. With a `port` of 0, the system
/// picks one.
///
/// An accepted port has the listener's `dead_after`, which ends the session of a client that has vanished. A stop
/// closes the listener and its ports, and leaves their last bytes to the system.
class TcpListener final : public PortListener {
public:
    TcpListener(const std::string& name, std::string address, int port, const TcpSettings& settings = {});
    ~TcpListener() override;

    /// The port number at which it listens, or last listened.
    [[nodiscard]] int port_number() const;

private:
    Result<void, std::string> open(Scope& scope) override;
    void shut() noexcept override;
    Result<std::shared_ptr<Port>, std::string> take(const std::string& port_name) override;

    std::unique_ptr<detail::ListeningSocket> socket_;
};

}  // namespace sluice
