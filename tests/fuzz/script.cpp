// A script, which is then played against a device, a disk, a fault point and two jobs.
#include <tuple>

#include <sluice/sim.hpp>

#include "readers.hpp"
#include "support/jobs.hpp"

namespace sluice::fuzz {
namespace script {

using namespace std::chrono_literals;

struct Meter {
    void receive(Device& device, std::string_view /*request*/) {
        device.after(2us, [this, &device] {
            level += device.portion(1);
            device.reply(std::to_string(device.sense(level)) + "\n");
        });
    }

    double level = 0;
};

struct Reading {
    int number;
};

struct Poll {
    using lanes = testing::Lanes;
    static constexpr Policy policy{.timeout = 200us, .retries = 1};
    static constexpr bool idempotent = true;

    Port* port;

    DeviceResult<> attempt(Scope& scope) const {
        for (int number = 0; number < 3 && !fault_point(scope, "probe"); ++number) {
            SLUICE_TRY(port->connect(scope, 10us));
            SLUICE_TRY(port->exchange(scope, "READ\n", Framing::delimited(), 10us));
            scope.note("read");
            SLUICE_TRY(scope.yield("table"));
            SLUICE_TRY(scope.journal<NoResources>().commit(Reading{number}));
        }
        return {};
    }
};

// Everything is brief, so that the shortest length which a script can give still makes few steps.
void poll_twice(Simulation& sim) {
    sim.device<Meter>("meter");
    sim.link("meter").set_latency(1us);
    Disk& disk = disk_named(sim, "ssd");
    disk.sync_time = 1us;
    auto kept = journal<NoResources, Reading>().stored_in(disk).sync_limit(20us);
    if (sim.boot(Builder<>{}.declare(lanes<testing::Lanes>()).declare(std::move(kept)))) {
        sim.submit(Poll{&sim.link("meter")});
        sim.submit(Poll{&sim.link("meter")});
        sim.advance(500us);
        sim.heal();
        sim.crash();
    }
}

}  // namespace script

bool read_script(std::string_view input) {
    const Scenario scenario{"poll-twice", script::poll_twice};
    const SimulationOptions options{.seed = input.size(), .step_limit = 5000, .script = std::string{input}};
    try {
        const Report report = run(scenario, options);
        require(report.verdict == Verdict::Passed || report.verdict == Verdict::ScriptUnmet,
                "a script breaks nothing: " + report.message);
        require(run(scenario, options) == report, "the run repeats");
        return true;
    } catch (const ScriptError& error) {
        require(std::string_view{error.what()}.starts_with("line "), "an error begins with its line");
        return false;
    }
}

}  // namespace sluice::fuzz
