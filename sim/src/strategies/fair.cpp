// A job that polls with `yield` would spin for ever under a picker that prefers it to the job that it waits for.
#include <algorithm>

#include "executor/generator.hpp"
#include "kernel/executor.hpp"
#include "picker.hpp"

namespace sluice::detail {
namespace {

class FairPicker final : public Picker {
public:
    FairPicker(std::unique_ptr<Picker> inner, const SimulationOptions& options, const Kernel& kernel)
        : inner_(std::move(inner)),
          kernel_(kernel),
          allowance_(options.step_limit / 8),
          first_patience_(std::uint64_t{256} << Generator{options.seed, 3}.geometric(8)),
          patience_(first_patience_) {}

    void add(Step& step) override {
        ++ready_;
        inner_->add(step);
    }

    void remove(Step& step) override {
        --ready_;
        inner_->remove(step);
    }

    Step& pick(const Moment& moment) override {
        if (kernel_.clock.time() != instant_) {
            instant_ = kernel_.clock.time();
            picks_ = passed_over_ = round_ = 0;
            patience_ = first_patience_;
        }
        if (passed_over_ > patience_ + (8 * ready_)) {
            round_ = ready_;
            passed_over_ = 0;
            patience_ /= 2;
        }
        // The oldest-first order gets most of the step limit, so that the picker cannot cause a livelock by itself.
        if (++picks_ > allowance_ || round_ > 0) {
            round_ -= std::min<std::uint64_t>(round_, 1);
            return moment.oldest;
        }
        Step& picked = inner_->pick(moment);
        const bool starts_a_job = picked.kind == StepKind::Job && picked.turn == 0;
        passed_over_ = &picked == &moment.oldest || starts_a_job ? 0 : passed_over_ + 1;
        return picked;
    }

    [[nodiscard]] bool sees_lone_steps() const override { return inner_->sees_lone_steps(); }

private:
    std::unique_ptr<Picker> inner_;
    const Kernel& kernel_;
    std::uint64_t allowance_;       // of picks at one instant
    std::uint64_t first_patience_;  // long in a few runs, so that long overtakings are tried too
    std::uint64_t patience_;
    Instant instant_;
    std::uint64_t ready_ = 0;
    std::uint64_t picks_ = 0;
    std::uint64_t passed_over_ = 0;  // picks since the oldest step ran or a job started
    std::uint64_t round_ = 0;        // picks left in which every ready step gets its turn
};

}  // namespace

std::unique_ptr<Picker> make_fair(std::unique_ptr<Picker> picker, const SimulationOptions& options,
                                  const Kernel& kernel) {
    return std::make_unique<FairPicker>(std::move(picker), options, kernel);
}

}  // namespace sluice::detail
