// What a worker process does: it has one batch of seeds after another run, and each is answered with its Results.
// It runs none itself, so each batch starts in a fresh process, whatever came before.
#pragma once

#include <cstdint>
#include <span>

#include <sluice/scenario.hpp>

#include "results.hpp"

namespace sluice::runner {

struct Batch {
    std::size_t scenario = 0;
    std::uint64_t first = 0;  // a position among this shard's seeds
    std::uint64_t count = 0;
};

[[noreturn]] void serve_batches(Mailbox& mailbox, std::span<const Scenario* const> scenarios, const CampaignPlan& plan,
                                bool repeat_runs);

}  // namespace sluice::runner
