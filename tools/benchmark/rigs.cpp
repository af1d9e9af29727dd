// How much it saves to fork a rig's program after its start-up. Each case keeps to one core, so that the wall clock
// counts the processor time of all the processes.
#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "benchmark.hpp"
#include "scratch_folder.hpp"

namespace sluice::benchmark::rigs {

void compare_starts(const std::string& rig, int runs) {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    const ScratchFolder folder;
    std::filesystem::current_path(folder.path);
    std::ofstream{"rig.toml"} << rig;
    const auto rate_of = [](const std::string& command, int count) {
        return count / wall_seconds_for([&] {
                   require(std::system((command + " >/dev/null 2>&1").c_str()) == 0, "every run passed");
               });
    };
    const std::string campaign = SLUICE_PROGRAM " campaign --rig rig.toml --workers 1 --require-coverage --runs ";
    const int fewer = runs / 5;
    const double forked = rate_of(campaign + std::to_string(runs), runs);
    const double started = rate_of(campaign + std::to_string(fewer) + " --fork-each-run", fewer);
    const double commands = rate_of("for seed in $(seq " + std::to_string(fewer) +
                                        "); do " SLUICE_PROGRAM " run --rig rig.toml --seed $seed || exit; done",
                                    fewer);
    report("a campaign", forked, "runs/s");
    report("over starting the program for each run", forked / started, "times");
    report("over a `sluice run` for each run", forked / commands, "times");
}

SLUICE_BENCHMARK("guests/mbpoll") {
    compare_starts(R"(command = ["mbpoll", "-1", "-m", "rtu", "-b", "9600", "-P", "none", "-c", "4", "/dev/ttyUSB0"]
device = [{ name = "plc", model = "modbus", serial = "/dev/ttyUSB0" }])",
                   2000);
}

SLUICE_BENCHMARK("guests/pyserial") {
    compare_starts(R"(command = ["/usr/bin/python3", ")" SLUICE_CHECKOUT R"(/examples/rig/expose_mended.py"]
[[device]]
name = "laser"
model = "dialogue"
serial = "/dev/ttyUSB0"
rule = [{ request = "OUTPUT {output}", reply = "OK" }, { request = "OUTPUT?", reply = "{output}" }])",
                   500);
}

}  // namespace sluice::benchmark::rigs
