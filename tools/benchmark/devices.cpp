// The scan's overnight loop, with its interlock polling the door at 20 Hz, and what each kind of link costs.
#include "../../scenarios/scan/instrument.hpp"
#include "benchmark.hpp"

namespace sluice::benchmark::devices {

using namespace std::chrono_literals;

SLUICE_BENCHMARK("devices/eight-hours") {
    Report night;
    const double took =
        seconds_for([&] { night = run({"night", [](Simulation& sim) { scan::endure(sim, 30min, 16); }}); });
    require(night.verdict == Verdict::Passed, night.message);
    require(night.elapsed >= 8h && night.steps > 8ULL * 3600 * 20 * 4, "the door was polled for eight hours");
    report("eight simulated hours", took, "s");
}

struct Echo {
    static Framing framing() { return Framing::delimited().at_most(SIZE_MAX); }
    static void receive(Device& device, std::string_view line) { device.reply(std::string{line} + "\n"); }
};

struct Converse {
    using lanes = scan::Lanes;
    static constexpr Policy policy{.timeout = 1000h};
    Port* port;
    std::size_t bytes;
    int times;

    DeviceResult<> attempt(Scope& scope) const {
        const std::string line = std::string(bytes - 1, 'x') + "\n";
        SLUICE_TRY(port->connect(scope));
        for (int done = 0; done < times; ++done) {
            require(SLUICE_TRY(port->exchange(scope, line, Echo::framing(), 1h)).size() == bytes - 1,
                    "the line came back");
        }
        return {};
    }
};

SLUICE_BENCHMARK("devices/links") {
    const auto exchange_time = [](const std::string& medium, std::size_t bytes) {
        constexpr int times = 50'000;
        Simulation sim;
        sim.device<Echo>("echo");
        Port& port = medium == "serial" ? sim.serial_link("echo")
                     : medium == "tcp"  ? sim.tcp_link("echo")
                     : medium == "udp"  ? sim.udp_link("echo")
                                        : sim.link("echo");
        sim.boot(Builder<>{}.declare(lanes<scan::Lanes>())).value();
        return seconds_for([&] {
            require(sim.settle(sim.submit(Converse{&port, bytes, times})).has_value(), "every exchange worked");
        });
    };
    for (const std::size_t bytes : {16, 4000}) {
        const double plain = exchange_time("plain", bytes);
        for (const std::string medium : {"serial", "tcp", "udp"}) {
            report(medium + " over plain, " + std::to_string(bytes) + " bytes", exchange_time(medium, bytes) / plain,
                   "times");
        }
    }
}

}  // namespace sluice::benchmark::devices
