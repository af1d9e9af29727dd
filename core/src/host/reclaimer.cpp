#include "reclaimer.hpp"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "base/block_pool.hpp"
#include "base/stack_pool.hpp"

namespace sluice::detail {
namespace {

constexpr Duration unused_for = std::chrono::seconds{1};
constexpr std::size_t stacks_always_kept = 64;
constexpr std::size_t stacks_at_a_time = 32;
// Fewer stacks or records than this leave too little in the heap to be worth a walk through it.
constexpr std::size_t jobs_in_a_burst = 4096;

}  // namespace

Reclaimer::Reclaimer() : kept_(std::max(spare_stacks(), stacks_always_kept)) {}

Reclaimer::~Reclaimer() { keep_spare_stacks(kept_); }

void Reclaimer::tend(Instant now) {
    const std::size_t spare = spare_stacks();
    unused_ = std::min(unused_, spare);
    if (due_ && now >= *due_) {
        if (unused_ > kept_) {
            const std::size_t count = std::min(unused_ - kept_, stacks_at_a_time);
            keep_spare_stacks(spare - count);
            unused_ -= count;
            unmapped_ += count;
            return;
        }
        due_.reset();
        heap_has_slack_ = std::exchange(unmapped_, 0) >= jobs_in_a_burst || heap_has_slack_;
        if (heap_has_slack_ && surplus_blocks() < jobs_in_a_burst) {
            heap_has_slack_ = false;
            free_spare_blocks();
#ifdef __GLIBC__
            malloc_trim(0);  // by itself, it gives back only the top of the heap
#endif
        }
    }
    if (!due_ && (spare > kept_ || heap_has_slack_ || surplus_blocks() >= jobs_in_a_burst)) {
        heap_has_slack_ = std::exchange(surplus_blocks(), 0) >= jobs_in_a_burst || heap_has_slack_;
        unused_ = spare;
        due_ = now + unused_for;
    }
}

}  // namespace sluice::detail
