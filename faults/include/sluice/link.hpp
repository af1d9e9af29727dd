// A simulated cable: the Port that a driver holds, with device models at its other end.
#pragma once

#include <sluice/port.hpp>

namespace sluice {

/// Get one from `Simulation::link`. Bytes keep their order, and every device on the link hears every request. As on a
/// serial line, a new connection does not stop a reply that a device has yet to send.
class Link : public Port {
public:
    /// How long bytes take each way, and how long connecting takes. Without this, 1 ms.
    virtual void set_latency(Duration latency) = 0;

protected:
    using Port::Port;
};

}  // namespace sluice
