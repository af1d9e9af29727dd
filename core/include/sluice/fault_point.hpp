// Places in the application's own code where a simulation may inject a fault.
#pragma once

#include <sluice/scope.hpp>

namespace sluice {

/// Gives true when a `call-error` fault fires here. The caller should then act as if its operation had failed. A
/// `slow-call` fault makes the job wait here, and a `hung-call` makes it wait until its scope is marked. The result is
/// also true if that wait was refused. In production it gives false at once, so it may stay in shipped code.
[[nodiscard]] bool fault_point(Scope& scope, Name name, Site site = Site::here());

}  // namespace sluice
