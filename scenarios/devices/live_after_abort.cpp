// An output is switched on for 10 s, and off only on the success path. Making it safe takes 2 s of commands.
#include <sluice/models/laser.hpp>

#include "drivers/laser_driver.hpp"
#include "rig.hpp"

namespace hazards::live_after_abort {

using drivers::LaserDriver;

struct Exposure {
    static constexpr auto name = "expose";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1min};

    static DeviceResult<> shine(Scope& scope) {
        SLUICE_TRY(resident_in<LaserDriver>(scope).call(scope, drivers::SetPower{100}));
        SLUICE_TRY(scope.sleep(10s));
        return {};
    }
};

// An abort leaves at the first SLUICE_TRY.
struct SafeAtTheEnd : Exposure {
    static DeviceResult<> attempt(Scope& scope) {
        SLUICE_TRY(shine(scope));
        return resident_in<LaserDriver>(scope).call(scope, drivers::SetPower{0});
    }
};

// A cleanup runs after every attempt, and no cancel enters it. It does not give up at the first lost reply, and its
// limit is long enough to outlast an outage.
struct SafeInCleanup : Exposure {
    static constexpr auto cleanup_timeout = 1min;

    static DeviceResult<> attempt(Scope& scope) { return shine(scope); }
    static DeviceResult<> cleanup(Scope& scope) { return drivers::ramp_down(scope, resident_in<LaserDriver>(scope)); }
};

template <class Job>
void expose(Simulation& sim) {
    const auto& laser = sim.device<sluice::models::Laser>("laser");
    sim.inject({.kind = FaultKind::SlowExecution, .when = {.chance = 0.1}, .length = Span{1ms, 50ms}});
    boot(sim, "laser", LaserDriver{sim.link("laser")});

    auto& exposure = sim.make<sluice::HandleOf<Job>>(sim.submit(Job{}));
    bool& aborted = sim.make<bool>();
    sim.on_abort("the abort button", [&] {
        aborted = true;
        exposure.cancel();
    });
    allow_abort(sim, "the abort button", 0.02, 12s);
    // The ramp needs an answer to each step, so any fault of the line can hold it up.
    using enum FaultKind;
    const std::vector holding_up{DropRequest, HoldRequest,    DuplicateRequest, CorruptRequest, LateReply,
                                 DropReply,   DuplicateReply, CorruptReply,     Unsolicited,    CutFrame,
                                 Trickle,     DropOutage,     HoldOutage,       Disconnect,     CutRequest};
    const auto& trouble = sim.make<LineTrouble>(sim, holding_up, 3s);
    sim.never_for(3s, "the output is on after an exit",
                  [&] { return laser.power > 0 && (exposure.done() || (aborted && !trouble.lasts())); });
    sluice::sometimes(sim, sim.settle(exposure) == std::unexpected(sluice::Refusal::Cancelled),
                      "an exposure is aborted");
}

SLUICE_SCENARIO("live-after-abort/buggy", sim) { expose<SafeAtTheEnd>(sim); }
SLUICE_SCENARIO("live-after-abort/fixed", sim) { expose<SafeInCleanup>(sim); }

}  // namespace hazards::live_after_abort
