// What passes between the simulation and a program's process, over one socket. The program sends `Request`s.
#pragma once

#include "inside/protocol.hpp"

namespace sluice::rig {

// The program's real descriptors, which it cannot see, since all of its own are simulated.
inline constexpr int socket_descriptor = 100;
inline constexpr int preload_descriptor = 101;

struct Order {
    // With no thread, the process that has started up is to fork one for a run.
    pthread_t thread = 0;
    posix::Reply reply{};
};

}  // namespace sluice::rig
