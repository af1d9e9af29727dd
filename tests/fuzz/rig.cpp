// A rig file. Its devices are made and its faults are armed, and each device on TCP is then sent the file's own lines.
#include <sluice/rig.hpp>

#include "readers.hpp"
#include "run/bench.hpp"
#include "world/sim_device.hpp"

namespace sluice::fuzz {

bool read_rig(std::string_view input) {
    try {
        // A recording would be read from wherever the input says.
        if (input.contains("trace")) {
            return false;
        }
        const rig::Rig read = rig::read_and_try_rig(input, "/no-such-folder");
        const Scenario scenario{"rig", [&](Simulation& sim) {
                                    rig::Bench& bench = rig::Bench::set_up(sim, read);
                                    for (const detail::ScriptStep& step : read.steps) {
                                        detail::arm_step(detail::executor_of(sim), step);
                                    }
                                    for (const rig::RigDevice& one : read.devices) {
                                        auto& device = static_cast<detail::SimDevice&>(device_named(sim, one.name));
                                        if (read.wires[one.wire].kind == rig::Wire::Kind::Tcp) {
                                            device.add_connection(*device.carriers.front()).hear(input, {}, {});
                                        }
                                    }
                                    sim.advance(std::chrono::milliseconds{20});
                                    bench.check_the_end();
                                }};
        const Report report = run(scenario, {.max_steps = 2000});
        require(report.verdict != Verdict::Panicked && report.verdict != Verdict::RuleBroken,
                "a rig breaks nothing: " + report.message);
        return true;
    } catch (const ScriptError& error) {
        require(std::string_view{error.what()}.starts_with("line "), "an error begins with its line");
        return false;
    }
}

}  // namespace sluice::fuzz
