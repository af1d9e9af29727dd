// Which release of Sluice made a trace, and whether a new run ends as that trace did.
#pragma once

#include <optional>
#include <string>

#include <sluice/trace.hpp>

namespace sluice::detail {

// A header's `build` is the caller's to fill, so the library keeps its version in this option.
inline constexpr const char* release_option = "release";

// Marks the header as one of this release.
void stamp_release(TraceHeader& header);

// The version of the release that made the trace, if that is older than this one.
std::optional<std::string> earlier_release(const TraceHeader& header);

// Whether the run has the verdict and the property of the trace, by the rules of the release that made the trace.
bool ends_as(const Trace& recorded, const Report& report);

}  // namespace sluice::detail
