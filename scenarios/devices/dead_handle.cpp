// A USB reset drops the link for 2 s, and the old connection never works again.
#include <sluice/models/sensor.hpp>

#include "drivers/sensor_driver.hpp"
#include "rig.hpp"

namespace hazards::dead_handle {

// It opens the port once, and trusts that handle for good. The fixed version is the plain SensorDriver, which connects
// anew at each restart.
struct OpensOnce : drivers::SensorDriver {
    OpensOnce(sluice::Port& port, bool& its_flag) : SensorDriver(port), opened(&its_flag) {}

    DeviceResult<> set_up(Scope& scope) const {
        return std::exchange(*opened, true) ? resynchronise(scope) : SensorDriver::set_up(scope);
    }

    bool* opened;
};

template <class Driver>
struct Log {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 1h};

    int* readings;

    DeviceResult<> attempt(Scope& scope) const {
        for (;;) {
            *readings += resident_in<Driver>(scope).call(scope, drivers::Measure{}) ? 1 : 0;
            SLUICE_TRY(scope.sleep(500ms));
        }
    }
};

template <class Driver>
void log_readings(Simulation& sim, Driver driver) {
    sim.device<sluice::models::Sensor>("probe");
    sim.inject({.kind = FaultKind::Disconnect,
                .when = {.chance = 0.02, .delay = Span{0s, 500ms}},
                .lasts = sluice::Lasting::window(2s)});
    boot(sim, "probe", std::move(driver));

    int& readings = sim.make<int>();
    sim.submit(Log<Driver>{&readings});
    sim.advance(5s);
    sim.heal();
    sim.advance(100ms);
    // A request that a fault has held up may still take 10 s, and a backoff 5 s more.
    sim.eventually(20s, "work succeeds once the faults have ended",
                   [&, before = readings] { return readings > before; });
}

SLUICE_SCENARIO("dead-handle/buggy", sim) { log_readings(sim, OpensOnce{sim.link("probe"), sim.make<bool>()}); }
SLUICE_SCENARIO("dead-handle/fixed", sim) { log_readings(sim, drivers::SensorDriver{sim.link("probe")}); }

}  // namespace hazards::dead_handle
