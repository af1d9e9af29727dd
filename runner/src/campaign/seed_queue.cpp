#include "seed_queue.hpp"

#include <algorithm>
#include <utility>

#include "process/probe.hpp"

namespace sluice::runner {
namespace {

// Long enough to hide the fork and the exchange with the runner, and short enough that a death loses little work.
// A check for leaks, which ends each batch, takes far longer than those.
double batch_seconds() { return can_find_leaks() ? 0.5 : 0.05; }

constexpr std::chrono::duration<double> slow_run{0.25};
constexpr std::uint64_t longest_sample_batch = 32;

}  // namespace

std::optional<Batch> SeedQueue::take() {
    if (!returned_.empty()) {
        const Batch batch = returned_.front();
        returned_.pop_front();
        return batch;
    }
    for (std::size_t tried = 0; tried < cursors_.size(); ++tried) {
        const std::size_t scenario = turn_++ % cursors_.size();
        Cursor& cursor = cursors_[scenario];
        if (const std::uint64_t count = cursor.next < cursor.end ? next_size(cursor) : 0; count > 0) {
            return Batch{scenario, std::exchange(cursor.next, cursor.next + count), count};
        }
    }
    return std::nullopt;
}

std::uint64_t SeedQueue::next_size(Cursor& cursor) const {
    const std::uint64_t left = cursor.end - cursor.next;
    if (cursor.round_batch_size != 0) {
        return std::min({left, cursor.round_end - cursor.next, cursor.round_batch_size});
    }
    if (cursor.next >= sample_) {
        // Batches get smaller toward the end, so that the workers finish together.
        return std::min(cursor.size, ((left - 1) / workers_) + 1);
    }
    if (cursor.next == 0) {
        cursor.began = Clock::now();
        return 1;
    }
    if (!cursor.slow && Clock::now() - cursor.began < 2 * slow_run) {
        return 0;
    }
    // The sample's batches are the same for any number of workers, so kept state shows at the same seed. Only where
    // that would leave workers idle for long are they smaller.
    return std::min({left, cursor.next, cursor.slow.value_or(true) ? 2 : longest_sample_batch});
}

void SeedQueue::give_back(const Batch& batch) {
    if (batch.count > 0 && batch.first < cursors_[batch.scenario].end) {
        returned_.insert(std::ranges::upper_bound(returned_, batch.first, {}, &Batch::first), batch);
    }
}

void SeedQueue::pace(const Batch& batch, double seconds, double first_run_seconds) {
    Cursor& cursor = cursors_[batch.scenario];
    cursor.slow = cursor.slow.value_or(first_run_seconds > slow_run.count());
    // A first run may build a table for the whole process. That has to be a small part of its batch.
    const double wanted = std::max(batch_seconds(), 10 * first_run_seconds);
    const auto count = static_cast<double>(batch.count);
    cursor.size = static_cast<std::uint64_t>(std::clamp(count * wanted / std::max(seconds, 1e-6), 1.0, 16 * count));
}

void SeedQueue::open_round(std::size_t scenario, std::uint64_t end, std::uint64_t batch_size) {
    cursors_[scenario].round_end = end;
    cursors_[scenario].round_batch_size = batch_size;
}

void SeedQueue::cut(std::size_t scenario, std::uint64_t position) {
    cursors_[scenario].end = std::min(cursors_[scenario].end, position);
    std::erase_if(returned_, [&](const Batch& batch) { return batch.first >= cursors_[batch.scenario].end; });
}

}  // namespace sluice::runner
