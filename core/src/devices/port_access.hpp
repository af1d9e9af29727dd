// What Sluice's own ports, real and simulated, can do beyond the protected members of `Port`.
#pragma once

#include <memory>
#include <string>

#include <sluice/port.hpp>

#include "boot_binding.hpp"

namespace sluice::detail {

inline constexpr std::string_view closed_by_peer = "the other end has closed it";

// What fits in an IPv4 packet beside the headers.
inline constexpr std::size_t longest_datagram = 65'507;

struct LineChange {
    ControlLine line;
    bool high;
    bool done = false;
    std::string failure{};
};

// A port asks these of its medium. None of them may wait or block.
class PortMedium {
public:
    virtual ~PortMedium() = default;

    [[nodiscard]] virtual bool carries_datagrams() const { return false; }
    // Nothing, unless the other end is a helper process.
    [[nodiscard]] virtual std::optional<Duration> helper_grace() const { return std::nullopt; }

    // A simulated serial line hands its bytes over only when someone looks, or when a frame that a job awaits is whole.
    virtual void catch_up() {}
    virtual void await_frame(const Framing& /*framing*/) {}

    // These two are for a guest's TCP socket. If there is no room, the port's writers are woken when there is.
    [[nodiscard]] virtual bool has_room() { return true; }
    virtual void end_writing() {}

    // False if there are no control lines. Otherwise it calls `PortAccess::line_changed`, now or later.
    virtual bool change_line(const std::shared_ptr<LineChange>& /*change*/) { return false; }
};

struct PortAccess {
    static void set_medium(Port& port, PortMedium& medium) { port.medium_ = &medium; }

    static void opened(Port& port) { port.opened(); }
    static void arrived(Port& port, std::string_view bytes) { port.arrived(bytes); }
    static void writable(Port& port) { port.writable(); }
    static void lost(Port& port, std::string_view why) { port.lost(why); }
    static void exited(Port& port, std::string_view why, DeviceError::Exit exit) { part_with_helper(port, why, exit); }

    // These two are in helper_watch.cpp. With no exit, the host has given the helper up. `awaited` is null for a write.
    static void part_with_helper(Port& port, std::string_view why, std::optional<DeviceError::Exit> exit);
    static void exchange_failed(Port& port, Scope& scope, const DeviceError& error, const Framing* awaited);

    // For bytes that were on the line from `began` to `ended`.
    static void arrived(Port& port, std::string_view bytes, Instant began, Instant ended);
    static void datagram_arrived(Port& port, std::string_view bytes);

    // The peer will send no more, but may still read. The connection ends when a read finds nothing left.
    static void input_ended(Port& port);

    static void line_changed(Port& port, LineChange& change, std::string failure = {});

    // Connects a port whose `open` ends at once, with no wait at which a cancel could lose the connection.
    static void open_now(Port& port, Scope& scope) { port.begin_connecting(scope); }

    // For code that waits by itself, as a guest does. None of these waits.
    static void set_watchers(Port& port, WaitList* watchers) { port.watchers_ = watchers; }
    [[nodiscard]] static bool is_opening(const Port& port) { return port.state_ == Port::State::Opening; }
    [[nodiscard]] static const std::string& why_closed(const Port& port) { return port.why_closed_; }
    [[nodiscard]] static bool has_input_ended(const Port& port) { return port.input_ended_; }
    [[nodiscard]] static PortMedium& medium(Port& port) { return *port.medium_; }

    // Gives how many of the bytes the port took.
    static std::size_t write_now(Port& port, std::string_view bytes) {
        const std::size_t taken = port.transmit(bytes);
        if (taken > 0) {
            port.report(EventKind::Sent, bytes.substr(0, taken), port.carries_datagrams() ? 1 : 0);
        }
        return taken;
    }

    // Takes up to `most` bytes, or with `Framing::datagram` one datagram. There has to be something unread.
    static std::string read_now(Port& port, const Framing& framing, std::size_t most) {
        if (ReceiveBuffer::wants_datagrams(framing)) {
            most = port.input_.cut(framing, {}).taken;
        }
        std::string bytes{port.input_.unread().substr(0, most)};
        port.report(EventKind::Read, bytes);
        port.input_.remove(framing, bytes.size());
        return bytes;
    }

    [[nodiscard]] static const ReceiveBuffer& input(const Port& port) { return port.input_; }

    // Whether a job has been told, since the last write, that its outcome is unknown.
    [[nodiscard]] static bool given_up(const Port& port) { return port.given_up_; }
};

}  // namespace sluice::detail
