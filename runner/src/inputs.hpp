// Resolves what the user typed into scenarios and scripts, and gives the identity of this build.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <sluice/scenario.hpp>

namespace sluice::runner {

// Each of these throws CommandError, with near names where a name was wrong.

const Scenario& scenario_named(const std::string& name);
// In order, and each once. No globs means all.
std::vector<const Scenario*> scenarios_matching(const std::vector<std::string>& globs,
                                                const std::vector<std::string>& excluded = {});
// The scenario of a trace that this program can run again.
const Scenario& scenario_of(const TraceHeader& header, const std::string& path);

// Refuses a larger file as soon as it has read that much.
std::string read_small_file(const std::string& path, std::size_t limit_in_mib);

// Of their contents, in this order.
std::uint64_t checksum_of(const std::vector<std::string>& paths);

// The library's version, the compiler, a checksum of the program's file, and those of any rig.
std::string build_identity();

}  // namespace sluice::runner
