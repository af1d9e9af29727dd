// protocols.md
#include <sluice/models/modbus.hpp>
#include <sluice/models/scpi.hpp>
#include <sluice/protocols/modbus.hpp>
#include <sluice/protocols/scpi.hpp>

#include "context.hpp"

namespace manual::protocols {

#include "protocols-1.inc"
#include "protocols-3.inc"

struct Heat : AnyJob<> {
    static sluice::DeviceResult<std::uint16_t> attempt(sluice::Scope& scope) { return heat(scope); }
};

TEST_CASE("The manual's plant writes to one Modbus unit, and reads another") {
    sluice::Simulation sim;
#include "protocols-2.inc"
    sim.boot(plant(port)).value();
    CHECK(sim.settle(sim.submit(Heat{})).value() == 21);
    CHECK(oven.holding_registers[4] == 180);
}

struct MeasureCurrent {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 1min};

    sluice::Port& port;

    sluice::DeviceResult<std::string> attempt(sluice::Scope& scope) const { return current_at_12_volts(scope, port); }
};

TEST_CASE("The manual's supply settles before its current is measured") {
    sluice::Simulation sim;
    sluice::Port& port = sim.tcp_link("supply");
    add_supply(sim);
    sim.boot(application(port)).value();
    CHECK(sim.settle(sim.submit(MeasureCurrent{port})).value() == "0.12");
}

}  // namespace manual::protocols
