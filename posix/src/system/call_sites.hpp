// Finds where in the user's code a thread is.
#pragma once

#include <string>

#include "side.hpp"

namespace sluice::posix {

// Such as "in Stage::home at stage.cpp:41", or without debug information "in Stage::home". It is empty if nothing is
// known. The thread must have made a request, and cannot go on afterwards.
std::string call_site_of(Side& side);

}  // namespace sluice::posix
