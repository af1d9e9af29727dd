// All that a run depends on, beside the program and the scenario (contract V1).
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice {

/// How a simulation picks among the things that are ready at one instant.
enum class Strategy : std::uint8_t {
    Fifo,    ///< always the oldest
    Random,  ///< any, with equal chances
    Pct,     ///< by a priority for each job, which drops at a few random steps
    Pos,     ///< by a priority for each step, drawn again when another touches the same object
    Surw,    ///< evenly over the orders in which jobs touch one object; it runs a scenario once more, to count them
    Mixed,   ///< the default: the seed picks Pct, Pos, random bursts, or holding jobs at some waits or objects
};

/// As the runner spells it, in lower case.
std::string_view to_string(Strategy strategy);
std::optional<Strategy> strategy_named(std::string_view name);
std::span<const Strategy> all_strategies();

struct SimulationOptions {
    std::uint64_t seed = 0;
    Strategy strategy = Strategy::Mixed;
    std::uint64_t step_limit = 1'000'000;  ///< More steps than this at one instant are a livelock.
    std::string script{};                  ///< faults and schedules, as TOML text
    std::uint32_t extra_lane_width = 0;    ///< more slots for every bounded lane (contract A8)
    /// A run that needs more steps than this is ended, with the verdict `Unfinished`. 0 is no limit.
    std::uint64_t max_steps = 0;
};

/// A mistake in `SimulationOptions::script`. The text begins with the line and the key. Most are thrown when the
/// simulation is made; a name that turns out to be misspelt is thrown by `finish`.
class ScriptError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace sluice
