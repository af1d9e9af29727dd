// The body of a worker process. It runs each batch of seeds in a fresh child process, and answers with the batch's
// Results. The worker runs no scenario itself, so no batch depends on an earlier one.
#pragma once

#include <cstdint>
#include <span>

#include <sluice/scenario.hpp>

#include "guidance.hpp"
#include "results.hpp"

namespace sluice::runner {

struct Batch {
    std::size_t scenario = 0;
    std::uint64_t first = 0;  // a position among this shard's seeds
    std::uint64_t count = 0;
};

// `guidance` has one for each scenario, or none.
[[noreturn]] void serve_batches(Mailbox& mailbox, std::span<const Scenario* const> scenarios,
                                std::span<const Guidance> guidance, const CampaignPlan& plan,
                                const Isolation& isolation);

}  // namespace sluice::runner
