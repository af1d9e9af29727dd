// A rig as a scenario: its program runs against its devices and faults, and its checks give the verdict.
#pragma once

#include "rigs.hpp"

namespace sluice::rig {

// As `RigSupport::load`.
runner::LoadedRig load_rig(const runner::Isolation& isolation, const std::string& text);

// Of the rig file at that path.
std::string folder_of(const std::string& path);

}  // namespace sluice::rig
