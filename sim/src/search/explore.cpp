// A campaign inside a test.
#include <sluice/describe.hpp>

#include "collector.hpp"

namespace sluice {

Findings explore(const Scenario& scenario, std::uint64_t runs, const SearchOptions& options) {
    constexpr std::uint64_t repeated_runs = 3;
    if (runs == 0) {
        throw Misuse("explore() needs at least one run: with none, it would pass whatever the scenario does");
    }
    Findings findings;
    detail::Collector collector{scenario, options, findings};
    for (SimulationOptions next = options.first; findings.runs < runs && collector.goes_on(); ++next.seed) {
        if (findings.runs >= repeated_runs) {
            collector.add(run(scenario, next), [&] { return record(scenario, next); });
            continue;
        }
        Trace first = record(scenario, next);
        if (const auto difference = describe_difference(first, "the first run", record(scenario, next), "the second")) {
            findings.not_deterministic = "seed " + std::to_string(next.seed) + " gave two runs.\n" + difference->text;
        }
        collector.add(Report{first.report}, [&] { return std::move(first); });
    }
    findings.coverage = "It tried " + std::to_string(findings.runs) + " of " + detail::counted(runs, "seed") +
                        " from " + std::to_string(options.first.seed) + ", under " +
                        std::string{to_string(options.first.strategy)} + ".";
    return findings;
}

Findings explore(std::function<void(Simulation&)> body, std::uint64_t runs, const SearchOptions& options) {
    return explore(Scenario{"explore", std::move(body)}, runs, options);
}

}  // namespace sluice
