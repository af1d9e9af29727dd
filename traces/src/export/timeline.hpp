// The timeline page, with what only the runner knows of a trace.
#pragma once

#include <string>

#include <sluice/trace_file.hpp>

#include "explain/explanation.hpp"

namespace sluice::detail::inline traces {

// Both are plain text, and either may be empty.
struct TimelineLinks {
    std::string index_file{};  // relative to the timeline
    std::string replay_command{};
};

[[nodiscard]] Result<void, std::string> export_timeline(const TraceSource& trace, const TimelineLinks& links,
                                                        const std::string& path);

// The same with an explanation that is given.
[[nodiscard]] Result<void, std::string> export_timeline(const TraceSource& trace, const Explanation& explanation,
                                                        const TimelineLinks& links, const std::string& path);

}  // namespace sluice::detail::inline traces
