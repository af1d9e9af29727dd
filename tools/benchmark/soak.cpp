// Generated trees of jobs under stalls, late timers, aborts and power losses, and devices and guests on each kind of
// link under chaos, with every strategy and the checkers on. Each run is made twice. It looks for a broken rule, a run
// that does not repeat, and memory that grows.
#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <string>
#include <thread>
#include <tuple>

#include <sluice/fault_script.hpp>
#include <sluice/models/sensor.hpp>
#include <sluice/posix.hpp>
#include <sluice/sim.hpp>

#include "../../scenarios/drivers/sensor_driver.hpp"
#include "lanes.hpp"

namespace sluice::benchmark::soak {

void generated_day(Simulation& sim) {
    using enum FaultKind;
    const Dice dice = [&](std::uint64_t bound) { return sim.random(bound); };
    sim.boot(Builder<>{}.declare(lanes<TreeLane>())).value();
    inject(sim, random_script(dice, {.kinds = {Stall, LateTimer, Abort, PowerLoss},
                                     .at = {"tree-job"},
                                     .faults = 2,
                                     .occasions = 50,
                                     .horizon = std::chrono::seconds{20}}));
    std::ignore = sim.settle(submit_tree(sim, random_tree(dice, {.steps = 1 + dice(200)})));
}

using namespace std::chrono_literals;

Link& link_to_a_sensor(Simulation& sim, int kind) {
    sim.device<models::Sensor>("sensor", [](std::int64_t channel) { return channel; }, sim.random(3) * 10ms);
    Link& link = kind == 0   ? sim.serial_link("sensor")
                 : kind == 1 ? sim.tcp_link("sensor")
                 : kind == 2 ? sim.udp_link("sensor")
                 : kind == 3 ? sim.helper_link("sensor")
                             : sim.link("sensor");
    sim.chaos({.at = "sensor", .chance = 0.05, .longest = 500ms});
    return link;
}

struct Hardware {
    Resident<drivers::SensorDriver> sensor;
};

struct Bench {
    using Resources = Hardware;
};

struct Measure {
    using lanes = application::Lanes;
    static constexpr Policy policy{.timeout = 1min};

    static Result<void> attempt(Scope& scope) {
        for (int channel = 0; channel < 3; ++channel) {
            std::ignore = scope.resources<Bench>().sensor.call(scope, drivers::Measure{channel, 100ms});
        }
        return {};
    }
};

void day_with_a_device(Simulation& sim) {
    Link& link = link_to_a_sensor(sim, sim.random(5));
    sim.boot(Builder<Bench>{}
                 .declare(lanes<application::Lanes>())
                 .declare(resident("sensor", &Hardware::sensor, [&link] { return drivers::SensorDriver{link}; })))
        .value();
    auto other = sim.submit(Measure{});
    std::ignore = sim.settle(sim.submit(Measure{}));
    std::ignore = sim.settle(other);
    sim.heal();
}

void ask_from_two_threads() {
    const int line = ::open("/dev/ttyUSB0", O_RDWR | O_NOCTTY | O_NONBLOCK);
    termios settings{};
    ::cfmakeraw(&settings);
    ::cfsetspeed(&settings, B115200);
    ::tcsetattr(line, TCSANOW, &settings);
    std::mutex turn;
    const auto ask = [&] {
        for (int times = 0; times < 2; ++times) {
            const std::scoped_lock lock{turn};
            std::array<char, 64> reply{};
            pollfd wanted{line, POLLIN, 0};
            std::ignore = ::write(line, "READ 1\n", 7) > 0 && ::poll(&wanted, 1, 100) > 0 &&
                          ::read(line, reply.data(), reply.size()) > 0;
        }
    };
    const std::jthread other{ask};
    ask();
}

void day_with_a_guest(Simulation& sim) {
    guest(sim, "logger").attach("/dev/ttyUSB0", link_to_a_sensor(sim, 0));
    guest(sim, "logger").run(ask_from_two_threads);
    sim.heal();
}

void soak(std::uint64_t seeds) {
    const std::array days{Scenario{"trees", generated_day}, Scenario{"device", day_with_a_device},
                          Scenario{"guest", day_with_a_guest}};
    std::uint64_t steps = 0;
    std::uint64_t faults = 0;
    double warm = 0;
    const double took = seconds_for([&] {
        for (std::uint64_t seed = 0; seed < seeds; ++seed) {
            const SimulationOptions options{.seed = seed, .strategy = all_strategies()[seed % all_strategies().size()]};
            // 25 has no factor in common with the number of strategies.
            const std::size_t day = seed % 25 == 0 ? 2 : seed % 25 < 7 ? 1 : 0;
            const Scenario& scenario = days[day];
            const Report first = run(scenario, options);
            // A device that a fault has left broken makes a stop that is not clean, and that is rightly reported.
            require(first.verdict == Verdict::Passed || (day == 1 && first.verdict == Verdict::CleanupFailed),
                    "seed " + std::to_string(seed) + " passes: " + first.message);
            require(run(scenario, options) == first, "seed " + std::to_string(seed) + " repeats");
            steps += first.steps;
            faults += first.faults;
            warm = seed == seeds / 10 ? resident_megabytes() : warm;
        }
    });
    const auto runs = static_cast<double>(seeds);
    report("seeds, each run twice", runs, "seeds");
    report("steps", static_cast<double>(steps) / runs, "a run");
    report("faults", static_cast<double>(faults) / runs, "a run");
    report("speed", 2 * runs / took, "runs/s");
    report("growth after the first tenth", resident_megabytes() - warm, "MB");
}

SLUICE_BENCHMARK("soak/quick") { soak(20'000); }
SLUICE_BENCHMARK("soak/ten-million") { soak(10'000'000); }

}  // namespace sluice::benchmark::soak
