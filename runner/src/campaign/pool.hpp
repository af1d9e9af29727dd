// The search itself: worker processes, fed batches of seeds.
#pragma once

#include <span>

#include <sluice/scenario.hpp>

#include "progress.hpp"
#include "results.hpp"

namespace sluice::runner {

// How many processors this process may use.
std::uint64_t available_processors();

// Makes the runs of `results.plan` on `results.workers` processes, and adds them up. It returns early at Ctrl-C, and
// leaves no process behind. The failures have no traces yet. `corpus` is the folder for a guided campaign.
void run_workers(std::span<const Scenario* const> scenarios, const Isolation& isolation, const std::string& corpus,
                 Results& results, Progress& progress);

}  // namespace sluice::runner
