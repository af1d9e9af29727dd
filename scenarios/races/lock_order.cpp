// Two jobs take two locks in opposite orders. The fix is one order for all.
#include "race.hpp"

namespace races::lock_order {

struct Transfer : Racer {
    sluice::Mutex* first;
    sluice::Mutex* second;

    Result<void> attempt(Scope& scope) const {
        const auto outer = SLUICE_TRY(first->lock(scope));
        const auto inner = SLUICE_TRY(second->lock(scope));
        return {};
    }
};

void race(sluice::Simulation& sim, bool opposite) {
    auto& arm = sim.make<sluice::Mutex>("arm");
    auto& deck = sim.make<sluice::Mutex>("deck");
    Parent parent;
    parent.add(Transfer{{}, &arm, &deck});
    parent.add(opposite ? Transfer{{}, &deck, &arm} : Transfer{{}, &arm, &deck});
    run(sim, std::move(parent));
}

SLUICE_SCENARIO("lock-order/buggy", sim) { race(sim, true); }
SLUICE_SCENARIO("lock-order/fixed", sim) { race(sim, false); }

}  // namespace races::lock_order
