// After a move is commanded, the status still shows the previous "idle" for a while. The scan measures too soon.
#include <sluice/models/sensor.hpp>
#include <sluice/models/stage.hpp>

#include "drivers/stage_driver.hpp"
#include "rig.hpp"

namespace hazards::early_done {

using drivers::StageDriver;

constexpr std::int64_t pitch = 500;

// What the scan takes for the end of a move.
struct IdleIsEnough {
    static DeviceResult<> arrive(Scope& scope, std::int64_t /*target*/) {
        return drivers::wait_for_rest(scope, resident_in<StageDriver>(scope));
    }
};

struct IdleAtTheTarget {
    static DeviceResult<> arrive(Scope& scope, std::int64_t target) {
        return drivers::wait_for_rest(scope, resident_in<StageDriver>(scope), target);
    }
};

template <class Arrival>
struct ScanLine {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 1min};

    drivers::TextLine detector;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(detector.port().connect(scope));
        for (std::int64_t point = 1; point <= 4; ++point) {
            SLUICE_TRY(resident_in<StageDriver>(scope).call(scope, drivers::MoveTo{point * pitch}));
            SLUICE_TRY(Arrival::arrive(scope, point * pitch));
            SLUICE_TRY(detector.ask_number(scope, "READ " + std::to_string(point)));
        }
        return {};
    }
};

template <class Arrival>
void scan_line(Simulation& sim) {
    auto& stage = sim.device<sluice::models::Stage>("stage");
    stage.start_lag = 55ms;
    sim.device<sluice::models::Sensor>("detector").truth = [&](std::int64_t point) {
        sluice::always(sim, !stage.moving && stage.position == point * pitch,
                       "each reading is taken at rest, in place");
        return 0;
    };
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.05}, .length = Span{1ms, 100ms}});
    boot(sim, "stage", StageDriver{sim.link("stage")});
    sim.settle(sim.submit(ScanLine<Arrival>{drivers::TextLine{sim.link("detector")}})).value();
}

SLUICE_SCENARIO("early-done/buggy", sim) { scan_line<IdleIsEnough>(sim); }
SLUICE_SCENARIO("early-done/fixed", sim) { scan_line<IdleAtTheTarget>(sim); }

}  // namespace hazards::early_done
