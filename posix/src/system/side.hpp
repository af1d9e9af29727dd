// Where the code of one guest's thread runs: on a fiber of this process, or in a program's own process.
#pragma once

#include <memory>

#include "inside/protocol.hpp"

namespace sluice::posix {

class Side {
public:
    Side() = default;
    Side(const Side&) = delete;
    Side& operator=(const Side&) = delete;
    virtual ~Side() = default;

    // Answers the thread's last request, and runs its code until it makes the next.
    virtual const Request& resume(const Reply& reply) = 0;

    // For `Operation::Spawn`. Null if the system gives no thread.
    virtual std::unique_ptr<Side> spawn(const Arguments& arguments) = 0;

    // It will not run again. Its id stays taken until it is destroyed.
    virtual void finish() {}

    // What `pthread_self` gives it.
    [[nodiscard]] virtual pthread_t id() const = 0;

    // The process that holds its memory, or 0 for this one.
    [[nodiscard]] virtual pid_t process() const { return 0; }
};

}  // namespace sluice::posix
