// A relative move is acknowledged only when it ends, which from far away is after the timeout. The retry moves again.
#include <sluice/models/stage.hpp>

#include "drivers/stage_driver.hpp"
#include "rig.hpp"

namespace hazards::double_move {

using drivers::StageDriver;

struct Shift {
    static constexpr auto name = "shift";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 5s, .retries = 3};
    static constexpr bool idempotent = true;  // without this, an attempt in doubt would not be retried

    std::int64_t distance;
};

// It is not idempotent at all.
struct ShiftByStep : Shift {
    DeviceResult<> attempt(Scope& scope) {
        return resident_in<StageDriver>(scope).call(scope, drivers::Step{distance});
    }
};

// The target is worked out once, so a retry asks for the same place.
struct ShiftToTarget : Shift {
    std::optional<std::int64_t> target{};

    DeviceResult<> attempt(Scope& scope) {
        const auto& stage = resident_in<StageDriver>(scope);
        if (!target) {
            const std::int64_t start = SLUICE_TRY(stage.call(scope, drivers::AskStatus{})).position;
            if (SLUICE_TRY(stage.call(scope, drivers::AskStatus{})).position != start) {
                return sluice::garbled("the axis gave two different positions");
            }
            target = start + distance;
        }
        SLUICE_TRY(stage.call(scope, drivers::MoveTo{*target}));
        return drivers::wait_for_rest(scope, stage, target);
    }
};

template <class Job>
void shift(Simulation& sim) {
    const auto& stage = sim.device<sluice::models::Stage>("stage");
    sim.inject({.kind = FaultKind::SlowExecution, .when = {.chance = 0.05}, .length = Span{100ms, 2s}});
    sim.inject({.kind = FaultKind::DropReply, .when = {.chance = 0.02}});
    boot(sim, "stage", StageDriver{sim.link("stage")});

    const std::int64_t distance = 1000 + sim.random(45'000);
    const bool arrived = sim.settle(sim.submit(Job{{distance}})).has_value();
    sim.advance(1min);
    sluice::always(sim, arrived ? stage.travelled == distance : stage.travelled <= distance,
                   "the axis moves once per request");
    sluice::sometimes(sim, arrived, "the axis arrives");
}

SLUICE_SCENARIO("double-move/buggy", sim) { shift<ShiftByStep>(sim); }
SLUICE_SCENARIO("double-move/fixed", sim) { shift<ShiftToTarget>(sim); }

}  // namespace hazards::double_move
