// With the plate reader's scenario, the program that the runner's cases start. `bare NAME RUNS` is the plain loop of
// runs that a campaign is compared with.
#include <algorithm>
#include <string>

#include <sluice/runner.hpp>
#include <sluice/scenario.hpp>

int main(int count, char** arguments) {
    if (count != 4 || std::string_view{arguments[1]} != "bare") {
        return sluice::run_command_line(count, arguments);
    }
    const sluice::Scenario& scenario = *std::ranges::find(sluice::scenarios(), arguments[2], &sluice::Scenario::name);
    for (std::uint64_t seed = 0, runs = std::stoull(arguments[3]); seed < runs; ++seed) {
        if (sluice::run(scenario, {.seed = seed}).verdict != sluice::Verdict::Passed) {
            return 1;
        }
    }
    return 0;
}
