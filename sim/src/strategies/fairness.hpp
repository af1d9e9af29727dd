// A job that polls with `yield` would spin for ever under a picker that prefers it to the job that it waits for.
#pragma once

#include <algorithm>

#include <sluice/options.hpp>

#include "base/step.hpp"
#include "executor/generator.hpp"
#include "picker.hpp"

namespace sluice::detail {

class Fairness {
public:
    explicit Fairness(const SimulationOptions& options)
        : allowance_(steps_in_any_order(options)),
          first_patience_(std::uint64_t{256} << Generator{options.seed, 3}.geometric(8)),
          patience_(first_patience_) {}

    // Whether the oldest of the `ready` steps has to run now, whatever the picker would say.
    bool overrules(Instant now, std::uint64_t ready) {
        if (now != instant_) {
            instant_ = now;
            picks_ = passed_over_ = round_ = 0;
            patience_ = first_patience_;
        }
        if (passed_over_ > patience_ + (8 * ready)) [[unlikely]] {
            round_ = ready;
            passed_over_ = 0;
            patience_ /= 2;
        }
        if (++picks_ > allowance_ || round_ > 0) [[unlikely]] {
            round_ -= std::min<std::uint64_t>(round_, 1);
            return true;
        }
        return false;
    }

    void note_pick(const Step& picked, const Step& oldest) {
        const bool starts_a_job = picked.kind == StepKind::Job && picked.turn == 0;
        // A product, because a random pick would make this a branch that cannot be predicted.
        passed_over_ = (passed_over_ + 1) * static_cast<std::uint64_t>(&picked != &oldest) * (starts_a_job ? 0 : 1);
    }

private:
    std::uint64_t allowance_;       // of picks at one instant
    std::uint64_t first_patience_;  // long in a few runs, so that long overtakings are tried too
    std::uint64_t patience_;
    Instant instant_;
    std::uint64_t picks_ = 0;
    std::uint64_t passed_over_ = 0;  // picks since the oldest step ran or a job started
    std::uint64_t round_ = 0;        // picks left in which every ready step gets its turn
};

}  // namespace sluice::detail
