// Two Modbus units share a bus. One replies after its limit, in the other's turn, and the host takes that reply for the
// other's.
#include <cstdint>
#include <string>
#include <vector>

#include <sluice/models/modbus.hpp>
#include <sluice/models/rtu.hpp>
#include <sluice/protocols/modbus.hpp>

#include "rig.hpp"

namespace hazards::slow_unit {

namespace modbus = sluice::protocols::modbus;

constexpr Duration limit = 200ms;

// It flushes before each request, and checks each reply's CRC and function. But it gives the bus to the next unit as
// soon as a limit has passed, and never looks at who replied.
struct TrustingMaster {
    sluice::Port& port;

    DeviceResult<> set_up(Scope& scope) const { return port.reconnect(scope); }
    static DeviceResult<> resynchronise(Scope& /*scope*/) { return {}; }

    DeviceResult<std::vector<std::uint16_t>> serve(Scope& scope, const modbus::ReadInputRegisters& read) const {
        namespace rtu = sluice::models::rtu;
        SLUICE_TRY(scope.sleep(5ms));
        port.discard();
        const std::string request = rtu::frame(read.unit.value_or(1), 4, rtu::word(read.first) + rtu::word(1));
        const std::string reply = SLUICE_TRY(port.exchange(scope, request, sluice::Framing::fixed(7), limit));
        if (rtu::checksum(reply) != 0 || rtu::byte_at(reply, 1) != 4) {
            return sluice::garbled("a Modbus reply is damaged");
        }
        return std::vector{static_cast<std::uint16_t>(rtu::word_at(reply, 3))};
    }
};

constexpr std::uint16_t temperature_of(std::uint8_t unit) { return unit == 1 ? 180 : 4; }

template <class Master>
struct PollTemperatures {
    static constexpr auto name = "poll-temperatures";
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 5min};

    static DeviceResult<> attempt(Scope& scope) {
        bool last_failed = false;
        for (int turn = 0; turn < 8; ++turn) {
            const auto unit = static_cast<std::uint8_t>(1 + (turn % 2));
            const auto values = resident_in<Master>(scope).call(scope, modbus::ReadInputRegisters{.unit = unit});
            sluice::always(scope, !values || values->at(0) == temperature_of(unit),
                           "every temperature comes from the unit that was asked");
            sluice::sometimes(scope, last_failed && values, "a unit is read just after the other missed its limit");
            last_failed = !values;
        }
        return {};
    }
};

template <class Master>
void poll_temperatures(Simulation& sim, Master master) {
    using sluice::models::ModbusUnit;
    sim.device<ModbusUnit>({"oven", "bus"}, ModbusUnit{.unit = 1, .input_registers = {temperature_of(1)}});
    sim.device<ModbusUnit>({"chiller", "bus"},
                           ModbusUnit{.unit = 2, .turnaround = 40ms, .input_registers = {temperature_of(2)}});
    sim.inject({.kind = FaultKind::SlowExecution, .at = "oven", .when = {.chance = 0.1}, .length = Span{50ms, 600ms}});
    boot(sim, "bus", std::move(master));
    const auto polled = sim.settle(sim.submit(PollTemperatures<Master>{}));
    sluice::sometimes(sim, polled.has_value(), "every unit is polled");
    // A script may add an outage that holds requests back, and a stop fails if it has to drop those.
    sim.advance(15s);
}

SLUICE_SCENARIO("slow-unit/buggy", sim) { poll_temperatures(sim, TrustingMaster{sim.serial_link("bus")}); }

// The oven can be later than `late_limit` too, so the driver has both to wait for replies and to pass over them.
SLUICE_SCENARIO("slow-unit/fixed", sim) {
    poll_temperatures(sim, modbus::Driver{sim.serial_link("bus"), {.limit = limit, .late_limit = 200ms}});
}

}  // namespace hazards::slow_unit
