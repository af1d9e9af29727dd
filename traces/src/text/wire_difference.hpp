// Compares what the ports of two traces carried, so that a recording from the field can be set beside its simulation.
#pragma once

#include <sluice/describe.hpp>

namespace sluice::detail::inline traces {

// Each port's bytes in each direction are one stream. Times, and the pieces in which bytes came, do not count. Where a
// recorder has dropped events, its streams need only be found within the other's. The index is of an event on the left.
// With no byte to compare, they count as different.
std::optional<Difference> describe_wire_difference(const TraceSource& left, const std::string& left_label,
                                                   const TraceSource& right, const std::string& right_label);

}  // namespace sluice::detail::inline traces
