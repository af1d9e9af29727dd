// `serve`: a rig's devices and faults on the real clock.
#pragma once

#include "rigs.hpp"

namespace sluice::rig {

// As `RigSupport::serve`.
runner::Exit serve(const runner::ServeCommand& command, const std::string& text);

}  // namespace sluice::rig
