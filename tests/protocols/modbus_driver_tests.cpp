// The Modbus driver, against its model and against devices that misbehave.
#include <numeric>

#include <sluice/models/modbus.hpp>
#include <sluice/models/rtu.hpp>
#include <sluice/protocols/modbus.hpp>

#include "bench.hpp"

namespace sluice::testing::modbus_driver_tests {

using namespace protocol_bench;
using namespace protocols::modbus;
using models::ModbusUnit;
using models::rtu::frame;

// Register n of unit u holds 1000u + n.
ModbusUnit& add_unit(Simulation& sim, std::uint8_t unit, Transport transport = Transport::Rtu,
                     std::uint32_t baud = 9600) {
    auto& model = sim.device<ModbusUnit>({"unit " + std::to_string(unit), "bus"}, ModbusUnit{transport, unit, baud});
    std::iota(model.holding_registers.begin(), model.holding_registers.end(), static_cast<std::uint16_t>(1000 * unit));
    return model;
}

// A device that gives `reply` to every request.
struct Replying : Rig {
    explicit Replying(Transport transport)
        : link(transport == Transport::Rtu ? sim.serial_link("bus") : sim.tcp_link("bus")) {
        const auto answer = [this, transport](Device& device, const std::string& request) {
            // On TCP, "TT" stands for the request's transaction id.
            std::string bytes = reply;
            if (const std::size_t at = bytes.find("TT"); at != std::string::npos && transport == Transport::Tcp) {
                bytes.replace(at, 2, request.substr(0, 2));
            }
            device.reply(bytes);
        };
        sim.device<Scripted>("bus", Scripted{Framing::fixed(transport == Transport::Rtu ? 8 : 12), answer});
    }

