// Two jobs each write a query and then read. Only a serial lane kept them apart, and it has been widened to 2.
#include <sluice/models/sensor.hpp>

#include "drivers/sensor_driver.hpp"
#include "rig.hpp"

namespace hazards::crossed_exchange {

struct Query {
    static constexpr auto name = "query";
    static constexpr auto lane = Lanes::Bench;
    static constexpr sluice::Policy policy{.timeout = 1min};

    sluice::Port* port;
    std::int64_t channel;

    DeviceResult<> check(const Scope& scope, const DeviceResult<std::int64_t>& value) const {
        sluice::always(scope, !value || *value == channel * 100, "every answer belongs to its question");
        sluice::sometimes(scope, value.has_value(), "a query is answered");
        return {};
    }
};

struct QueryThePort : Query {
    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(port->connect(scope));
        return check(scope, drivers::TextLine{*port}.ask_number(scope, "READ " + std::to_string(channel)));
    }
};

// A resident lets one whole exchange through at a time, however wide the lane is.
struct QueryTheResident : Query {
    DeviceResult<> attempt(Scope& scope) const {
        return check(scope, resident_in<drivers::SensorDriver>(scope).call(scope, drivers::MeasureTwice{{channel}}));
    }
};

template <class Job>
void query(Simulation& sim) {
    sim.device<sluice::models::Sensor>("meter").truth = [](std::int64_t channel) { return channel * 100; };
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.05}, .length = Span{1ms, 100ms}});
    auto first = sim.submit(Job{{&sim.link("meter"), 1}});
    auto second = sim.submit(Job{{&sim.link("meter"), 2}});
    static_cast<void>(sim.settle(first));
    static_cast<void>(sim.settle(second));
}

SLUICE_SCENARIO("crossed-exchange/buggy", sim) {
    boot(sim);
    query<QueryThePort>(sim);
}

SLUICE_SCENARIO("crossed-exchange/fixed", sim) {
    boot(sim, "meter", drivers::SensorDriver{sim.link("meter")});
    query<QueryTheResident>(sim);
}

}  // namespace hazards::crossed_exchange
