// What each resident last said of itself, for snapshots. It is a part of the kernel, for one boot.
#pragma once

#include <map>
#include <string>

namespace sluice::detail {

struct StatusBoard {
    std::map<std::string, std::string> by_name;
};

}  // namespace sluice::detail
