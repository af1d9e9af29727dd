// What the host does to a simulated application: signals, and blocking calls that take time.
#pragma once

#include <sluice/process_signals.hpp>
#include <sluice/simulation.hpp>

namespace sluice {

/// Sends the application a signal, from the scenario or from `after`. One that it has not declared ends the process, as
/// it would in production: that is a power loss.
void send_signal(Simulation& sim, ProcessSignal signal);

/// For the model of an SDK: the blocking call that this is inside returns that much later, or never for
/// `Duration::max()`. An `OnCancel::Interrupt` ends any other length early. Outside such a call it throws `Misuse`.
void block_for(Simulation& sim, Duration length);

}  // namespace sluice
