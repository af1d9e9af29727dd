// A campaign as a Slurm job array. Slurm does the scheduling; shards report through a folder that the nodes share.
#pragma once

#include "commands/commands.hpp"
#include "results.hpp"

namespace sluice::runner {

// Submits one task for each shard, waits, submits again those that left no report, and merges.
Results run_on_slurm(const CampaignCommand& command, CampaignPlan plan);

}  // namespace sluice::runner
