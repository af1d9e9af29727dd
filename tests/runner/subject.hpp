// What the subject program's scenarios share.
#pragma once

#include <chrono>
#include <functional>

#include <sluice/sim.hpp>
#include <sluice/sluice.hpp>

namespace subject {

using namespace std::chrono_literals;
using sluice::Result;
using sluice::Scope;
using sluice::Simulation;

enum class Lanes { Any, Bench };

constexpr auto lane_catalog(Lanes /*unused*/) {
    return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"), sluice::serial(Lanes::Bench, "bench")};
}

struct Probe {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1h};

    std::function<void(Scope&)> act;

    Result<void> attempt(Scope& scope) const {
        SLUICE_TRY(scope.sleep(1s));
        act(scope);
        return {};
    }
};

inline void boot(Simulation& sim) { sim.boot(sluice::Builder<>{}.declare(sluice::lanes<Lanes>())).value(); }

inline void in_job(Simulation& sim, std::function<void(Scope&)> act) {
    boot(sim);
    static_cast<void>(sim.settle(sim.submit(Probe{std::move(act)})));
}

}  // namespace subject
