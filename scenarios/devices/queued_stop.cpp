// A 30 s command is running with more queued, and the emergency stop waits its turn.
#include <sluice/models/stage.hpp>

#include "drivers/stage_driver.hpp"
#include "rig.hpp"

namespace hazards::queued_stop {

using drivers::StageDriver;

struct Traverse {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 5min};

    std::int64_t distance = 300'000;

    DeviceResult<> attempt(Scope& scope) const {
        return resident_in<StageDriver>(scope).call(scope, drivers::Step{distance});
    }
};

// The urgency is the fix. The job also retries, in case the line loses the command.
template <sluice::Urgency Rank>
struct EmergencyStop {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 5min, .retries = 100, .backoff = {.base = 10ms, .cap = 10ms}};
    static constexpr bool idempotent = true;

    static DeviceResult<> attempt(Scope& scope) {
        return drivers::abort_and_confirm<Rank>(scope, resident_in<StageDriver>(scope), 0, 150ms);
    }
};

struct Release {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1s};

    static DeviceResult<> attempt(Scope& scope) {
        resident_in<StageDriver>(scope).reset();
        return {};
    }
};

template <sluice::Urgency Rank>
void traverse(Simulation& sim, const StageDriver& driver) {
    const auto& stage = sim.device<sluice::models::Stage>("stage");
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.1}, .length = Span{1ms, 100ms}});
    boot(sim, "stage", driver);

    bool& pressed = sim.make<bool>();
    sim.on_abort("the emergency stop", [&] {
        pressed = true;
        sim.submit(EmergencyStop<Rank>{});
    });
    allow_abort(sim, "the emergency stop", 0.05, 5s);
    // The stop needs no answer, so only a fault that keeps requests from the device can hold it up.
    using enum FaultKind;
    const auto& trouble = sim.make<LineTrouble>(sim, std::vector{HoldRequest, DropOutage, HoldOutage}, 0s);
    sim.never_for(250ms, "motion after the emergency stop",
                  [&] { return pressed && stage.moving && !trouble.lasts(); });
    for (int queued = 0; queued < 3; ++queued) {
        sim.submit(Traverse{});
    }
    sim.advance(6s);
    sim.heal();
    sim.submit(Traverse{});
    sim.advance(2s);
    if (pressed) {
        sim.advance(1min);
        pressed = false;
        sim.settle(sim.submit(Release{})).value();
        // The first may be the call that finds a stray reply on the line.
        const auto moves = [&] { return sim.settle(sim.submit(Traverse{.distance = 100})).has_value(); };
        const bool moved_at_once = moves();
        sluice::always(sim, moved_at_once || moves(), "it moves after a reset");
    }
}

SLUICE_SCENARIO("queued-stop/buggy", sim) { traverse<sluice::Urgency::Normal>(sim, StageDriver{sim.link("stage")}); }
SLUICE_SCENARIO("queued-stop/fixed", sim) {
    traverse<sluice::Urgency::Latches>(sim, StageDriver{sim.link("stage")}.stopping_first());
}

}  // namespace hazards::queued_stop
