// Picks the few events that explain a failure.
#pragma once

#include <set>

#include "explain/explanation.hpp"

namespace sluice::detail::inline traces {

inline std::set<std::uint64_t> lead_up(const TraceSource& trace, std::size_t limit) {
    std::set<std::uint64_t> events;
    for (const Explanation::Step& step : explain(trace, limit + 1).steps) {
        events.insert(step.event);
    }
    return events;
}

}  // namespace sluice::detail::inline traces
