// Reads the bytes of a recorder's file, whatever has happened to them.
#pragma once

#include <sluice/flight_recorder.hpp>

namespace sluice::detail::inline traces {

// `is_live` says that its program is still recording.
Result<Trace, std::string> recover_ring(std::string_view bytes, bool is_live);

}  // namespace sluice::detail::inline traces
