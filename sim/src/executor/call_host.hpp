// Something that runs a boundary's functions in the place of the simulation, so that they can wait in virtual time.
#pragma once

#include <functional>
#include <string>

namespace sluice::detail {

class SimExecutor;

class CallHost {
public:
    virtual ~CallHost() = default;

    // `done` is told whether the function returned, or the host died first.
    virtual void run(std::move_only_function<void()> function, std::move_only_function<void(bool)> done) = 0;

    // Runs the boundary's `interrupt` beside the call.
    virtual void interrupt(std::function<void()> function) = 0;
};

// The host has to last until the simulation has stopped.
void set_call_host(SimExecutor& executor, const std::string& boundary, CallHost& host);

}  // namespace sluice::detail
