// Makes the trace and the timeline of each distinct failure, from its seed.
#pragma once

#include <string>

#include "commands/commands.hpp"
#include "progress.hpp"
#include "results.hpp"

namespace sluice::runner {

// Records and shrinks each failure. What cannot be written leaves the campaign `unfinished`, and its failure with
// the command that runs its seed.
void gather_evidence(Results& results, const RunSettings& settings, const std::string& folder, Progress& progress);

// Writes the trace and its page, and fills in the failure's account of them.
void file_evidence(Failure& failure, Recording& recording, const Isolation& isolation, const std::string& folder,
                   const Shard& shard = {});

}  // namespace sluice::runner
