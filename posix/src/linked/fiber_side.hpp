// The thread of a guest that is linked into the scenario. Its code runs on a stack of its own, with borrowed
// thread-local storage and with its system calls trapped.
#pragma once

#include <functional>

#include "executor/sim_executor.hpp"
#include "system/side.hpp"

namespace sluice::posix {

// Null if the system gives no stack or no thread. It throws `Misuse` if the kernel cannot trap calls.
std::unique_ptr<Side> fiber_side(detail::SimExecutor& executor, std::move_only_function<void()> body);

// From a guest's code, this runs the function in its thread's job, with the simulation's storage and real system calls.
void leave_guest(const std::function<void()>& function);

// In thread_values.cpp. They run in the guest. The second is for what a thread that was killed has left.
void destroy_thread_values();
void forget_thread_values();

}  // namespace sluice::posix
