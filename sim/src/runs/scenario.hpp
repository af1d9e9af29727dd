// One run of a scenario, for the searches, which have to reach its executor first.
#pragma once

#include <functional>

#include "plan.hpp"

namespace sluice::detail {

class SimExecutor;

// `prepare` is called before the body. What it lends to the executor must outlive this call.
Report run_prepared(const Scenario& scenario, const SimulationOptions& options,
                    const std::function<void(SimExecutor&)>& prepare);

// Gives the run's strategy what it can only learn from a scenario.
void prepare_strategy(SimExecutor& executor, const Scenario& scenario, const SimulationOptions& options);

}  // namespace sluice::detail
