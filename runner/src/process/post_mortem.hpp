// Turns the death of a process into the report of the run that it was making.
#pragma once

#include <string>

#include <sluice/trace.hpp>

#include "child.hpp"
#include "isolate.hpp"

namespace sluice::runner {

// Ends the events that were witnessed with the failure, and makes the report that the run never gave. If the run
// had failed before, the trace's report holds that verdict already, and keeps it.
void conclude_crash(Trace& trace, const Death& death);

// Whether the run's process died or hung, whatever its verdict is.
bool has_died(const Report& report);
bool has_hung(const Report& report);

// As much of the death as a crashed run's report tells.
Death death_in(const Report& report);

// "SIGSEGV", "stack overflow", "hang" and so on.
std::string cause_of(const Death& death);

// Whether the process was ended by a signal that other processes send.
bool was_killed(const Death& death);

// Whether a death that does not repeat can be put down to an operator, the kernel or a stalled machine.
bool came_from_outside(const Death& death);

Nondeterminism unrepeated_death(const std::string& scenario, const Death& death);

// The part of a dead process's output that is worth showing, as printable lines.
std::string last_words(std::string_view output);

}  // namespace sluice::runner
