// A cancel arrives between sending a goal and its acknowledgement, so there is no id to cancel. The goal runs on.
#include <sluice/models/stage.hpp>

#include "drivers/stage_driver.hpp"
#include "rig.hpp"

namespace hazards::orphan_goal {

using drivers::StageDriver;

struct Navigate {
    static constexpr auto name = "navigate";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1min};
    static constexpr auto cleanup_timeout = 10s;
    static constexpr std::int64_t goal = 10'000;

    std::optional<std::int64_t> id{};

    DeviceResult<> send(Scope& scope) {
        id = SLUICE_TRY(resident_in<StageDriver>(scope).call(scope, drivers::SendGoal{goal}));
        return {};
    }

    static DeviceResult<> follow(Scope& scope) {
        return drivers::wait_for_rest(scope, resident_in<StageDriver>(scope), goal);
    }

    DeviceResult<> cleanup(Scope& scope) const {
        return id ? resident_in<StageDriver>(scope).call(scope, drivers::CancelGoal{*id}) : DeviceResult<>{};
    }
};

struct SendAndFollow : Navigate {
    DeviceResult<> attempt(Scope& scope) {
        SLUICE_TRY(send(scope));
        return follow(scope);
    }
};

// A cancel now waits until the id is known. The line can still lose or damage the id, so the cleanup makes sure.
struct SendWholeAndFollow : Navigate {
    static constexpr auto cleanup_timeout = 5min;

    DeviceResult<> attempt(Scope& scope) {
        SLUICE_TRY(scope.uninterrupted(5s, [&](Scope& inner) { return send(inner); }));
        return follow(scope);
    }

    DeviceResult<> cleanup(Scope& scope) const {
        const auto& robot = resident_in<StageDriver>(scope);
        if (Navigate::cleanup(scope) &&
            scope.within(1s, [&](Scope& inner) { return drivers::wait_for_rest(inner, robot); })) {
            return {};
        }
        for (Duration limit = 1s; !drivers::abort_and_confirm(scope, robot, 0, limit); limit = limit * 2) {
            SLUICE_TRY(scope.sleep(10ms));
        }
        return {};
    }
};

template <class Job>
void navigate(Simulation& sim) {
    const auto& robot = sim.device<sluice::models::Stage>("robot");
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.05}, .length = Span{10ms, 500ms}});
    allow_abort(sim, "navigate", 0.02, 500ms);
    boot(sim, "robot", StageDriver{sim.link("robot")});

    const bool arrived = sim.settle(sim.submit(Job{})).has_value();
    sim.never_for(10ms, "device work outlives its job", [&] { return robot.commanded; });
    sim.advance(1s);
    sluice::sometimes(sim, !arrived && robot.travelled > 0, "a goal is cancelled on the way");
}

SLUICE_SCENARIO("orphan-goal/buggy", sim) { navigate<SendAndFollow>(sim); }
SLUICE_SCENARIO("orphan-goal/fixed", sim) { navigate<SendWholeAndFollow>(sim); }

}  // namespace hazards::orphan_goal
