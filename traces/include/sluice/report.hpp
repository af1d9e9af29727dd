// The result of one run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/time.hpp>

namespace sluice {

/// The first failure of a run. Traces store these numbers: add at the end.
enum class Verdict : std::uint8_t {
    Passed,
    PropertyFailed,  ///< an `always`, or an invariant on a device's true state, was false
    Panicked,        ///< an exception that the scenario did not expect left a job, a model or the scenario
    Deadlock,
    Livelock,
    CleanupFailed,  ///< a detached job answered `CleanupFailed`, and nobody took that answer
    RuleBroken,     ///< the core broke its own contract
    ScriptUnmet,    ///< a scripted step that was not optional never happened
    Crashed,        ///< the process died or hung
    Unfinished,     ///< the run had not ended after `SimulationOptions::max_steps`
};

/// As the runner spells it: "passed", "property-failed" and so on.
constexpr std::string_view to_string(Verdict verdict) {
    switch (verdict) {
        case Verdict::Passed: return "passed";
        case Verdict::PropertyFailed: return "property-failed";
        case Verdict::Panicked: return "panicked";
        case Verdict::Deadlock: return "deadlock";
        case Verdict::Livelock: return "livelock";
        case Verdict::CleanupFailed: return "cleanup-failed";
        case Verdict::RuleBroken: return "rule-broken";
        case Verdict::ScriptUnmet: return "script-unmet";
        case Verdict::Crashed: return "crashed";
        case Verdict::Unfinished: return "unfinished";
    }
    return "unknown";
}

/// How often a run met something that a campaign wants to see at least once.
struct Tally {
    enum class Kind : std::uint8_t {
        Sometimes,   ///< seen: times evaluated; hit: times true
        Fault,       ///< by fault kind. seen: times armed; hit: times fired
        FaultPoint,  ///< by name. seen: times armed; hit: times that a job passed it

        // These are in `Report::exercised`.
        /// The jobs submitted from outside any other. seen: those submitted; hit: those that started. With a name, it
        /// is one job or port that could not work in this simulation.
        Job,
        Chance,  ///< one fault that has a chance. seen: its occasions; hit: times fired
        Chaos,   ///< one call of `chaos`. seen: the occasions of its faults; hit: times that they fired
        Guess,   ///< a device for which a fault depended on a guess at the request that a reply answers. It has no hit.
    };

    Kind kind{};
    std::string name{};
    std::uint64_t seen = 0;
    std::uint64_t hit = 0;
    std::string cause{};  ///< why, most likely, no job started, a fault had no occasion or a chaos fired nothing

    friend bool operator==(const Tally&, const Tally&) = default;
};

struct Report {
    Verdict verdict = Verdict::Passed;
    std::string property{};     ///< Two failures are the same when verdict and property are.
    std::string message{};      ///< what broke, for people; empty when the run passed
    std::uint64_t digest = 0;   ///< of every event; equal digests mean equal runs
    std::uint64_t choices = 0;  ///< non-default choices of schedule and fault
    std::uint64_t faults = 0;   ///< faults that fired
    std::uint64_t steps = 0;
    Duration elapsed{};  ///< on the run's own clock
    std::vector<Tally> tallies{};
    bool simulated = true;  ///< A simulated run is never evidence about production.
    /// Whether the run put anything to the test: its jobs, each fault that has a chance, and each chaos.
    std::vector<Tally> exercised{};
    /// How the process died or hung, if it did. After an earlier failure, the verdict is still that failure's.
    std::string crash{};

    friend bool operator==(const Report&, const Report&) = default;
};

}  // namespace sluice
