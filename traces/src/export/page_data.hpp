// The data that a timeline carries for its script. traces/page/run.js describes it.
#pragma once

#include <cstdint>

#include <sluice/trace_file.hpp>

#include "explain/explanation.hpp"
#include "file/whole_file.hpp"

namespace sluice::detail::inline traces {

// The indexes of the events that a page holds.
struct Stretch {
    std::uint64_t first;
    std::uint64_t end;
};

void write_page_data(const TraceSource& trace, const Explanation& explanation, Stretch stretch, WholeFile& out);

}  // namespace sluice::detail::inline traces
