// What the scenarios about the journal share: a host that loses power, and a disk that suffers from it.
#pragma once

#include <chrono>
#include <cstdint>

#include <sluice/sim.hpp>

namespace power_cuts {

using namespace std::chrono_literals;
using sluice::FaultKind;

// `chance` is at each wait of any job. The power goes up to `delay` after that wait begins.
inline void allow(sluice::Simulation& sim, double chance, sluice::Duration delay) {
    sim.inject(
        {.kind = FaultKind::PowerLoss, .when = {.chance = chance, .delay = sluice::Span{0s, delay}}, .at_most = 3});
    sim.inject({.kind = FaultKind::TornWrite, .when = {.chance = 0.5}});
    sim.inject({.kind = FaultKind::LoseUnsynced, .when = {.chance = 0.3}});
    sim.inject({.kind = FaultKind::SlowDisk, .when = {.chance = 0.2}, .length = sluice::Span{10ms, 300ms}});
}

// Runs the job that `start` submits, and again after each power loss, until it answers with the power on.
template <class App>
auto see_through(sluice::Simulation& sim, auto start) {
    for (;;) {
        const auto journal = sim.journal<App>();
        auto answer = sim.settle(start());
        if (sim.booted()) {
            return answer;
        }
        sim.advance(sim.random(500) * 1ms);
        sim.reboot().value();
        sluice::always(sim, sim.journal<App>().last() >= journal.durable(), "what was durable survives");
        sluice::sometimes(sim, sim.journal<App>().recovery().torn_bytes > 0, "a reboot drops a torn tail");
    }
}

}  // namespace power_cuts
