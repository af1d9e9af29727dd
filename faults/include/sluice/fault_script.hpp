// Fault scripts as data, to generate, simplify and print. <sluice/rapidcheck.hpp> has them as a generator.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <sluice/fault.hpp>
#include <sluice/job_tree.hpp>

namespace sluice {

struct FaultScript {
    std::vector<Fault> faults{};
};

struct FaultLimits {
    std::vector<FaultKind> kinds{};  ///< empty for all those at devices and links
    std::vector<std::string> at{};   ///< each fault gets one of these names; empty for everywhere
    std::size_t faults = 5;
    std::uint64_t occasions = 8;                  ///< the highest `nth`
    Duration horizon = std::chrono::seconds{10};  ///< the latest `time`, and the longest window
};

/// Each fault has a fixed trigger and a fixed length, and is `optional`.
FaultScript random_script(const Dice& dice, const FaultLimits& limits = {});

/// The script after its n-th simplifying edit, counted from 0 with the largest edits first. It gives nothing when there
/// are no more edits.
std::optional<FaultScript> simpler(const FaultScript& script, std::size_t nth);

/// As TOML, for `--script`.
std::string to_string(const FaultScript& script);

/// Arms each of its faults.
void inject(Simulation& sim, const FaultScript& script);

}  // namespace sluice
