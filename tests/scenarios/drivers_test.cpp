#include <numeric>

#include <sluice/models/registers.hpp>
#include <sluice/models/sensor.hpp>
#include <sluice/protocols/modbus.hpp>

#include "devices/rig.hpp"
#include "drivers/sensor_driver.hpp"
#include "support/wire.hpp"

namespace sluice::testing::driver_tests {

namespace modbus = protocols::modbus;

template <class Driver, class Body>
struct WithResident {
    using lanes = hazards::Lanes;
    static constexpr auto policy = Policy{.timeout = 1h};

    Body body;

    DeviceResult<> attempt(Scope& scope) { return body(scope, hazards::resident_in<Driver>(scope)); }
};

template <class Driver, class Body>
void run_with(Simulation& sim, Body body) {
    CHECK(sim.settle(sim.submit(WithResident<Driver, Body>{std::move(body)})).has_value());
}

TEST_CASE("unsolicited messages reach the subscriber, both while idle and in the middle of an exchange") {
    using drivers::StreamingSensorDriver;
    Channel<std::int64_t> values{"values", 100};
    Simulation sim;
    const auto truth = [&](std::int64_t channel) { return channel == 0 ? sim.now().time_since_epoch() / 100ms : -1; };
    sim.device<models::Sensor>("probe", truth, 250ms);
    hazards::boot(sim, "probe", StreamingSensorDriver{sim.link("probe"), 100ms, values});
    sim.advance(250ms);
    CHECK(values.size() == 2);
    run_with<StreamingSensorDriver>(sim, [](Scope& scope, const auto& probe) -> DeviceResult<> {
        CHECK(probe.call(scope, drivers::Measure{.channel = 1}) == -1);
        return {};
    });
    sim.advance(150ms);
    for (std::int64_t expected = 1; expected <= 6; ++expected) {
        CHECK(values.try_receive() == expected);
    }
    CHECK(sim.finish().verdict == Verdict::Passed);
}

TEST_CASE("the Modbus driver never crosses answers under chaos, and works again once that is healed") {
    std::uint64_t faults = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        Simulation sim{{.seed = seed, .strategy = Strategy::Random}};
        auto& plc = sim.device<models::Registers>("plc");
        std::iota(plc.values.begin(), plc.values.end(), 1000);
        // Without a transaction number, nothing can tell a second copy of a reply from the next one.
        sim.chaos({.except = {FaultKind::DuplicateRequest, FaultKind::DuplicateReply, FaultKind::Unsolicited,
                              FaultKind::StaleReading, FaultKind::StuckReading, FaultKind::Drift, FaultKind::Spike},
                   .chance = 0.05,
                   .longest = 3s});
        hazards::boot(sim, "plc", modbus::Driver{sim.link("plc"), {.probe = true}});
        run_with<modbus::Driver>(sim, [](Scope& scope, const auto& device) -> DeviceResult<> {
            for (std::uint16_t address = 32; address < 44; ++address) {
                const auto read = device.call(scope, modbus::ReadHoldingRegisters{address});
                CHECK((!read || read->at(0) == 1000 + address));
            }
            return {};
        });
        sim.heal();
        sim.advance(1min);
        run_with<modbus::Driver>(sim, [](Scope& scope, const auto& device) -> DeviceResult<> {
            // The first call may be the one that finds the connection broken.
            static_cast<void>(device.call(scope, modbus::ReadHoldingRegisters{0}));
            CHECK(fate(device.call(scope, modbus::ReadHoldingRegisters{60, 10})) == "rejected, refused by the device");
            return device.call(scope, modbus::WriteRegister{5, 55});
        });
        CHECK(plc.values[5] == 55);
        faults += sim.finish().faults;
    }
    CHECK(faults > 100);
}

// It answers every write with one exception, and every other function as unknown to it.
struct Excepting {
    unsigned code;

    static Framing framing() {
        return Framing::measured([](std::string_view bytes) -> std::size_t {
            return bytes.size() < 2 ? 0 : bytes[1] == 6 ? 8 : 4;
        });
    }

    void receive(Device& device, std::string_view request) const {
        const unsigned function = models::rtu::byte_at(request, 1);
        device.reply(models::rtu::frame(1, function | 0x80U, models::rtu::byte(function == 6 ? code : 1)));
    }
};

TEST_CASE("the Modbus exceptions 04, 05 and 0B leave the outcome unknown, and the others are refusals") {
    for (unsigned code = 1; code <= 0x0B; ++code) {
        Simulation sim;
        sim.device<Excepting>("plc", code);
        hazards::boot(sim, "plc", modbus::Driver{sim.link("plc")});
        run_with<modbus::Driver>(sim, [code](Scope& scope, const auto& device) -> DeviceResult<> {
            const bool unknown = code == 0x04 || code == 0x05 || code == 0x0B;
            CHECK(device.call(scope, modbus::WriteRegister{5, 55}).error().effect ==
                  (unknown ? Effect::Unknown : Effect::Rejected));
            return {};
        });
    }
}

}  // namespace sluice::testing::driver_tests
