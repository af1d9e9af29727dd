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

// The twins differ in this urgency alone.
template <sluice::Urgency Rank>
struct EmergencyStop {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 5min};

    static DeviceResult<> attempt(Scope& scope) {
        return resident_in<StageDriver>(scope).call(scope, drivers::Abort<Rank>{});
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
void traverse(Simulation& sim) {
    const auto& stage = sim.device<sluice::models::Stage>("stage");
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.1}, .length = Span{1ms, 100ms}});
    boot(sim, "stage", StageDriver{sim.link("stage")});

    bool& pressed = sim.make<bool>();
    sim.on_abort("the emergency stop", [&] {
        pressed = true;
        sim.submit(EmergencyStop<Rank>{});
    });
    allow_abort(sim, "the emergency stop", 0.05, 5s);
    sim.never_for(250ms, "motion after the emergency stop", [&] { return pressed && stage.moving; });
    for (int queued = 0; queued < 3; ++queued) {
        sim.submit(Traverse{});
    }
    sim.advance(6s);
    sim.heal();
    sim.submit(Traverse{});
    sim.advance(2s);
    if (std::exchange(pressed, false)) {
        sim.settle(sim.submit(Release{})).value();
        sluice::always(sim, sim.settle(sim.submit(Traverse{.distance = 100})).has_value(), "it moves after a reset");
    }
}

SLUICE_SCENARIO("queued-stop/buggy", sim) { traverse<sluice::Urgency::Normal>(sim); }
SLUICE_SCENARIO("queued-stop/fixed", sim) { traverse<sluice::Urgency::Latches>(sim); }

}  // namespace hazards::queued_stop