    Link& link;
    std::string reply;
};

TEST_CASE("a count or a setting that is out of range is refused before anything is sent") {
    Rig rig;
    add_unit(rig.sim, 2);
    Direct call{rig.sim, Driver{rig.sim.serial_link("bus")}};
    CHECK(fate(call(ReadCoils{0, 2001})) == not_sent);
    CHECK(fate(call(ReadDiscreteInputs{0, 0})) == not_sent);
    CHECK(fate(call(ReadHoldingRegisters{0, 126})) == not_sent);
    CHECK(fate(call(ReadInputRegisters{65535, 2})) == not_sent);
    CHECK(fate(call(WriteCoils{0, Bits(1969)})) == not_sent);
    CHECK(fate(call(WriteRegisters{0, Words(124)})) == not_sent);
    CHECK(fate(call(WriteRegisters{0, Words(65537)})) == not_sent);
    CHECK(fate(call(WriteRegisters{})) == not_sent);
    CHECK(rig.events.count(EventKind::Sent) == 0);
    CHECK(fate(call(ReadInputRegisters{65535, 1})) == silence);
    CHECK_THROWS_AS(Driver(rig.sim.link("bus"), {.limit = 0s}), Misuse);
    CHECK_THROWS_AS(Driver(rig.sim.link("bus"), {.serial = {.baud = 0}}), Misuse);
}

TEST_CASE("each request follows a silence of 3.5 characters, or of 1.75 ms on a fast line") {
    for (const auto& [baud, gap] : {std::pair{1200U, 32084us}, {19200U, 2006us}, {115200U, 1750us}}) {
        Rig rig;
        const SerialSettings line{.baud = baud, .parity = Parity::Even};
        Link& link = rig.sim.serial_link("bus", line);
        add_unit(rig.sim, 1, Transport::Rtu, baud).holding_registers.resize(125);
        add_unit(rig.sim, 2, Transport::Rtu, baud);
        Direct call{rig.sim, Driver{link, {.limit = 10ms, .serial = line}}};
        // This reply spends longer on the line than the limit.
        CHECK(fate(call(ReadHoldingRegisters{.count = 125})) == "done");
        const Instant replied = rig.sim.now();
        CHECK(call(ReadHoldingRegisters{.unit = 2}) == Words{2000});
        CHECK(std::chrono::ceil<std::chrono::microseconds>(rig.events.of(EventKind::Sent).back().time - replied) ==
              gap);
    }
}

TEST_CASE("a broadcast reaches every unit, and the next request waits out the turnaround") {
    Rig rig;
    Link& link = rig.sim.serial_link("bus");
    add_unit(rig.sim, 1).turnaround = 90ms;
    const ModbusUnit& second = add_unit(rig.sim, 2);
    Direct call{rig.sim, Driver{link}};
    CHECK(fate(call(WriteRegisters{.first = 3, .values = {7, 8}, .unit = 0})) == "done");
    CHECK(rig.events.count(EventKind::Arrived) == 0);
    CHECK(second.holding_registers[4] == 8);
    CHECK(call(ReadHoldingRegisters{3, 2}) == Words{7, 8});

    auto cancelled = call.begin(WriteCoil{.unit = 0});
    rig.sim.advance(20ms);
    cancelled.cancel();
    CHECK(rig.sim.settle(cancelled).error().effect == Effect::Unknown);
    CHECK(call(ReadHoldingRegisters{.unit = 2}) == Words{2000});
    const std::vector<Seen> sent = rig.events.of(EventKind::Sent);
    CHECK(sent.at(3).time - sent.at(2).time > 100ms);
}

TEST_CASE("on RTU the driver passes over noise and other requests' replies, and finds a damaged one") {
    Replying rig{Transport::Rtu};
    Direct call{rig.sim, Driver{rig.link}};
    const std::string ours = frame(1, 3, hex("02 00 07"));
    for (const std::string& other : {hex("00"), frame(2, 3, hex("02 00 09")), frame(1, 4, hex("02 00 09")),
                                     frame(1, 3, hex("04 01 83 00 09")), frame(2, 0x83, hex("02"))}) {
        rig.reply = other + ours;
        CHECK(call(ReadHoldingRegisters{}) == Words{7});
        rig.reply = other;
        CHECK(fate(call(ReadHoldingRegisters{})) == silence);
    }
    rig.reply = frame(1, 6, hex("00 05 00 01"));
    CHECK(fate(call(WriteRegister{5, 2})) == silence);
    CHECK(fate(call(WriteRegister{5, 1})) == "done");
    rig.reply = hex("01 03 02 00 07 00 00");
    CHECK(fate(call(ReadHoldingRegisters{})) == nonsense);

    // Registers may hold what looks like an exception, and an adapter may pause in the middle of a reply.
    rig.reply = frame(1, 3, hex("06") + frame(1, 0x83, hex("02")) + hex("00"));
    rig.sim.inject({.kind = FaultKind::SplitFrame, .length = 50ms});
    CHECK(call(ReadHoldingRegisters{.count = 3}) == Words{0x0183, 0x02c0, 0xf100});
}

TEST_CASE("the driver sends nothing into a line that is never silent") {
    Replying rig{Transport::Rtu};
    Direct call{rig.sim, Driver{rig.link}};
    device_named(rig.sim, "bus").push(std::string(4000, 'x'));
    CHECK(fate(call(WriteCoil{})) == "defect, not sent");
}

TEST_CASE("a host that hears itself does not take its own write for the reply") {
    Rig rig;
    const SerialSettings line{.rs485 = Rs485Settings{.hears_itself = true}};
    Link& link = rig.sim.serial_link("bus", line);
    add_unit(rig.sim, 1);
    Direct call{rig.sim, Driver{link, {.serial = line}}};
    CHECK(fate(call(WriteRegister{.address = 5, .unit = 9})) == silence);
    CHECK(fate(call(WriteRegister{5, 55})) == "done");
    CHECK(call(ReadHoldingRegisters{5}) == Words{55});
}

TEST_CASE("the exceptions 04, 05 and 0B leave the outcome unknown, and each gives its code") {
    for (const Transport transport : {Transport::Rtu, Transport::Tcp}) {
        Replying rig{transport};
        Direct call{rig.sim, Driver{rig.link, {.transport = transport}}};
        for (std::uint8_t code = 1; code <= 12; ++code) {
            const std::string data = models::rtu::byte(code);
            rig.reply = transport == Transport::Rtu ? frame(1, 0x86, data) : "TT" + hex("00 00 00 03 01 86") + data;
            const DeviceResult<> written = call(WriteRegister{});
            REQUIRE(!written);
            CHECK(written.error().effect ==
                  (code == 4 || code == 5 || code == 11 ? Effect::Unknown : Effect::Rejected));
            CHECK(exception_code(written.error()) == code);
        }
        CHECK(exception_code(call(ReadCoils{}).error()) == std::nullopt);
    }
}

TEST_CASE("a reply that is owed is awaited by a copy of the driver, and only the probe guards against a later one") {
    const auto second_read = [](Duration lateness, bool probe) {
        Rig rig;
        Link& link = rig.sim.serial_link("bus");
        add_unit(rig.sim, 1);
        Direct call{rig.sim, Driver{link, {.probe = probe}}};
        rig.sim.inject({.kind = FaultKind::SlowExecution, .when = {.match = hex("01 03")}, .length = lateness});
        CHECK(fate(call(ReadHoldingRegisters{1})) == silence);
        Direct restarted{rig.sim, call.driver};
        const auto read = restarted(ReadHoldingRegisters{2});
        return std::pair{read.value_or(Words{0}).at(0), rig.sim.now()};
    };
    CHECK(second_read(2900ms, false).first == 1002);
    CHECK(second_read(1200ms, false).second < at(1300ms));
    CHECK(second_read(3500ms, false).first == 1001);
    CHECK(second_read(3500ms, true).first != 1001);
}

TEST_CASE("on TCP the driver passes over other transactions, and replaces a garbled or silent connection") {
    Replying rig{Transport::Tcp};
    Direct call{rig.sim, Driver{rig.link, {.transport = Transport::Tcp}}};
    const std::string ours = "TT" + hex("00 00 00 05 01 03 02 00 07");
    const auto connections = [&] { return rig.events.count(EventKind::Connected); };
    const auto recovers = [&] {
        rig.reply = hex("77 77 00 00 00 05 01 03 02 00 09") + ours;
        return call(ReadHoldingRegisters{}) == Words{7};
    };
    CHECK(recovers());
    rig.reply = "";
    CHECK(fate(call(ReadHoldingRegisters{})) == silence);
    CHECK(recovers());
    CHECK(connections() == 1);
    rig.reply = "";
    CHECK(fate(call(ReadHoldingRegisters{})) == silence);
    CHECK(fate(call(ReadHoldingRegisters{})) == silence);
    CHECK(recovers());
    CHECK(connections() == 2);

    for (const char* rest :
         {"00 01 00 05 01 03 02 00 07", "00 00 ff ff", "00 00 00 05 02 03 02 00 07", "00 00 00 05 01 04 02 00 07",
          "00 00 00 04 01 03 02 00", "00 00 00 02 01 83", "00 00 00 05 01"}) {
        CAPTURE(rest);
        const std::size_t before = connections();
        rig.reply = "TT" + hex(rest);
        CHECK(!call(ReadHoldingRegisters{}));
        CHECK(recovers());
        CHECK(connections() == before + 1);
    }
}

TEST_CASE("under chaos a Modbus read never gives another request's value, and the driver works again afterwards") {
    using enum FaultKind;
    for (const Transport transport : {Transport::Rtu, Transport::Tcp}) {
        int answered = 0;
        int failed = 0;
        for (std::uint64_t seed = 0; seed < 150; ++seed) {
            CAPTURE(seed);
            Simulation sim{{.seed = seed, .strategy = Strategy::Random}};
            Link& link = transport == Transport::Rtu ? sim.serial_link("bus") : sim.tcp_link("bus");
            add_unit(sim, 1, transport);
            add_unit(sim, 2, transport);
            Chaos chaos{.except = {StaleReading, StuckReading, Drift, Spike}, .chance = 0.1, .longest = 500ms};
            if (transport == Transport::Rtu) {
                // Without a transaction id, nothing can tell a second copy of a reply from the next one.
                chaos.except.insert(chaos.except.end(), {DuplicateRequest, DuplicateReply, Unsolicited});
            }
            sim.chaos(chaos);
            Owner<Driver>::boot(sim, Driver{link, {.transport = transport, .limit = 100ms, .late_limit = 3s}});
            for (std::uint16_t address = 0; address < 16; ++address) {
                const auto unit = static_cast<std::uint8_t>(1 + sim.random(2));
                const Duration limit = sim.random(5) == 0 ? Duration{1ms * (1 + sim.random(30))} : Duration{1min};
                const auto read = Owner<Driver>::call(sim, ReadHoldingRegisters{address, 1, unit}, limit);
                CHECK((!read || read->at(0) == (1000 * unit) + address));
                ++(read ? answered : failed);
            }
            sim.heal();
            sim.advance(1min);
            // The first call may be the one that finds the connection broken.
            static_cast<void>(Owner<Driver>::call(sim, ReadCoils{}));
            CHECK(Owner<Driver>::call(sim, ReadHoldingRegisters{20}) == Words{1020});
            CHECK(sim.finish().verdict == Verdict::Passed);
        }
        CHECK(answered > 1000);
        CHECK(failed > 200);
    }
}

}  // namespace sluice::testing::modbus_driver_tests
