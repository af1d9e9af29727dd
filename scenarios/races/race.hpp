// What the races share. Their shapes are those of the SCTBench suite, so that searches can be set beside published
// ones.
#pragma once

#include <chrono>
#include <functional>
#include <utility>
#include <vector>

#include <sluice/sim.hpp>

namespace races {

using sluice::Result;
using sluice::Scope;

enum class Lanes { Any };

constexpr auto lane_catalog(Lanes /*tag*/) { return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any")}; }

// A base for their jobs.
struct Racer {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = std::chrono::minutes{1}};
};

// Starts its jobs one at a time, yielding between them, and waits for all.
struct Parent : Racer {
    std::vector<std::function<sluice::Handle<void>(Scope&)>> starts{};

    void add(const auto& job, int copies = 1) {
        starts.insert(starts.end(), copies, [job](Scope& scope) { return scope.submit(job); });
    }

    Result<void> attempt(Scope& scope) const {
        std::vector<sluice::Handle<void>> children;
        for (const auto& start : starts) {
            if (!children.empty()) {
                SLUICE_TRY(scope.yield());
            }
            children.push_back(start(scope));
        }
        for (sluice::Handle<void>& child : children) {
            SLUICE_TRY(child.await());
        }
        return {};
    }
};

inline void run(sluice::Simulation& sim, Parent parent) {
    sim.boot(sluice::Builder<>{}.declare(sluice::lanes<Lanes>())).value();
    const bool finished = sim.settle(sim.submit(std::move(parent))).has_value();
    sluice::sometimes(sim, finished, "every job finishes");
}

}  // namespace races
