// Joins a simulated link to a real pty or socket, where any program can be its host.
#pragma once

#include <poll.h>

#include "file/rig.hpp"
#include "system/machine.hpp"

namespace sluice::rig {

class Bridge {
public:
    virtual ~Bridge() = default;

    // Moves what it can in both directions without waiting. It gives whether the simulation may have more to do.
    virtual bool pump() = 0;

    // Adds what it waits for.
    virtual void watch(std::vector<pollfd>& watched) = 0;

    // The pty's path, or ADDRESS:PORT.
    std::string place;
};

// The simulation must be booted. `address` is empty for loopback. It throws CommandError if the system refuses.
std::unique_ptr<Bridge> make_bridge(Simulation& sim, posix::Machine& machine, const Wire& wire, Link& link,
                                    const std::string& address);

}  // namespace sluice::rig
