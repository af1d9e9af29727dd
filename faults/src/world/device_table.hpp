// The devices and links of one simulation, by name.
#pragma once

#include "sim_link.hpp"

namespace sluice::detail {

// The first use of a name makes it.
SimLink& link_named(SimExecutor& executor, std::string_view name);

}  // namespace sluice::detail
