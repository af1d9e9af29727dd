// A simulated cable: the Port that a driver holds, with device models at its other end.
#pragma once

#include <sluice/port.hpp>

namespace sluice {

/// Every device on a link hears every request. docs/links.md describes each medium, and how it differs from a real one.
///
/// | From | Behaves as |
/// |---|---|
/// | `sim.link` | an ideal cable. Writes never block, and a new connection does not stop a reply to an old one. |
/// | `sim.serial_link` | a UART: bytes take time and buffers are bounded. Several devices share it as a two-wire bus. |
/// | `sim.tcp_link` | TCP: bytes belong to one connection, and an outage delays them. |
/// | `sim.udp_link` | UDP: a datagram can be lost, come twice, or be overtaken. |
/// | `sim.helper_link` | a helper process: each connect starts the model afresh, and it can exit. |
///
/// A helper's exit is a power cycle for its model, so let `power_cycle` reset what the process knows, and keep the
/// state of the hardware. When its port closes, the model answers what it has been asked, runs `on_disconnect` and the
/// timers that stem from that, and exits with 0. It ignores SIGTERM, and is killed after `grace`. Writes to it never
/// block.
class Link : public Port {
public:
    /// How long bytes take each way. Connecting takes as long, and on TCP twice that. It is 1 ms by default. On a
    /// serial link it is 0, and is a delay before each burst of bytes.
    virtual void set_latency(Duration latency) = 0;

protected:
    using Port::Port;
};

}  // namespace sluice
