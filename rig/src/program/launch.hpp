// A program's real process, stopped before any of its own code has run.
#pragma once

#include "command.hpp"
#include "host/descriptor.hpp"
#include "preload/orders.hpp"

namespace sluice::rig {

class Launched {
public:
    // It throws CommandError, with what the loader said, if the program does not start.
    explicit Launched(const Command& command);
    Launched(const Launched&) = delete;
    Launched& operator=(const Launched&) = delete;
    ~Launched();

    // Gives the next request of any of its processes, or `Operation::Died` once they have all gone.
    posix::Request exchange(const Order& order);
    posix::Request receive();

    // Starts gdb on the terminal, and waits until that has stopped the process.
    void attach_gdb();

    // False once it has gone, and in a copy of the process that launched it.
    [[nodiscard]] bool is_usable() const { return !has_gone_ && owner_ == getpid(); }
    [[nodiscard]] pid_t id() const { return id_; }
    [[nodiscard]] pthread_t first_thread() const { return first_thread_; }

private:
    void end();

    pid_t owner_ = getpid();
    pid_t id_ = -1;
    pid_t gdb_ = -1;
    pthread_t first_thread_ = 0;
    detail::Descriptor socket_;
    detail::Descriptor image_;  // of the preloaded object
    bool has_gone_ = false;
    int status_ = 0;
};

}  // namespace sluice::rig
