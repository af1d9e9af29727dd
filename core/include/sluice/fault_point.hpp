// Places in the application's own code where a simulation may inject a fault.
#pragma once

#include <sluice/scope.hpp>

namespace sluice {

/// True when a `call-error` fault strikes here: act as if the operation beside it had failed. A `slow-call` fault
/// makes the job wait here, and a `hung-call` keeps it until its scope is marked; it is also true if that wait was
/// refused. In production it gives false at once, so it may stay in shipped code.
[[nodiscard]] bool fault_point(Scope& scope, Name name, Site site = Site::here());

}  // namespace sluice
