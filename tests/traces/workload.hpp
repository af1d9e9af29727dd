// Real runs, in which jobs go through every phase.
#pragma once

#include <chrono>
#include <vector>

#include <sluice/scenario.hpp>
#include <sluice/simulation.hpp>
#include <sluice/sluice.hpp>

namespace trace_workload {

using namespace std::chrono_literals;
using sluice::Result;
using sluice::Scope;

enum class Lanes { Any, Optics };

constexpr auto lane_catalog(Lanes) {
    return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"), sluice::concurrent(Lanes::Optics, "optics", 2)};
}

struct Lamp {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1min};
    static constexpr auto cleanup_timeout = 1s;

    Result<void> attempt(Scope& scope) { return scope.sleep(1min); }
    Result<void> cleanup(Scope& scope) { return scope.sleep(100ms); }
};

// Its first attempt times out after 500 ms. Then come 100 ms of drain, 150 ms of cleanup and 250 ms more of backoff.
struct ReadWell {
    static constexpr auto lane = Lanes::Optics;
    static constexpr sluice::Policy policy{.timeout = 500ms, .retries = 1, .backoff = {.base = 500ms, .cap = 1s}};
    static constexpr auto cleanup_timeout = 1s;

    bool spoilt;
    int tries = 0;

    Result<void> attempt(Scope& scope) {
        const auto lamp = scope.submit(Lamp{});
        SLUICE_TRY(scope.sleep(++tries == 1 ? 1000ms : 300ms));
        sluice::always(scope, !spoilt, "the reading is in range");
        return {};
    }

    Result<void> cleanup(Scope& scope) { return scope.sleep(150ms); }
};

// Three wells share two slots.
struct ReadPlate {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1min};

    bool spoilt;

    Result<void> attempt(Scope& scope) {
        std::vector<sluice::Handle<void, sluice::Refusal>> wells;
        for (const bool last : {false, false, true}) {
            wells.push_back(scope.submit(ReadWell{.spoilt = spoilt && last}));
        }
        for (auto& well : wells) {
            SLUICE_TRY(well.await());
        }
        return {};
    }
};

// The last well of the last plate fails the run. A plate makes about 150 events.
inline sluice::Trace plates(int count) {
    const auto body = [count](sluice::Simulation& sim) {
        sim.boot(sluice::Builder<>{}.declare(sluice::lanes<Lanes>())).value();
        for (int plate = 1; plate <= count; ++plate) {
            sim.settle(sim.submit(ReadPlate{.spoilt = plate == count})).value();
        }
    };
    return sluice::record({"plates", body}, {.strategy = sluice::Strategy::Fifo});
}

}  // namespace trace_workload
