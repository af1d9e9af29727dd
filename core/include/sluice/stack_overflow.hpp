// Naming the job whose stack has overflowed, in production and in simulation.
#pragma once

#include <string_view>

namespace sluice {

/// From now on, a job that overflows its stack on this thread is named on standard error. The fault then goes to the
/// SIGSEGV handler that was there before, or ends the process. A `Runtime` and a `Simulation` call this themselves.
///
/// It sets the process's handler once, and gives this thread an alternate signal stack if it has none.
void name_stack_overflows();

/// For a SIGSEGV handler of your own, on the thread that faulted: the name of the job whose stack's guard holds
/// `si_addr`, or nothing. It neither allocates nor locks.
std::string_view overflowed_job(const void* fault_address) noexcept;

}  // namespace sluice
