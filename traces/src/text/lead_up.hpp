// Picks the few events that explain a failure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>

#include <sluice/trace_file.hpp>

namespace sluice::detail::inline traces {

// Their indexes. The last is the failure, or the last event of a run that died. Empty if the run passed.
std::set<std::uint64_t> lead_up(const TraceSource& trace, std::size_t limit);

}  // namespace sluice::detail::inline traces
