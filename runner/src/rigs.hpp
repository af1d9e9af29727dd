// `--rig` and `serve`. The package sluice-rig does the work, in the programs that link it.
#pragma once

#include <string>

#include <sluice/scenario.hpp>

#include "commands/commands.hpp"

namespace sluice::runner {

struct LoadedRig {
    Scenario scenario;
    std::vector<std::string> program_files;  // its program, and those of its arguments that are files
};

// Both throw ScriptError for a mistake in the text, and CommandError for any other.
struct RigSupport {
    LoadedRig (*load)(const Isolation& isolation, const std::string& text);
    Exit (*serve)(const ServeCommand& command, const std::string& text);
};

void offer_rigs(const RigSupport& support);

// If the settings name a rig, it becomes this program's only scenario.
void use_rig(Isolation& isolation);

// Null without one.
const Scenario* rig_in_use();

// The checksums of its file and of its program, as they end a trace's `build`. Empty without one.
const std::string& rig_identity();

bool is_of_a_rig(const TraceHeader& recorded);

// It throws CommandError unless either both the trace and this command are a rig's, or neither is.
void require_same_kind(const TraceHeader& recorded, const std::string& path);

// A sentence for each thing that has changed since the trace was recorded.
std::vector<std::string> changes_to_rig(const TraceHeader& recorded);

}  // namespace sluice::runner
