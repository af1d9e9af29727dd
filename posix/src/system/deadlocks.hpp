// Finds threads that will wait for ever, and says where they wait.
#pragma once

#include <string_view>

#include "process.hpp"

namespace sluice::posix {

// That thread has begun to wait, or another has ended. A deadlock fails the run and ends the guest.
void check_for_deadlock(const Thread& thread);

// Whether every thread waits without a limit, and for nothing outside the guest.
bool are_all_stuck(const Process& process);

void report_deadlock(Process& process, std::string_view headline);

}  // namespace sluice::posix
