// One run of a scenario, for the searches, which have to reach its executor first.
#pragma once

#include <functional>

#include "parcel.hpp"
#include "plan.hpp"

namespace sluice::detail {

class SimExecutor;

using RunResults = std::function<void(Parcel&)>;

// `prepare` is called before the body. What it lends to the executor must outlive this call. The run may be made in
// another process, so `results` has to carry all that the caller reads afterwards.
Report run_prepared(const Scenario& scenario, const SimulationOptions& options,
                    const std::function<void(SimExecutor&)>& prepare, const RunResults& results = {});

// Gives the run's strategy what it can only learn from a scenario.
void prepare_strategy(SimExecutor& executor, const Scenario& scenario, const SimulationOptions& options);

}  // namespace sluice::detail
