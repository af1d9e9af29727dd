// A low speed is set at connection. A power dip restores the defaults, and the next move runs at full speed.
#include <sluice/models/stage.hpp>

#include "drivers/stage_driver.hpp"
#include "rig.hpp"

namespace hazards::forgotten_setup {

constexpr std::int64_t speed_limit = 2000;

// It reconnects, but assumes that the speed is still set. The fixed version is the plain StageDriver, which sets it at
// each restart.
struct SetsSpeedOnce : drivers::StageDriver {
    SetsSpeedOnce(sluice::Port& port, bool& its_flag) : StageDriver(port), line(port), speed_set(&its_flag) {}

    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(StageDriver::set_up(scope));
        if (!*speed_set) {
            SLUICE_TRY(line.command(scope, "SPEED " + std::to_string(speed_limit)));
            *speed_set = true;
        }
        return {};
    }

    drivers::TextLine line;
    bool* speed_set;
};

template <class Driver>
struct Nudge {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 10s};

    DeviceResult<> attempt(Scope& scope) const { return resident_in<Driver>(scope).call(scope, drivers::Step{500}); }
};

template <class Driver>
void nudge(Simulation& sim, Driver driver) {
    const auto& stage = sim.device<sluice::models::Stage>("stage");
    sim.inject({.kind = FaultKind::ResetAndDisconnect, .when = {.chance = 0.03, .delay = Span{0s, 300ms}}});
    sim.always("the true speed stays within the limit", [&] { return !stage.moving || stage.speed <= speed_limit; });
    boot(sim, "stage", std::move(driver));
    for (int move = 0; move < 5; ++move) {
        sluice::sometimes(sim, !sim.settle(sim.submit(Nudge<Driver>{})), "a power dip fails a move");
    }
}

SLUICE_SCENARIO("forgotten-setup/buggy", sim) { nudge(sim, SetsSpeedOnce{sim.link("stage"), sim.make<bool>()}); }
SLUICE_SCENARIO("forgotten-setup/fixed", sim) {
    nudge(sim, drivers::StageDriver{sim.link("stage"), {""}, speed_limit});
}

}  // namespace hazards::forgotten_setup
