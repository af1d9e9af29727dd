// Of three axes, one acknowledges "stop" and keeps going. The cleanup waits on it, and never reaches the others.
#include <array>
#include <vector>

#include <sluice/models/stage.hpp>

#include "drivers/stage_driver.hpp"
#include "rig.hpp"

namespace hazards::ignored_stop {

using drivers::StageDriver;

constexpr std::size_t axes = 3;

struct Jog {
    static constexpr auto name = "jog";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1min};
    static constexpr auto cleanup_timeout = 5s;

    std::array<bool, axes>* reported;  // the axes that would not stop

    static DeviceResult<> attempt(Scope& scope) {
        for (std::size_t axis = 0; axis < axes; ++axis) {
            SLUICE_TRY(resident_in<StageDriver>(scope).call(scope, drivers::MoveTo{1'000'000, axis}));
        }
        SLUICE_TRY(scope.sleep(500ms));
        return {};
    }

    static DeviceResult<> stop(Scope& scope, std::size_t axis) {
        const auto& stage = resident_in<StageDriver>(scope);
        SLUICE_TRY(stage.call(scope, drivers::Stop{axis}));
        return drivers::wait_for_rest(scope, stage, {}, axis);
    }
};

struct StopInTurn : Jog {
    static DeviceResult<> cleanup(Scope& scope) {
        for (std::size_t axis = 0; axis < axes; ++axis) {
            SLUICE_TRY(stop(scope, axis));
        }
        return {};
    }
};

// Each axis gets a limit of its own, and no failure keeps the next from being tried. It goes on until each has been
// seen at rest, and its own limit is long enough to outlast an outage.
struct StopOrAbortEach : Jog {
    static constexpr auto cleanup_timeout = 5min;

    DeviceResult<> cleanup(Scope& scope) const {
        const auto& stage = resident_in<StageDriver>(scope);
        std::vector<std::size_t> moving;
        for (std::size_t axis = 0; axis < axes; ++axis) {
            if (!scope.within(500ms, [&](Scope& inner) { return stop(inner, axis); })) {
                reported->at(axis) = true;
                if (!drivers::abort_and_confirm(scope, stage, axis, 500ms)) {
                    moving.push_back(axis);
                }
            }
        }
        // An abort cuts a resynchronisation short, so the tries have to leave more and more time for one.
        for (Duration limit = 1s; !moving.empty(); limit = limit * 2) {
            SLUICE_TRY(scope.sleep(10ms));
            std::erase_if(moving, [&](std::size_t axis) {
                return drivers::abort_and_confirm(scope, stage, axis, limit).has_value();
            });
        }
        return {};
    }
};

template <class Job>
void jog(Simulation& sim) {
    const std::vector<std::string> names{"X", "Y", "Z"};
    std::array<const sluice::models::Stage*, axes> stages{};
    for (std::size_t axis = 0; axis < axes; ++axis) {
        stages.at(axis) = &sim.device<sluice::models::Stage>({names[axis], "controller"}, names[axis]);
    }
    // Software could do nothing about an axis that ignored the abort too.
    sim.inject({.kind = FaultKind::NoEffect, .when = {.chance = 0.03}, .at_most = 1});
    allow_abort(sim, "jog", 0.05, 500ms);
    boot(sim, "stage", StageDriver{sim.link("controller"), names});

    auto& reported = sim.make<std::array<bool, axes>>();
    static_cast<void>(sim.settle(sim.submit(Job{{&reported}})));
    for (std::size_t axis = 0; axis < axes; ++axis) {
        sluice::always(sim, !stages.at(axis)->moving, "every axis is at rest");
        sluice::always(sim, reported.at(axis) || stages.at(axis)->aborts == 0,
                       "an axis that needed an abort is reported");
        sluice::sometimes(sim, stages.at(axis)->aborts > 0 || stages.at(axis)->moving, "an axis ignores its stop");
    }
}

SLUICE_SCENARIO("ignored-stop/buggy", sim) { jog<StopInTurn>(sim); }
SLUICE_SCENARIO("ignored-stop/fixed", sim) { jog<StopOrAbortEach>(sim); }

}  // namespace hazards::ignored_stop
