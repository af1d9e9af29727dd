// The simulated time of day. It is a function of virtual time and touches no timer. It goes on through a crash.
#pragma once

#include <sluice/wall_time.hpp>

namespace sluice::detail {

class SimExecutor;

void set_wall_clock(SimExecutor& executor, const WallTime& time);

}  // namespace sluice::detail
