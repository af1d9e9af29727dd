// After a move is commanded, the status still shows the previous "idle" for a while. The scan measures too soon.
#include <sluice/models/sensor.hpp>
#include <sluice/models/stage.hpp>

#include "drivers/stage_driver.hpp"
#include "rig.hpp"

namespace hazards::early_done {

using drivers::StageDriver;

constexpr std::int64_t pitch = 500;

// How the scan decides that a move, or a reading, has ended.
struct IdleIsEnough {
    static DeviceResult<> arrive(Scope& scope, std::int64_t /*target*/) {
        return drivers::wait_for_rest(scope, resident_in<StageDriver>(scope));
    }

    static DeviceResult<> leave(Scope& /*scope*/, const drivers::TextLine& /*detector*/) { return {}; }
};

struct IdleAtTheTarget {
    static DeviceResult<> arrive(Scope& scope, std::int64_t target) {
        return drivers::wait_for_rest(scope, resident_in<StageDriver>(scope), target);
    }

    // The answer may have been a stray copy of an earlier one, with the reading still to be taken.
    static DeviceResult<> leave(Scope& scope, const drivers::TextLine& detector) { return detector.get_in_step(scope); }
};

template <class Arrival>
struct ScanLine {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 1min};

    drivers::TextLine detector;
    std::int64_t* target;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(detector.port().connect(scope));
        for (std::int64_t point = 1; point <= 4; ++point) {
            *target = point * pitch;
            SLUICE_TRY(resident_in<StageDriver>(scope).call(scope, drivers::MoveTo{*target}));
            SLUICE_TRY(Arrival::arrive(scope, *target));
            SLUICE_TRY(detector.ask_number(scope, "READ " + std::to_string(point)));
            SLUICE_TRY(Arrival::leave(scope, detector));
        }
        return {};
    }
};

template <class Arrival>
void scan_line(Simulation& sim) {
    auto& stage = sim.device<sluice::models::Stage>("stage");
    stage.start_lag = 55ms;
    auto& target = sim.make<std::int64_t>();
    sim.device<sluice::models::Sensor>("detector").truth = [&](std::int64_t /*point*/) {
        sluice::always(sim, !stage.moving && stage.position == target, "each reading is taken at rest, in place");
        return 0;
    };
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.05}, .length = Span{1ms, 100ms}});
    boot(sim, "stage", StageDriver{sim.link("stage")});
    const auto scanned = sim.settle(sim.submit(ScanLine<Arrival>{drivers::TextLine{sim.link("detector")}, &target}));
    sluice::sometimes(sim, scanned.has_value(), "the whole line is scanned");
}

SLUICE_SCENARIO("early-done/buggy", sim) { scan_line<IdleIsEnough>(sim); }
SLUICE_SCENARIO("early-done/fixed", sim) { scan_line<IdleAtTheTarget>(sim); }

}  // namespace hazards::early_done
