// The application that the cases of speed and scale share.
#pragma once

#include <cstdint>

#include <sluice/simulation.hpp>
#include <sluice/sluice.hpp>

#include "benchmark.hpp"

namespace sluice::benchmark::application {

enum class Lanes : std::uint8_t { Any, Serial };

constexpr auto lane_catalog(Lanes /*unused*/) {
    return LaneCatalog{default_lane(Lanes::Any, "any"), serial(Lanes::Serial, "serial").queue(1'000'000)};
}

// Boots, and gives the answer of a job that must succeed.
auto boot_and_settle(Simulation& sim, auto job) {
    sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    return sim.settle(sim.submit(std::move(job))).value();
}

// Stops the simulation, and gives the virtual time at which it had ended.
inline Duration finish_and_check(Simulation& sim) {
    const Report outcome = sim.finish();
    require(outcome.verdict == Verdict::Passed,
            outcome.verdict == Verdict::Passed ? "" : "it passed: " + outcome.message);
    return outcome.elapsed;
}

}  // namespace sluice::benchmark::application
