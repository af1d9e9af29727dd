// What the strategies that go by priority share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "kernel/job_record.hpp"

namespace sluice::detail {

// Orders steps by a tier, and within one by the highest 40 of some bits. The least runs first.
inline constexpr std::uint64_t highest_tier = (1U << 20U) - 1;
constexpr std::uint64_t ranked(std::uint64_t tier, std::uint64_t bits) { return (tier << 44U) | (bits >> 24U << 4U); }
constexpr std::uint64_t tier_of(std::uint64_t key) { return key >> 44U; }

// Few steps are ready together as a rule, and a search of those needs no branch. The rest go to a heap.
class Ranking {
public:
    struct Top {
        Step& step;
        std::uint64_t key;
    };

    [[nodiscard]] bool empty() const { return count_ == 0 && rest_.empty(); }

    [[nodiscard]] Top top() const {
        std::uint64_t least = UINT64_MAX;
        for (std::uint32_t at = 0; at < count_; ++at) {
            least = std::min(least, keys_[at]);
        }
        if (!rest_.empty() && rest_.top_key() <= least) [[unlikely]] {
            return {rest_.top(), static_cast<std::uint64_t>(rest_.top_key())};
        }
        return {*steps_[least & place_bits], least};
    }

    // The key's lowest four bits do not count.
    void push(Step& step, std::uint64_t key) {
        if (count_ == few) [[unlikely]] {
            return rest_.push(step, key);
        }
        put(count_++, step, key);
    }

    void remove(Step& step) {
        if (step.seat < among_few) [[unlikely]] {
            return rest_.remove(step);
        }
        --count_;
        put(step.seat - among_few, *steps_[count_], keys_[count_]);
    }

    // Removes the steps of the lowest tier, and leaves only those in the list.
    void take_tier(std::uint64_t tier, std::vector<Step*>& taken) {
        taken.clear();
        while (!empty() && tier_of(top().key) == tier) {
            remove(*taken.emplace_back(&top().step));
        }
    }

private:
    static constexpr std::uint32_t few = 16;
    static constexpr std::uint64_t place_bits = few - 1;
    static constexpr std::uint32_t among_few = 1U << 31U;

    void put(std::uint32_t at, Step& step, std::uint64_t key) {
        step.seat = among_few + at;
        steps_[at] = &step;
        keys_[at] = (key & ~place_bits) | at;
    }

    std::uint32_t count_ = 0;
    std::array<std::uint64_t, few> keys_;
    std::array<Step*, few> steps_;
    Heap<Step, &Step::seat> rest_;
};

// A job and the timer that ends its sleep are one line of work. Each deadline is another, so that it can beat the job
// or lose to it, and so is each of the world's actors.
inline std::uint64_t strand_of(const Step& step) {
    switch (step.kind) {
        case StepKind::Wake: return step.job->key;
        case StepKind::World: return step.object;
        default: return step.key;
    }
}

}  // namespace sluice::detail
