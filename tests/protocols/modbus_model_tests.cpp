// The Modbus models, spoken to byte by byte.
#include <sluice/models/modbus.hpp>
#include <sluice/models/registers.hpp>

#include "bench.hpp"

namespace sluice::testing::modbus_model_tests {

using namespace protocol_bench;
using models::ModbusUnit;
using models::rtu::frame;
using protocols::modbus::Transport;

TEST_CASE("an unknown function with data does not deafen Registers") {
    for (const bool byte_by_byte : {false, true}) {
        Rig rig;
        Link& link = byte_by_byte ? rig.sim.serial_link("plc") : rig.sim.link("plc");
        rig.sim.device<models::Registers>("plc").values[0] = 7;
        const auto still_hears = [&] {
            return raw(rig, link, frame(1, 3, hex("00 00 00 01"))) == frame(1, 3, hex("02 00 07"));
        };
        int ending_in_zero = 0;
        for (std::size_t data = 0; data < 256; ++data) {
            const std::string request = frame(1, 43, hex("0e 04") + models::rtu::byte(data));
            ending_in_zero += request.back() == 0 ? 1 : 0;
            REQUIRE(raw(rig, link, request) == frame(1, 0xab, hex("01")));
            REQUIRE(still_hears());
        }
        CHECK(ending_in_zero > 0);
        for (const std::string& ignored : {hex("01 2b 0e 01 00 00 00"), frame(0, 6, hex("00 00 00 01"))}) {
            CHECK(raw(rig, link, ignored).empty());
            CHECK(still_hears());
        }
    }
}

TEST_CASE("on RTU the model ends a frame at a silence, and ignores other units and bad CRCs") {
    Rig rig;
    Link& link = rig.sim.serial_link("plc");
    auto& model = rig.sim.device<ModbusUnit>("plc");
    const std::string write = frame(1, 6, hex("00 00 00 01"));
    CHECK(raw(rig, link, write + write).empty());
    CHECK(raw(rig, link, write.substr(0, 4)).empty());
    CHECK(raw(rig, link, write.substr(4)).empty());
    CHECK(raw(rig, link, hex("01 06 00 00 00 01 00 00")).empty());
    CHECK(raw(rig, link, frame(2, 6, hex("00 00 00 01"))).empty());
    CHECK(raw(rig, link, frame(0, 3, hex("00 00 00 01"))).empty());
    CHECK(raw(rig, link, frame(0, 43, "")).empty());
    CHECK(model.holding_registers[0] == 0);
    CHECK(raw(rig, link, frame(1, 6, hex("00 00 00"))) == frame(1, 0x86, hex("03")));
    CHECK(raw(rig, link, write) == write);
    CHECK(model.holding_registers[0] == 1);
}

TEST_CASE("on TCP the model echoes each transaction, and closes a connection that it cannot follow") {
    Rig rig;
    Link& link = rig.sim.tcp_link("plc");
    rig.sim.device<ModbusUnit>("plc", ModbusUnit{.transport = Transport::Tcp});
    const std::string first = hex("ab cd 00 00 00 06 01 06 00 00 00 01");
    const std::string second = hex("00 02 00 00 00 06 01 06 00 01 00 02");
    CHECK(raw(rig, link, first + second) == first + second);
    CHECK(raw(rig, link, hex("00 03 00 01 00 06 01 06 00 00 00 01")).empty());
    CHECK(raw(rig, link, hex("00 04 00 00 00 06 02 06 00 00 00 01")).empty());
    CHECK(link.connected());
    CHECK(raw(rig, link, hex("00 05 00 00 ff ff")).empty());
    CHECK(!link.connected());
    CHECK(raw(rig, link, first) == first);
}

TEST_CASE("the model's state lists the first values of each table that are not 0") {
    sluice::models::ModbusUnit unit{
        .coils = {false, true}, .discrete_inputs = {true}, .holding_registers = {0, 0, 9}, .input_registers = {215}};
    CHECK(unit.describe() == "coil-1 = 1, discrete-0 = 1, holding-2 = 9, input-0 = 215, other values = 0");
    unit.input_registers.assign(100, 7);
    CHECK(unit.describe().ends_with("input-63 = 7, input values not listed = 36, other values = 0"));
}

TEST_CASE("faults reach the model's readings and writes, and a power cycle clears what is volatile") {
    Rig rig;
    Link& link = rig.sim.serial_link("plc");
    auto& model = rig.sim.device<ModbusUnit>("plc", ModbusUnit{.holding_registers = Words(4), .first_persistent = 1});
    rig.sim.inject({.kind = FaultKind::PartialEffect, .amount = 0.5});
    CHECK(raw(rig, link, frame(1, 16, hex("00 00 00 04 08 00 01 00 02 00 03 00 04"))) ==
          frame(1, 16, hex("00 00 00 04")));
    CHECK(model.holding_registers == Words{1, 2, 0, 0});
    rig.sim.inject({.kind = FaultKind::Spike, .amount = 16});
    CHECK(raw(rig, link, frame(1, 3, hex("00 01 00 01"))) == frame(1, 3, hex("02 00 12")));
    rig.sim.inject({.kind = FaultKind::ExecutionError});
    CHECK(raw(rig, link, frame(0, 6, hex("00 02 00 09"))).empty());
    device_named(rig.sim, "plc").power_cycle();
    CHECK(model.holding_registers == Words{0, 2, 0, 0});
}

}  // namespace sluice::testing::modbus_model_tests
