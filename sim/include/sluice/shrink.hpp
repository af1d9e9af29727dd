// Runs with edited choices: making a failure small, and trying it again after a fix. docs/search.md has the methods.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/scenario.hpp>

namespace sluice {

/// The limits on shrinking or regression, which ends when it reaches any of them. Without `stop`, its result is the
/// same on every machine.
struct Effort {
    std::uint64_t runs = 10'000;
    std::uint64_t steps = 10'000'000;  ///< summed over its runs
    std::function<bool()> stop{};      ///< asked before each run; for a limit on the wall clock
};

struct Shrunk {
    Trace trace;  ///< It replays exactly, and has the verdict and the property of the original.
    std::uint64_t runs = 0;
    bool finished = false;  ///< No edit that was tried makes it simpler. False if the effort was spent first.
};

/// The simplest run found that fails in the same way: fewest faults, then fewest schedule choices, then the smallest
/// draws, then the earliest and shortest faults. Even with no effort allowed, it makes two runs: one to confirm the
/// failure, and one to record the result. With any, it makes up to 20 more for the trace's `what_if`, which
/// `Shrunk::runs` leaves out. The error says that the trace passed, is not from a simulation, or no longer
/// fails in that way.
Result<Shrunk, std::string> shrink(const Scenario& scenario, const Trace& failed, const Effort& effort = {});

struct Regression {
    std::optional<Trace> failure;  ///< the first run that failed, in any way; it replays exactly
    std::uint64_t runs = 0;
    std::uint64_t hints = 0;     ///< the old trace's choices
    std::vector<Choice> unused;  ///< the hints that the program no longer reaches

    /// Tells the user which hints no longer apply, and what that means. Empty if all of them do.
    [[nodiscard]] std::string warning() const;
};

/// Takes the choices of an old trace as hints, and then tries their neighbours: other schedules, faults that are
/// longer, shorter, earlier, later or left out, and nearby draws. The scenario need not be the one that it names.
Result<Regression, std::string> regress(const Scenario& scenario, const Trace& old,
                                        const Effort& effort = {.runs = 500});

}  // namespace sluice
