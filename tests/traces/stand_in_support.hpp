// The application that the tests of stand-ins run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <sluice/sim.hpp>
#include <sluice/stand_in.hpp>

namespace stand_in_tests {

using namespace sluice;
using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

enum class Lanes { Any };

constexpr auto lane_catalog(Lanes) { return LaneCatalog{default_lane(Lanes::Any, "any")}; }

inline auto application() { return Builder<>{}.declare(lanes<Lanes>()); }

// Runs a function as a job.
struct Host {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    std::function<DeviceResult<>(Scope&)> body;

    DeviceResult<> attempt(Scope& scope) const { return body(scope); }
};

}  // namespace stand_in_tests
