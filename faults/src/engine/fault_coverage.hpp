// The coverage of a fault that has a chance, or of a chaos, in one run, and the likely cause if it had none.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "armed.hpp"

namespace sluice::detail {

// The operation lacks the fault's `match`.
void note_mismatch(Armed& armed, const Operation& operation);

// How many faults of one run have been given each name.
using CoverageNames = std::map<std::string, std::uint64_t>;

// `has_target` is false if the run has no device, link or disk for it. `end` is when the run ended.
Tally coverage_of(const Armed& armed, CoverageNames& names, bool has_target, Instant end);

// Gives the cause to a chaos's tally, if it fired nothing.
Tally explained_chaos(Tally chaos);

}  // namespace sluice::detail
