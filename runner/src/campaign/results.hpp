// What a campaign was asked, and what it found. Results add up in any order to the same whole, which is why neither
// workers nor shards can change them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/options.hpp>
#include <sluice/report.hpp>

#include "console.hpp"
#include "guided/guided_run.hpp"
#include "process/isolate.hpp"

namespace sluice::runner {

struct Shard {
    std::uint64_t index = 1;
    std::uint64_t count = 1;
};

struct CampaignPlan {
    std::vector<std::string> scenarios{};
    SimulationOptions options{};  // its seed is the first
    std::uint64_t runs = 0;       // of each scenario, over all shards; 0 is as many as the time allows
    Duration time_limit{};        // zero is none
    bool fail_fast = false;
    bool require_coverage = false;
    std::uint64_t shrink_runs = 0;
    Shard shard{};
    std::string build{};
    std::string search{};  // which search, and its bounds; empty for a campaign
    bool guided = false;

    // This shard takes every `count`-th seed, so that each gets an equal share of any range of seeds.
    [[nodiscard]] std::uint64_t seed_at(std::uint64_t position) const {
        return options.seed + (shard.index - 1) + (position * shard.count);
    }
    [[nodiscard]] std::uint64_t position_of(std::uint64_t seed) const { return (seed - options.seed) / shard.count; }
    // How many seeds of each scenario are this shard's.
    [[nodiscard]] std::uint64_t share() const;
};

// Exact, far beyond the 292 years of a Duration.
struct LongTime {
    std::uint64_t seconds = 0;
    std::uint64_t nanoseconds = 0;

    void add(std::uint64_t more_seconds, std::uint64_t more_nanoseconds);
    [[nodiscard]] double in_seconds() const {
        return static_cast<double>(seconds) + (static_cast<double>(nanoseconds) / 1e9);
    }
};

struct ScenarioResults {
    std::string name{};
    std::uint64_t runs = 0;
    std::uint64_t failed = 0;
    LongTime simulated{};
    double seconds = 0;              // that workers spent on it
    std::vector<Tally> tallies{};    // sorted by kind and name
    std::vector<Tally> exercised{};  // likewise
    std::string cut_short{};         // why a run was not finished, or later seeds were not run
    std::uint64_t digest = 0;        // of each seed and its run's digest, in any order
};

// All the runs of one scenario that failed with one verdict and property.
struct Failure {
    std::string scenario{};
    std::uint64_t count = 0;
    std::uint64_t seed = 0;  // of the smallest of those runs
    Report found{};          // that run's report, before shrinking

    std::optional<detail::Lead> lead{};  // of that run, in a guided campaign
    std::uint64_t guided_run = 0;        // which of its runs that was, from 1, if it followed an earlier one

    Report report{};  // the report of the saved trace
    std::string folder{};
    std::string trace_file{};  // in that folder; empty until it is written
    std::string timeline_file{};
    std::string lead_up{};  // printable lines
    std::string output{};   // likewise
    std::string replay{};   // the command

    [[nodiscard]] std::string path_of(const std::string& file) const;
};

// How far a sweep or an exhaustive search of one scenario went.
struct Search {
    std::string scenario{};
    std::string coverage{};  // for people
    bool finished = false;
    bool complete = false;  // exhaustive, and no bound left anything out
    std::uint64_t interleavings = 0;
};

// What a guided campaign reached in one scenario. Shards cannot be added up, since they may have reached the same.
struct Growth {
    struct Row {
        std::uint64_t run = 0;  // the counts are those up to and with this one, which reached something new
        std::uint64_t sometimes = 0;
        std::uint64_t states = 0;
        std::uint64_t faults = 0;
        std::uint64_t code = 0;
    };

    std::string scenario{};
    std::uint64_t shard = 1;
    std::uint64_t runs = 0;
    std::uint64_t stored = 0;  // runs that the corpus had at the start
    std::uint64_t added = 0;
    bool is_full = false;
    std::vector<Row> rows{};
};

// One run of a campaign, ready to be made.
struct PlannedRun {
    // `lead` is null unless the campaign is guided.
    PlannedRun(const Scenario& original, const CampaignPlan& plan, std::uint64_t seed, const detail::Lead* lead);

    Scenario scenario;
    SimulationOptions options;
};

struct Results {
    CampaignPlan plan{};
    std::vector<ScenarioResults> scenarios{};        // sorted by name
    std::vector<Failure> failures{};                 // sorted by scenario, verdict and property
    std::vector<Nondeterminism> nondeterministic{};  // one for a scenario at most, sorted
    std::vector<Search> searches{};                  // none in a campaign
    std::vector<Growth> growth{};                    // sorted by scenario and shard
    std::string unfinished{};                        // why the campaign was cut short, if it was
    double seconds = 0;
    std::uint64_t workers = 0;

    ScenarioResults& scenario(const std::string& name);
    // `into` is one of `scenarios`.
    void add_run(ScenarioResults& into, std::uint64_t seed, const Report& report);
    void add(Nondeterminism found);
    void add(const Growth& more);
    void add(const Results& other);

    [[nodiscard]] std::uint64_t runs() const;
    [[nodiscard]] std::uint64_t failed_runs() const;
    [[nodiscard]] std::uint64_t runs_a_second() const;
    [[nodiscard]] LongTime simulated() const;
    [[nodiscard]] std::vector<Tally> faults() const;
    // Whether the plan makes a failure of what this scenario never reached or exercised. One shard cannot tell.
    [[nodiscard]] bool lacks_coverage(const ScenarioResults& scenario) const;
    [[nodiscard]] Exit exit() const;
};

// A line for each way in which its runs tested nothing.
std::vector<std::string> uncovered(const ScenarioResults& scenario);

// The `sometimes` that were never true, and the fault points that no job passed.
std::vector<Tally> unreached(const ScenarioResults& scenario);

}  // namespace sluice::runner
