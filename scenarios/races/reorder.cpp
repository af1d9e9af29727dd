// Many jobs write two variables, and one reads them between the writes. To see that, the reader has to come after one
// first write and before every second one, which grows harder with each writer. The fix is a lock around the pair.
#include <optional>

#include "race.hpp"

namespace races::reorder {

struct Pair {
    int a = 0;
    int b = 0;
    std::optional<sluice::Mutex> mutex;

    Result<std::optional<sluice::Mutex::Guard>> guard(Scope& scope) {
        if (!mutex) {
            return std::nullopt;
        }
        return SLUICE_TRY(mutex->lock(scope));
    }
};

struct Setter : Racer {
    Pair* pair;

    Result<void> attempt(Scope& scope) const {
        const auto guard = SLUICE_TRY(pair->guard(scope));
        SLUICE_TRY(scope.yield("a"));
        pair->a = 1;
        SLUICE_TRY(scope.yield("b"));
        pair->b = -1;
        return {};
    }
};

struct Checker : Racer {
    Pair* pair;

    Result<void> attempt(Scope& scope) const {
        const auto guard = SLUICE_TRY(pair->guard(scope));
        SLUICE_TRY(scope.yield("a"));
        if (pair->a == 0) {
            SLUICE_TRY(scope.yield("b"));
            if (pair->b == 0) {
                return {};
            }
        }
        SLUICE_TRY(scope.yield("a"));
        const int a = pair->a;
        SLUICE_TRY(scope.yield("b"));
        sluice::always(scope, a == 1 && pair->b == -1, "the pair is wholly old or wholly new");
        return {};
    }
};

void race(sluice::Simulation& sim, int jobs, bool locked) {
    Pair& pair = sim.make<Pair>();
    if (locked) {
        pair.mutex.emplace("pair");
    }
    Parent parent;
    parent.add(Setter{{}, &pair}, jobs - 1);
    parent.add(Checker{{}, &pair});
    run(sim, std::move(parent));
}

SLUICE_SCENARIO("reorder-10/buggy", sim) { race(sim, 10, false); }
SLUICE_SCENARIO("reorder-10/fixed", sim) { race(sim, 10, true); }
SLUICE_SCENARIO("reorder-100/buggy", sim) { race(sim, 100, false); }
SLUICE_SCENARIO("reorder-100/fixed", sim) { race(sim, 100, true); }

}  // namespace races::reorder
