// The timers that fall due during a stall.
#include <set>

#include <sluice/sim.hpp>

#include "support/rig.hpp"

namespace sluice::testing::stall_test {

Result<void> sleep_within(Simulation& sim, Duration length, Duration limit) {
    sim.inject({.kind = FaultKind::Stall, .when = {.time = 10ms}, .length = 2s});
    sim.inject({.kind = FaultKind::Stall, .when = {.time = 2010ms}, .length = 1s});
    sim.boot(application()).value();
    sim.submit(task([](Scope& scope) { return scope.sleep(20ms); }));
    return sim.settle(sim.submit(
        task([=](Scope& scope) { return scope.within(limit, [=](Scope& inner) { return inner.sleep(length); }); })));
}

TEST_CASE("V1: after a stall, overdue timers fire in the order in which they fell due") {
    const Scenario limit_first{"test", [](Simulation& sim) { always(sim, !sleep_within(sim, 1s, 50ms), "cut short"); }};
    const Scenario sleep_first{"test", [](Simulation& sim) { always(sim, !!sleep_within(sim, 50ms, 1s), "slept"); }};
    for (const Scenario& scenario : {limit_first, sleep_first}) {
        for (const Strategy strategy : all_strategies()) {
            const Findings findings = explore(scenario, 40, {.first = {.strategy = strategy}});
            CHECK_MESSAGE(findings.passed(), findings.summary());
        }
        const Exhaustion all = exhaust(scenario);
        CHECK(all.passed());
        CHECK(all.complete);
    }
}

TEST_CASE("V1: timers that fell due together during a stall still go either way") {
    std::set<bool> slept;
    CHECK(exhaust({"test", [&](Simulation& sim) { slept.insert(sleep_within(sim, 1s, 1s).has_value()); }}).complete);
    CHECK(slept.size() == 2);
}

}  // namespace sluice::testing::stall_test
