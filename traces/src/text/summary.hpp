// What a trace says about its run as a whole.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <sluice/trace_file.hpp>

namespace sluice::detail::inline traces {

// Labels and their values, as recorded: neither is printable yet, and a value may have several lines.
std::vector<std::pair<std::string, std::string>> facts_of(const TraceSource& trace);

// "verdict: words", unless the words begin with the verdict, as those of a deadlock do.
std::string with_verdict(Verdict verdict, const std::string& words);

// "simulated" or "production".
std::string origin_of(const TraceSource& trace);

}  // namespace sluice::detail::inline traces
