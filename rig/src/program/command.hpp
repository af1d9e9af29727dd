// The program of a rig, and whether it can be a guest.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <sluice/result.hpp>

namespace sluice::rig {

struct Command {
    std::vector<std::string> words;
    std::map<std::string, std::string> environment;  // beside the variables that every program gets
    std::string folder;
};

// Makes the first word the path of a program that can be preloaded into. A script gets its interpreter before it. The
// error says why there is none.
Result<Command, std::string> resolved(Command command);

// Those of its words that are files.
std::vector<std::string> files_of(const Command& command);

}  // namespace sluice::rig
