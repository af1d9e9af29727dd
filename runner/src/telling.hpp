// Describes runs and failures for people. All of the text is safe for a terminal.
#pragma once

#include <string>
#include <vector>

#include "commands/commands.hpp"
#include "process/isolate.hpp"

namespace sluice::runner {

// "PASSED" or "FAILED", the scenario and the seed; then what broke, and the size of the run.
std::string describe_outcome(const TraceHeader& header, const Report& report);

// The events that led to a failure, and the last output of a process that died, under their headings.
std::string describe_evidence(const std::string& lead_up, const std::string& output);
std::string describe_evidence(const Recording& recording);

std::string describe(const Nondeterminism& found);

// The options that a command needs in order to run as this one did. Defaults are left out.
std::vector<std::string> isolation_words(const Isolation& isolation);
std::vector<std::string> run_words(const RunSettings& settings);

std::string replay_command(const std::string& trace, const Isolation& isolation);
std::string run_command(const std::string& scenario, std::uint64_t seed, const RunSettings& settings);

// A duration as one word that `parse_duration` reads.
std::string duration_word(Duration length);

}  // namespace sluice::runner
