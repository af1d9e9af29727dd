// The application that the device hazards share: one lane catalog, and one resident where a twin needs it.
#pragma once

#include <chrono>
#include <utility>

#include <sluice/sim.hpp>

namespace hazards {

using namespace std::chrono_literals;
using sluice::DeviceResult;
using sluice::Duration;
using sluice::FaultKind;
using sluice::Scope;
using sluice::Simulation;
using sluice::Span;

enum class Lanes { Any, Bench };

constexpr auto lane_catalog(Lanes /*tag*/) {
    return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"), sluice::concurrent(Lanes::Bench, "bench", 2)};
}

template <class Driver>
struct Owning {
    struct Resources {
        sluice::Resident<Driver> device;
    };
};

template <class Driver>
const sluice::Resident<Driver>& resident_in(const Scope& scope) {
    return scope.resources<Owning<Driver>>().device;
}

inline void boot(Simulation& sim) { sim.boot(sluice::Builder<>{}.declare(sluice::lanes<Lanes>())).value(); }

// Each restart gets a copy of the driver.
template <class Driver>
void boot(Simulation& sim, const char* name, Driver driver) {
    using App = Owning<Driver>;
    sim.boot(sluice::Builder<App>{}
                 .declare(sluice::lanes<Lanes>())
                 .declare(sluice::resident(name, &App::Resources::device, [kept = std::move(driver)] { return kept; })))
        .value();
}

// The operator may abort the job, up to `delay` after any of its waits begins.
inline void allow_abort(Simulation& sim, const char* job, double chance, Duration delay) {
    sim.inject(
        {.kind = FaultKind::Abort, .at = job, .when = {.chance = chance, .delay = Span{0s, delay}}, .at_most = 1});
}

}  // namespace hazards
