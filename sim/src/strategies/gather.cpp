// Takes the objects one at a time. A job that is about to touch one waits until all that can come to it have come, and
// then their types and lines take turns in a random order. So neither the number of jobs nor what they did before
// changes the odds of a race between two objects.
#include <vector>

#include "base/key_table.hpp"
#include "executor/generator.hpp"
#include "kernel/job_record.hpp"
#include "picker.hpp"
#include "ranking.hpp"

namespace sluice::detail {
namespace {

class GatherPicker final : public Picker {
public:
    explicit GatherPicker(std::uint64_t seed) : generator_(seed, 12) { prefers_some_jobs = true; }

    void add(Step& step) override {
        if (step.kind != StepKind::Job || step.object == 0) {
            ranking_.push(step, ranked(free_tier, generator_.next()));
        } else if (step.object == open_) {
            ranking_.push(step, ranked(open_tier, rank_of(step)));
        } else {
            ranking_.push(step, ranked(tier_of_object(step.object), 0));
        }
    }

    void remove(Step& step) override { ranking_.remove(step); }

    Step& pick(const Moment& /*moment*/) override {
        const Ranking::Top top = ranking_.top();
        return tier_of(top.key) > open_tier ? open(top.step.object, tier_of(top.key)) : top.step;
    }

private:
    static constexpr std::uint64_t free_tier = 0;
    static constexpr std::uint64_t open_tier = 1;

    // An object that is met later is opened sooner, since a job may have to pass it on its way to the earlier one.
    std::uint64_t tier_of_object(std::uint64_t object) {
        const auto [tier, is_new] = tiers_.at(object);
        if (is_new) {
            tier = lowest_tier_ = lowest_tier_ > open_tier + 1 ? lowest_tier_ - 1 : highest_tier;
        }
        return tier;
    }

    // Jobs of one type at one line have one rank, and differ only in its lowest bits.
    std::uint64_t rank_of(const Step& step) {
        const auto [rank, is_new] = ranks_.at(combine(step.job->name().hash() + step.object, step.job->line));
        if (is_new) {
            rank = generator_.next();
        }
        return rank ^ (generator_.next() >> 20U);
    }

    [[gnu::noinline]] Step& open(std::uint64_t object, std::uint64_t tier) {
        open_ = object;
        ranking_.take_tier(tier, gathered_);
        for (Step* const step : gathered_) {
            ranking_.push(*step, ranked(open_tier, rank_of(*step)));
        }
        return ranking_.top().step;
    }

    Generator generator_;
    std::uint64_t open_ = 0;  // the object that jobs may touch
    std::uint64_t lowest_tier_ = 0;
    KeyTable<std::uint64_t> tiers_;
    KeyTable<std::uint64_t> ranks_;
    Ranking ranking_;
    std::vector<Step*> gathered_;
};

}  // namespace

std::unique_ptr<Picker> make_gather_picker(std::uint64_t seed) { return std::make_unique<GatherPicker>(seed); }

}  // namespace sluice::detail
