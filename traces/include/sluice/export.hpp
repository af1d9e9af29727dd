// Traces for browsers and other programs. Each file is written whole or not at all.
#pragma once

#include <cstdint>
#include <string>

#include <sluice/trace_file.hpp>

namespace sluice {

enum class ExportFormat : std::uint8_t {
    Html,      ///< the timeline: one page that needs no network (docs/timeline.md)
    Perfetto,  ///< the Chrome JSON trace format
    Json,      ///< everything in the trace (docs/formats.md)
};

[[nodiscard]] Result<void, std::string> export_trace(const TraceSource& trace, ExportFormat format,
                                                     const std::string& path);

}  // namespace sluice
