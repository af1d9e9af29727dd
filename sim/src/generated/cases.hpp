// Generated values in a trace. Each comes from the run's seed, and the header's option "case-N" says how the N-th was
// then made simpler. So a value is never decoded from a file, and stays one that its generator can give.
#pragma once

#include <string_view>

#include "search/trials.hpp"

namespace sluice::detail {

class SimExecutor;

bool is_case_option(std::string_view key, std::string_view value);

// Before the run starts.
void offer_cases(SimExecutor& executor, const TraceHeader& header);

// Makes each generated value of the failure as simple as it will go, and leaves that in the header of the trials.
// `best` holds the choices that go with them. It gives true if any became simpler.
bool shrink_cases(Trials& trials, const Trace& failed, Choices& best);

}  // namespace sluice::detail
