// Scripts are about faults, so faults/ defines this.
#pragma once

#include <string>

namespace sluice::detail {

class SimExecutor;

// Throws ScriptError.
void load_script(SimExecutor& executor, const std::string& text);

}  // namespace sluice::detail
