// A worker sees that the driver is not stopping, and only then counts itself in. A whole stop fits in between. The fix
// is to count first.
#include "race.hpp"

namespace races::stop_race {

struct Driver {
    int count = 1;
    bool stopping = false;
    bool stopped = false;
};

struct Worker : Racer {
    Driver* driver;
    bool counts_first;

    Result<void> attempt(Scope& scope) const {
        if (counts_first) {
            SLUICE_TRY(scope.yield("count"));
            ++driver->count;
        }
        SLUICE_TRY(scope.yield("stopping"));
        const bool admitted = !driver->stopping;
        if (admitted && !counts_first) {
            SLUICE_TRY(scope.yield("count"));
            ++driver->count;
        }
        if (admitted) {
            SLUICE_TRY(scope.yield("stopped"));
            sluice::always(scope, !driver->stopped, "no work is done on a stopped driver");
        }
        if (admitted || counts_first) {
            SLUICE_TRY(scope.yield("count"));
            --driver->count;
        }
        return {};
    }
};

struct Stopper : Racer {
    Driver* driver;

    Result<void> attempt(Scope& scope) const {
        SLUICE_TRY(scope.yield("stopping"));
        driver->stopping = true;
        SLUICE_TRY(scope.yield("count"));
        if (--driver->count == 0) {
            SLUICE_TRY(scope.yield("stopped"));
            driver->stopped = true;
        }
        return {};
    }
};

void race(sluice::Simulation& sim, bool counts_first) {
    Driver& driver = sim.make<Driver>();
    Parent parent;
    parent.add(Worker{{}, &driver, counts_first});
    parent.add(Stopper{{}, &driver});
    run(sim, std::move(parent));
}

SLUICE_SCENARIO("stop-race/buggy", sim) { race(sim, false); }
SLUICE_SCENARIO("stop-race/fixed", sim) { race(sim, true); }

}  // namespace races::stop_race
