// From the text of a TOML script to armed faults and schedule steps.
#pragma once

#include <string>

#include "executor/sim_executor.hpp"

namespace sluice::detail {

// Throws ScriptError.
void load_script(SimExecutor& executor, const std::string& text);

}  // namespace sluice::detail
