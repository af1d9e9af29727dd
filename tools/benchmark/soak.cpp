// Generated trees of jobs under stalls, late timers, aborts and power losses, with every strategy and the checkers on.
// Each run is made twice. It looks for a broken rule, a run that does not repeat, and memory that grows.
#include <string>
#include <tuple>

#include <sluice/fault_script.hpp>
#include <sluice/scenario.hpp>

#include "benchmark.hpp"

namespace sluice::benchmark::soak {

void generated_day(Simulation& sim) {
    using enum FaultKind;
    const Dice dice = [&](std::uint64_t bound) { return sim.random(bound); };
    sim.boot(Builder<>{}.declare(lanes<TreeLane>())).value();
    inject(sim, random_script(dice, {.kinds = {Stall, LateTimer, Abort, PowerLoss},
                                     .at = {"tree-job"},
                                     .faults = 2,
                                     .occasions = 50,
                                     .horizon = std::chrono::seconds{20}}));
    std::ignore = sim.settle(submit_tree(sim, random_tree(dice, {.steps = 1 + dice(200)})));
}

void soak(std::uint64_t seeds) {
    const Scenario scenario{"soak", generated_day};
    std::uint64_t steps = 0;
    std::uint64_t faults = 0;
    double warm = 0;
    const double took = seconds_for([&] {
        for (std::uint64_t seed = 0; seed < seeds; ++seed) {
            const SimulationOptions options{.seed = seed, .strategy = all_strategies()[seed % all_strategies().size()]};
            const Report first = run(scenario, options);
            require(first.verdict == Verdict::Passed, "seed " + std::to_string(seed) + " passes: " + first.message);
            require(run(scenario, options) == first, "seed " + std::to_string(seed) + " repeats");
            steps += first.steps;
            faults += first.faults;
            warm = seed == seeds / 10 ? resident_megabytes() : warm;
        }
    });
    const auto runs = static_cast<double>(seeds);
    report("seeds, each run twice", runs, "seeds");
    report("steps", static_cast<double>(steps) / runs, "a run");
    report("faults", static_cast<double>(faults) / runs, "a run");
    report("speed", 2 * runs / took, "runs/s");
    report("growth after the first tenth", resident_megabytes() - warm, "MB");
}

SLUICE_BENCHMARK("soak/quick") { soak(20'000); }
SLUICE_BENCHMARK("soak/ten-million") { soak(10'000'000); }

}  // namespace sluice::benchmark::soak
