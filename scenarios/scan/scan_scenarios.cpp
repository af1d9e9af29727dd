// The scan, with a door that opens, an operator who aborts, and devices that misbehave.
#include "instrument.hpp"

namespace scan {

using sluice::FaultKind;
using sluice::Span;

// Faults that a protocol without checksums can be expected to survive.
void allow_faults(sluice::Simulation& sim) {
    for (const char* const link : {"stage", "detector", "door"}) {
        sim.chaos(
            {.kinds = {FaultKind::DropRequest, FaultKind::HoldRequest, FaultKind::LateReply, FaultKind::DropReply,
                       FaultKind::SplitFrame, FaultKind::MergeFrames, FaultKind::Trickle, FaultKind::SlowExecution,
                       FaultKind::ExecutionError, FaultKind::DropOutage, FaultKind::HoldOutage, FaultKind::Disconnect,
                       FaultKind::RefuseConnect, FaultKind::ResetAndDisconnect},
             .at = link,
             .chance = 0.01,
             .longest = 3s});
    }
    // No software closes a shutter that it cannot reach, so the laser's link loses two requests at the most.
    sim.inject({.kind = FaultKind::DropRequest, .at = "laser", .when = {.chance = 0.03}, .at_most = 2});
    sim.inject({.kind = FaultKind::DropReply, .at = "laser", .when = {.chance = 0.03}});
    sim.inject({.kind = FaultKind::LateReply, .at = "laser", .when = {.chance = 0.03}, .length = Span{1ms, 1s}});
}

bool is_true_to_the_sample(const std::vector<std::int64_t>& image) {
    for (std::int64_t index = 0; index < Grid{}.size(); ++index) {
        if (image.at(index) != Instrument::brightness_at(Grid{}[index])) {
            return false;
        }
    }
    return true;
}

SLUICE_SCENARIO("scan/door-and-abort", sim) {
    auto& instrument = sim.make<Instrument>(sim);
    allow_faults(sim);
    sim.inject({.kind = FaultKind::AbortAgain,
                .at = "scan",
                .when = {.chance = 0.03, .delay = Span{0s, 500ms}},
                .at_most = 1});
    sim.boot(scanner(instrument.ports)).value();
    sim.submit(Interlock{});
    if (sim.random(2) == 1) {
        sim.after(sim.random(3000) * 1ms, [&] { instrument.door_open = true; });
    }

    const auto image = sim.settle(sim.submit(Scan{}));
    sluice::always(sim, !instrument.laser.open, "the shutter is closed once the scan has answered");
    sluice::sometimes(sim, image == std::unexpected(sluice::Refusal::Cancelled), "the operator aborts a scan");
    sluice::sometimes(sim, !image && image.error().trouble == sluice::Trouble::Latched, "the interlock ends a scan");
    if (image) {
        sluice::always(sim, is_true_to_the_sample(*image), "each reading is lit, at rest and in its place");
    }

    sim.heal();
    sim.advance(20s);
    instrument.door_open = false;
    const auto again = sim.settle(sim.submit(Scan{}));
    sluice::always(sim, again && is_true_to_the_sample(*again), "a scan succeeds once the faults have ended");
}

SLUICE_SCENARIO("scan/endurance", sim) { endure(sim, 10s, 3); }

}  // namespace scan
