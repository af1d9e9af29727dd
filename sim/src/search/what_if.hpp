// Finds out what a failure needs, by making its run again with one thing left out at a time.
#pragma once

#include "runs/plan.hpp"

namespace sluice::detail {

// A line for each fault, for the schedule and for each draw that matters. It makes at most 20 runs, and none once
// `stop` gives true.
std::string what_if(const Trial& trial, const Trace& failed, const std::function<bool()>& stop);

}  // namespace sluice::detail
