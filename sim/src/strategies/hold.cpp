// Holds back the jobs that reach some waits until nothing else is ready. Jobs of one type at one wait are one class, so
// the odds of an order do not fall with the number of jobs. It needs no profile: whether a wait is held is drawn when a
// job first reaches it.
#include <algorithm>
#include <limits>

#include "base/key_table.hpp"
#include "executor/generator.hpp"
#include "kernel/running_job.hpp"
#include "picker.hpp"
#include "ranking.hpp"

namespace sluice::detail {
namespace {

class HoldPicker final : public Picker {
public:
    explicit HoldPicker(std::uint64_t seed) : generator_(seed, 7), salt_(generator_.next()) {
        prefers_some_jobs = true;
        grain_ = static_cast<Grain>(generator_.geometric(2));
        pace_ = static_cast<Pace>(generator_.geometric(2));
        // A program with many waits needs runs in which few are held.
        rarity_ = generator_.one_in(6) ? std::uint64_t{4} << generator_.geometric(4) : 2;
        nested_ = !generator_.one_in(6);
    }

    void add(Step& step) override {
        const auto [site, is_new] = sites_.at(site_of(step));
        if (is_new) {
            site = draw_decision(step);
        }
        const std::uint64_t arrival = site.arrivals++;
        const bool held = arrival >= site.first_held && arrival <= site.last_held;
        ranking_.push(step, ranked(held ? site.tier : 0, rank_of(step)));
    }

    void remove(Step& step) override { ranking_.remove(step); }

    Step& pick(const Moment& /*moment*/) override {
        // A class is let go one by one, or all at once, as if by a barrier.
        const Ranking::Top top = ranking_.top();
        return tier_of(top.key) % 4 == 1 ? release(tier_of(top.key)) : top.step;
    }

private:
    // What tells one wait of a job type from another. A helper that waits for its callers has one line for all of them.
    enum class Grain : std::uint8_t { LineAndObject, Turn, Line };
    // The order among steps that are not held.
    enum class Pace : std::uint8_t { ByStep, ByJob, ByAge };

    static constexpr std::uint32_t never = std::numeric_limits<std::uint32_t>::max();

    static constexpr std::uint32_t heights = highest_tier / 4;

    struct Decision {
        std::uint32_t tier = 0;  // the higher, the longer it is held
        std::uint32_t arrivals = 0;
        std::uint32_t first_held = never;
        std::uint32_t last_held = never;
    };

    [[gnu::noinline]] Step& release(std::uint64_t tier) {
        ranking_.take_tier(tier, released_);
        for (Step* const step : released_) {
            ranking_.push(*step, ranked(0, rank_of(*step)));
        }
        return ranking_.top().step;
    }

    // Only ever compared, because a line's number differs between compilers.
    [[nodiscard]] std::uint64_t site_of(const Step& step) const {
        if (step.kind == StepKind::World) {
            return step.object;
        }
        const JobRecord& job = *step.job;
        std::uint64_t wait = 0;
        if (step.kind == StepKind::Job || step.kind == StepKind::Wake) {
            wait = grain_ == Grain::Turn ? std::min<std::uint64_t>(job.turn, 64) : job.line;
            wait += grain_ == Grain::LineAndObject ? job.object : 0;
        }
        return combine(job.name().hash() + std::to_underlying(step.kind), wait);
    }

    // Most races need a job to stop half way, so some steps are held less often. Holding a job while it has children
    // under way keeps the racing jobs from ever meeting. Holding a job at its start has much the same effect as holding
    // it at its first wait.
    static std::uint64_t dullness_of(const Step& step) {
        if (step.kind != StepKind::Job) {
            return 1;
        }
        const RunningJob* const run = step.job->run;
        if (run == nullptr || run->waits_for == WaitKind::Answer ||
            (run->innermost != nullptr && !run->innermost->family.children.empty())) {
            return 6;
        }
        return step.turn == 1 ? 2 : 1;
    }

    Decision draw_decision(const Step& step) {
        ++met_;
        if (!generator_.one_in(rarity_ * dullness_of(step))) {
            return {};
        }
        // Nested, a hold outlasts all that begin after it, so that what it waits for can run to its end.
        const std::uint64_t height = nested_ ? heights - (met_ % heights) : 1 + generator_.below(heights);
        Decision decision{.tier = static_cast<std::uint32_t>((height * 4) + generator_.below(4)), .first_held = 0};
        if (generator_.one_in(5)) {  // the first few jobs, or iterations of a loop, pass without being held
            decision.first_held = 1 + static_cast<std::uint32_t>(generator_.below(1U << (2 * generator_.geometric(6))));
        }
        if (generator_.one_in(12)) {  // only one arrival is held
            decision.last_held = decision.first_held;
        }
        return decision;
    }

    std::uint64_t rank_of(const Step& step) {
        switch (pace_) {
            case Pace::ByStep: return generator_.next();
            case Pace::ByJob: return scramble(salt_, strand_of(step));
            case Pace::ByAge: break;
        }
        return ++age_ << 24U;
    }

    Generator generator_;
    std::uint64_t salt_;
    Grain grain_;
    Pace pace_;
    std::uint64_t rarity_;  // one wait in this many is held
    bool nested_;
    std::uint32_t met_ = 0;
    std::uint64_t age_ = 0;
    KeyTable<Decision> sites_;
    Ranking ranking_;
    std::vector<Step*> released_;
};

}  // namespace

std::unique_ptr<Picker> make_hold_picker(std::uint64_t seed) { return std::make_unique<HoldPicker>(seed); }

}  // namespace sluice::detail
