// Shares out the seeds, taking the scenarios in turn.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "worker.hpp"

namespace sluice::runner {

class SeedQueue {
public:
    // The first `sample` seeds of each scenario are those that are compared with fresh processes.
    SeedQueue(std::size_t scenarios, std::uint64_t seeds, std::uint64_t sample, std::uint64_t workers)
        : cursors_(scenarios, {.end = seeds}), sample_(sample), workers_(workers) {}

    // It may have more later, as long as some batch is still out.
    std::optional<Batch> take();
    void give_back(const Batch& batch);

    // Tells how long a batch took, and its first run.
    void pace(const Batch& batch, double seconds, double first_run_seconds);

    void extend(std::size_t scenario, std::uint64_t end) { cursors_[scenario].end = end; }

    // For a guided campaign: batches of this size, and none from `end` on until the next call.
    void open_round(std::size_t scenario, std::uint64_t end, std::uint64_t batch_size);

    // No more of this scenario, from that position on.
    void cut(std::size_t scenario, std::uint64_t position);

private:
    struct Cursor {
        std::uint64_t next = 0;
        std::uint64_t end = 0;
        std::uint64_t size = 1;
        Clock::time_point began{};
        std::optional<bool> slow{};
        std::uint64_t round_end = 0;
        std::uint64_t round_batch_size = 0;  // 0 if there are no rounds
    };

    // 0 for none yet.
    [[nodiscard]] std::uint64_t next_size(Cursor& cursor) const;

    std::vector<Cursor> cursors_;
    std::deque<Batch> returned_;
    std::uint64_t sample_;
    std::uint64_t workers_;
    std::size_t turn_ = 0;
};

}  // namespace sluice::runner
