// Scenarios, and the three things to do with one: run it, record it and replay it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include <sluice/options.hpp>
#include <sluice/result.hpp>
#include <sluice/trace.hpp>

namespace sluice {

class Simulation;

/// The body runs once per seed, on the ordinary stack, and drives the simulation. It must keep nothing between runs.
struct Scenario {
    std::string name;
    std::function<void(Simulation&)> body;
};

/// Every SLUICE_SCENARIO in the program, sorted by name.
std::span<const Scenario> scenarios();

/// One run that keeps only the digest and the checkers. An exception out of the body is the verdict `Panicked`.
Report run(const Scenario& scenario, const SimulationOptions& options = {});

/// The same run, with its choices and events. The header's `build` is left for the caller to fill.
Trace record(const Scenario& scenario, const SimulationOptions& options = {});

struct Replay {
    Trace trace;  ///< of the new run
    /// The index of the first event that differs from the recorded one, or that only one of the two runs has.
    std::optional<std::size_t> diverged_at;
};

/// Makes the recorded choices again and compares every event. Releases differ in their events, so a trace of an earlier
/// release diverges only if the run ends in another way. The error names an option that this version lacks.
Result<Replay, std::string> replay(const Scenario& scenario, const Trace& recorded);

namespace detail {

bool register_scenario(const char* name, void (*body)(Simulation&)) noexcept;

}  // namespace detail

}  // namespace sluice

/// Defines a scenario for the runner, at namespace scope: `SLUICE_SCENARIO("topic/name", sim) { ... }`.
#define SLUICE_SCENARIO(name, sim) SLUICE_DETAIL_SCENARIO(name, sim, SLUICE_DETAIL_JOIN(sluice_scenario_, __COUNTER__))

#define SLUICE_DETAIL_SCENARIO(name, sim, body)                            \
    static void body(::sluice::Simulation&);                               \
    [[maybe_unused]] static const bool SLUICE_DETAIL_JOIN(body, _listed) = \
        ::sluice::detail::register_scenario(name, body);                   \
    static void body([[maybe_unused]] ::sluice::Simulation& sim) /* NOLINT(bugprone-macro-parentheses): a name */
