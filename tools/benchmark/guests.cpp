// What a guest's threads and calls cost. It is a program of its own, because linking sluice-posix slows every mutex.
#include <modbus.h>
#include <sched.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include <sluice/models/modbus.hpp>
#include <sluice/posix.hpp>
#include <sluice/protocols/modbus.hpp>
#include <sluice/sim.hpp>

#include "benchmark.hpp"

namespace sluice::benchmark::guests {

using namespace std::chrono_literals;

void take_turns() {
    constexpr int turns = 200'000;
    std::mutex mutex;
    std::condition_variable changed;
    int turn = 0;
    const auto play = [&](int own) {
        std::unique_lock lock{mutex};
        for (; own < turns; own += 2) {
            changed.wait(lock, [&] { return turn == own; });
            ++turn;
            changed.notify_one();
        }
    };
    std::jthread other{play, 1};
    play(0);
    other.join();
    require(turn == turns, "every turn was taken");
}

SLUICE_BENCHMARK("guests/hand-over") {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    const double real = wall_seconds_for(take_turns);
    Simulation sim;
    report("speed over real threads on one core",
           real / wall_seconds_for([&] { guest(sim, "players").run(take_turns); }), "times");
}

enum class Lanes : std::uint8_t { Any };
constexpr auto lane_catalog(Lanes /*tag*/) { return LaneCatalog{default_lane(Lanes::Any, "any")}; }

constexpr int exchanges = 20'000;

struct ReadOften {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};
    Port* port;

    DeviceResult<> attempt(Scope& scope) const {
        protocols::modbus::Driver driver{*port};
        SLUICE_TRY(driver.set_up(scope));
        for (int done = 0; done < exchanges; ++done) {
            SLUICE_TRY(driver.serve(scope, protocols::modbus::ReadHoldingRegisters{.first = 1}));
        }
        return {};
    }
};

bool read_through_libmodbus() {
    modbus_t* const bus = modbus_new_rtu("/dev/ttyUSB0", 19'200, 'N', 8, 1);
    modbus_set_slave(bus, 1);
    bool worked = modbus_connect(bus) == 0;
    for (int done = 0; worked && done < exchanges; ++done) {
        std::uint16_t value = 0;
        worked = modbus_read_registers(bus, 1, 1, &value) == 1;
    }
    modbus_close(bus);
    modbus_free(bus);
    return worked;
}

SLUICE_BENCHMARK("guests/libmodbus") {
    const auto time_of = [](bool as_guest) {
        Simulation sim;
        sim.device<models::ModbusUnit>("plc");
        Link& link = sim.serial_link("plc", {.baud = 19'200});
        sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
        guest(sim, "logger").attach("/dev/ttyUSB0", link);
        return seconds_for([&] {
            require(as_guest ? guest(sim, "logger").run(read_through_libmodbus)
                             : sim.settle(sim.submit(ReadOften{&link})).has_value(),
                    "every read worked");
        });
    };
    report("cost of an exchange over that of our driver", time_of(true) / time_of(false), "times");
}

}  // namespace sluice::benchmark::guests
