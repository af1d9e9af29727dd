// What the runner costs: whole campaigns of a real test program, from its start to its exit.
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <future>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "benchmark.hpp"
#include "scratch_folder.hpp"

namespace sluice::benchmark::campaigns {

const std::string scenario = "plate/abort-at-any-time";

struct Cost {
    double wall_seconds = 0;
    double processor_seconds = 0;  // of the runner and its workers
    double peak_megabytes = 0;     // of the largest of them
};

std::string subject() { return std::filesystem::read_symlink("/proc/self/exe").replace_filename("campaign-subject"); }

Cost cost_of(std::vector<std::string> words, std::string program = subject(), int expected_status = 0) {
    std::vector<char*> arguments{program.data()};
    for (std::string& word : words) {
        arguments.push_back(word.data());
    }
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    rusage used{};
    int status = -1;
    const double wall = wall_seconds_for([&] {
        if (pid_t child = 0; posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environ) == 0) {
            wait4(child, &status, 0, &used);
        }
    });
    posix_spawn_file_actions_destroy(&actions);
    require(WIFEXITED(status) && WEXITSTATUS(status) == expected_status, "the campaign ended as it should");
    const auto seconds = [](timeval time) {
        return static_cast<double>((time.tv_sec * 1'000'000) + time.tv_usec) / 1e6;
    };
    return {wall, seconds(used.ru_utime) + seconds(used.ru_stime), static_cast<double>(used.ru_maxrss) * 1024 / 1e6};
}

Cost campaign(int runs, int workers, const std::string& name = scenario, const std::string& program = subject()) {
    const ScratchFolder out;
    return cost_of({"campaign", name, "--runs", std::to_string(runs), "--workers", std::to_string(workers), "--quiet",
                    "--out", out.path},
                   program);
}

Cost bare_loop(int runs) { return cost_of({"bare", scenario, std::to_string(runs)}); }

SLUICE_BENCHMARK("campaign/overhead") {
    constexpr int runs = 200'000;
    const Cost bare = bare_loop(runs);
    const Cost whole = campaign(runs, 1);
    report("time of a campaign over a bare loop", whole.wall_seconds / bare.wall_seconds, "times");
    report("processor time of a campaign over a bare loop", whole.processor_seconds / bare.processor_seconds, "times");
}

SLUICE_BENCHMARK("campaign/workers") {
    constexpr int runs = 300'000;
    const double one = campaign(runs, 1).wall_seconds;
    const Cost both = campaign(runs, 2);
    const double two = both.wall_seconds;
    report("two workers", runs / two, "runs/s");
    report("speed of two workers over one", one / two, "times");
    report("cores that two workers keep busy", both.processor_seconds / two, "cores");

    // What the machine allows: two cores may share a physical one, or a host.
    const double alone = bare_loop(runs).wall_seconds;
    const double together = wall_seconds_for([&] {
        auto other = std::async(std::launch::async, bare_loop, runs / 2);
        bare_loop(runs / 2);
        other.get();
    });
    report("speed of two bare loops over one", alone / together, "times");
}

SLUICE_BENCHMARK("campaign/memory") {
    const double short_one = campaign(100'000, 2).peak_megabytes;
    const double long_one = campaign(1'000'000, 2).peak_megabytes;
    report("largest process in a million runs", long_one, "MB");
    report("that over 100,000 runs", long_one / short_one, "times");
}

SLUICE_BENCHMARK("scan/door-and-abort") {
    constexpr int runs = 6000;
    const double took = campaign(runs, 1, "scan/door-and-abort", SLUICE_PROGRAM).processor_seconds;
    report("a campaign", runs / took, "runs/s");
    if (const char* const earlier = std::getenv("SLUICE_EARLIER")) {
        report("speed over the earlier program",
               campaign(runs, 1, "scan/door-and-abort", earlier).processor_seconds / took, "times");
    }
}

SLUICE_BENCHMARK("search/guided") {
    constexpr int campaigns = 100;
    for (const std::string name : {"deep/five-faults", "deep/five-faults-marked-at-the-end"}) {
        std::vector<double> runs;
        for (int nth = 0; nth < campaigns; ++nth) {
            const ScratchFolder out;
            cost_of({"campaign", name, "--guided", "--fail-fast", "--runs", "1000000", "--workers", "1", "--seed",
                     std::to_string(nth * 1'000'000), "--quiet", "--out", out.path},
                    subject(), 1);
            runs.push_back(nlohmann::json::parse(std::ifstream{out.path / "report.json"}).at("runs"));
        }
        std::ranges::sort(runs);
        report(name + ": median", runs[campaigns / 2], "runs");
        report(name + ": worst", runs.back(), "runs");
    }
}

}  // namespace sluice::benchmark::campaigns
