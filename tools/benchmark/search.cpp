// How many runs each strategy needs to find a race, what the default costs, and how small a failure comes back.
#include <algorithm>
#include <cmath>
#include <string>

#include <sluice/search.hpp>

#include "lanes.hpp"
#include "reorderings.hpp"

namespace sluice::benchmark::search {

using namespace application;

constexpr std::uint64_t trials = 20;
constexpr std::uint64_t most_runs = 10'000;

const Scenario& bundled(const std::string& name) {
    const auto found = std::ranges::find(scenarios(), name, &Scenario::name);
    require(found != scenarios().end(), name + " is bundled");
    return *found;
}

// The seed of the first failure in a trial, if it has one.
std::optional<std::uint64_t> failing_seed(const Scenario& scenario, Strategy strategy, std::uint64_t trial) {
    for (std::uint64_t seed = trial * most_runs; seed < (trial + 1) * most_runs; ++seed) {
        if (run(scenario, {.seed = seed, .strategy = strategy}).verdict != Verdict::Passed) {
            return seed;
        }
    }
    return std::nullopt;
}

// The table in docs/search.md. It is the same on every machine, so once is enough.
SLUICE_BENCHMARK("search/races") {
    for (const std::string race : {"reorder-10", "reorder-100", "stop-race", "stack", "lock-order"}) {
        for (const Strategy strategy : all_strategies().subspan(1)) {
            std::uint64_t runs = 0;
            std::uint64_t found = 0;
            for (std::uint64_t trial = 0; trial < trials; ++trial) {
                if (const auto seed = failing_seed(bundled(race + "/buggy"), strategy, trial)) {
                    runs += (*seed % most_runs) + 1;
                    ++found;
                }
            }
            const std::string figure = race + ", " + std::string{to_string(strategy)};
            if (found > 0) {
                report(figure + ": mean to the first failure", static_cast<double>(runs) / static_cast<double>(found),
                       "runs");
            }
            if (found < trials) {
                report(figure + ": found nothing", static_cast<double>(trials - found), "trials");
            }
        }
    }
}

// Of a campaign that begins at any seed of a long stretch, the mean number of runs to its first failure, and the most.
std::pair<double, double> runs_from_any_seed(const Scenario& scenario, int failures) {
    double sum = 0;
    double longest = 0;
    std::uint64_t seed = 0;
    for (int found = 0; found < failures; ++found) {
        const std::uint64_t first = seed;
        while (run(scenario, {.seed = seed++}).verdict == Verdict::Passed) {
        }
        const auto gap = static_cast<double>(seed - first);
        sum += gap * (gap + 1) / 2;
        longest = std::max(longest, gap);
    }
    return {sum / static_cast<double>(seed), longest};
}

double report_spread(const Scenario& scenario) {
    const auto [mean, longest] = runs_from_any_seed(scenario, 500);
    report(scenario.name + ": mean", mean, "runs");
    report(scenario.name + ": worst", longest, "runs");
    return mean;
}

SLUICE_BENCHMARK("search/shapes") {
    std::vector<Scenario> all = shapes::all();
    for (const std::string race : {"reorder-10", "reorder-100", "stop-race", "stack", "lock-order"}) {
        all.push_back(bundled(race + "/buggy"));
    }
    double logarithms = 0;
    for (const Scenario& scenario : all) {
        logarithms += std::log(report_spread(scenario));
    }
    report("geometric mean of those means", std::exp(logarithms / static_cast<double>(all.size())), "runs");
    std::ranges::for_each(shapes::reorderings(), report_spread);
}

SLUICE_BENCHMARK("search/safe-stack") {
    constexpr std::uint64_t runs = 10'000'000;
    const Scenario scenario = shapes::safe_stack();
    std::uint64_t failures = 0;
    for (std::uint64_t seed = 0; seed < runs; ++seed) {
        failures += run(scenario, {.seed = seed}).verdict != Verdict::Passed ? 1 : 0;
    }
    report("failures in ten million runs", static_cast<double>(failures), "runs");
}

// The worst of the trials, for each bundled bug.
SLUICE_BENCHMARK("search/shrink") {
    for (const Scenario& scenario : scenarios()) {
        if (!scenario.name.ends_with("/buggy")) {
            continue;
        }
        double seconds = 0;
        Report worst;
        for (std::uint64_t trial = 0; trial < trials; ++trial) {
            const auto seed = failing_seed(scenario, Strategy::Mixed, trial);
            require(seed.has_value(), scenario.name + " fails");
            const Trace failed = record(scenario, {.seed = *seed});
            Trace small;
            seconds = std::max(seconds, seconds_for([&] { small = shrink(scenario, failed).value().trace; }));
            require(!replay(scenario, small).value().diverged_at, "a shrunk trace replays");
            worst.choices = std::max(worst.choices, small.report.choices);
            worst.faults = std::max(worst.faults, small.report.faults);
        }
        report(scenario.name + ": longest shrink", seconds * 1e3, "ms");
        report(scenario.name + ": most faults", static_cast<double>(worst.faults), "faults");
        report(scenario.name + ": most choices", static_cast<double>(worst.choices), "choices");
    }
}

struct Toucher {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = std::chrono::hours{1}};

    std::uint64_t* touches;

    Result<void> attempt(Scope& scope) const {
        for (const char* const object : {"a", "b", "a", "c"}) {
            SLUICE_TRY(scope.yield(object));
            ++*touches;
        }
        return {};
    }
};

// Every job is ready at once, and wants the same objects as every other.
double seconds_a_job(Strategy strategy, std::uint64_t jobs) {
    constexpr std::uint64_t all_jobs = 200'000;
    std::uint64_t touches = 0;
    const double seconds = seconds_for([&] {
        for (std::uint64_t seed = 0; seed < all_jobs / jobs; ++seed) {
            Simulation sim{{.seed = seed, .strategy = strategy}};
            sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
            for (std::uint64_t job = 0; job < jobs; ++job) {
                sim.submit(Toucher{&touches});
            }
            sim.advance({});
            finish_and_check(sim);
        }
    });
    require(touches == 4 * all_jobs, "every job ran to its end");
    return seconds / all_jobs;
}

SLUICE_BENCHMARK("search/crowds") {
    for (const Strategy strategy : {Strategy::Random, Strategy::Mixed}) {
        for (const std::uint64_t jobs : {100, 1000, 10'000}) {
            report(std::string{to_string(strategy)} + ", a job of " + std::to_string(jobs),
                   seconds_a_job(strategy, jobs) * 1e9, "ns");
        }
    }
}

}  // namespace sluice::benchmark::search
