// Many runs of one scenario, in this process and on this thread. docs/search.md says when to use which.
//
//     const sluice::Findings findings = sluice::explore([](sluice::Simulation& sim) { ... });
//     CHECK_MESSAGE(findings.passed(), findings.summary());
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/shrink.hpp>

namespace sluice {

/// The options that all searches share. A mistake in the script is thrown as `ScriptError`.
struct SearchOptions {
    SimulationOptions first{};  ///< the first run's options; later seeds count up from its seed
    bool fail_fast = false;     ///< end at the first failure
    /// The effort for shrinking each distinct failure. With 0 runs, a failure is recorded but not shrunk.
    Effort shrinking{};
    std::function<bool()> stop{};  ///< called before each run; true ends the search as not `finished`
    std::string out{};             ///< a folder for the traces, which is made if there is a failure
};

struct Finding {
    Trace trace;              ///< of the first run that failed in this way, shrunk; it replays with no option given
    std::uint64_t run = 0;    ///< which run that was, from 1
    std::uint64_t count = 0;  ///< runs that failed in this way
    std::string path{};       ///< of its file, if `out` was given
};

struct Findings {
    std::uint64_t runs = 0;
    std::vector<Finding> failures{};  ///< one for each verdict and property, in the order found
    std::vector<Tally> tallies{};     ///< summed over the runs
    bool finished = true;             ///< false if it ended before it had made every run that it had to
    std::string coverage{};           ///< what was covered and what was not, for people
    std::string not_deterministic{};  ///< if a run that was repeated went differently: which, and how
    std::string unsaved{};            ///< why a trace could not be written
    std::vector<Tally> exercised{};   ///< summed over the runs

    [[nodiscard]] bool passed() const { return failures.empty() && not_deterministic.empty(); }
    explicit operator bool() const { return passed(); }

    /// One line, with the likely cause, for each way in which the runs tested nothing: no job ran, a fault that has a
    /// chance had no occasion, a chaos fired nothing, or a sweep found no point. `passed` does not look at these.
    [[nodiscard]] std::vector<std::string> uncovered() const;

    /// The coverage, what is `uncovered`, each `sometimes` never true, and each failure with its choices and the events
    /// that led to it.
    [[nodiscard]] std::string summary() const;
};

/// A campaign of `runs` seeds. The first few are run twice, to check that the scenario is deterministic. It throws
/// nothing for a failure, so assert on what it gives: an assertion that throws inside the body counts as `Panicked`.
[[nodiscard]] Findings explore(const Scenario& scenario, std::uint64_t runs = 1000, const SearchOptions& options = {});
[[nodiscard]] Findings explore(std::function<void(Simulation&)> body, std::uint64_t runs = 1000,
                               const SearchOptions& options = {});

enum class Sweep : std::uint8_t {
    Cancel,  ///< cancels a job's detached ancestor as each of its waits begins, and as each ends
    Fault,   ///< fires each fault that the scenario allows by chance, at each opportunity
    Crash,   ///< cuts the power after each step
    Widen,   ///< makes every bounded lane wider by 1, and then all but unbounded (contract A8)
};

/// For each of `seeds` seeds, makes one undisturbed run. It then repeats that run once for each point, with a
/// disturbance at that point alone.
[[nodiscard]] Findings sweep(const Scenario& scenario, Sweep kind, std::uint64_t seeds = 1,
                             const SearchOptions& options = {});

/// The limits of an exhaustive search.
struct Bounds {
    /// How often a run may switch away from a job that only yielded. By default there is no limit.
    std::optional<std::uint64_t> preemptions{};
    std::uint64_t faults = 1;      ///< the most faults in one run, of those that have a chance
    std::uint64_t draws = 4;       ///< A draw with up to this many values takes each. A wider one comes from the seed.
    std::uint64_t depth = 1000;    ///< After this many choices, a run makes only default choices.
    std::uint64_t runs = 100'000;  ///< After this many, the search ends and is not `finished`.
    /// Skips orders that differ only in steps that commute. It trusts that the code between `yield("x")` and the next
    /// wait shares nothing but x with other jobs.
    bool reduce = true;
};

struct Exhaustion : Findings {
    std::uint64_t interleavings = 0;  ///< the runs, less those that the reduction found to repeat another
    bool complete = false;            ///< It finished, and no bound left anything out.
};

/// Every schedule, tie, fault and small draw within the bounds, depth first. It uses no strategy.
[[nodiscard]] Exhaustion exhaust(const Scenario& scenario, const Bounds& bounds = {},
                                 const SearchOptions& options = {});

}  // namespace sluice
