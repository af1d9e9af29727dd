#include <sluice/mutex.hpp>

#include <stdexcept>

#include "support/schedules.hpp"

namespace sluice::testing::mutexes {

auto holds(Mutex& mutex, Duration length, std::vector<int>& order, int who) {
    return task([&mutex, length, &order, who](Scope& scope) -> Result<void> {
        const auto guard = SLUICE_TRY(mutex.lock(scope));
        order.push_back(who);
        return scope.sleep(length);
    });
}

auto takes_both(Mutex& first, Mutex& second) {
    return task([&](Scope& scope) -> Result<void> {
        const auto outer = SLUICE_TRY(first.lock(scope));
        SLUICE_TRY(scope.sleep(1s));
        const auto inner = SLUICE_TRY(second.lock(scope));
        return {};
    });
}

TEST_CASE("a mutex has one holder at a time under any schedule") {
    for_many_schedules([](const SimulationOptions& options) {
        Mutex mutex{"count"};
        int count = 0;
        Rig rig{options};
        for (int jobs = 0; jobs < 5; ++jobs) {
            rig.sim.submit(task([&](Scope& scope) -> Result<void> {
                const auto guard = SLUICE_TRY(mutex.lock(scope));
                const int read = count;
                SLUICE_TRY(scope.yield());
                count = read + 1;
                return {};
            }));
        }
        rig.sim.advance(1s);
        CHECK(count == 5);
        CHECK_FALSE(mutex.locked());
    });
}

TEST_CASE("a mutex goes to the oldest waiter, past those that left, and its last holder cannot take it back") {
    Mutex mutex{"table"};
    std::vector<int> order;
    Rig rig;
    rig.sim.submit(task([&](Scope& scope) -> Result<void> {
        auto guard = SLUICE_TRY(mutex.lock(scope));
        SLUICE_TRY(scope.sleep(1s));
        guard.unlock();
        guard.unlock();
        CHECK_FALSE(mutex.try_lock().has_value());
        guard = SLUICE_TRY(mutex.lock(scope));
        order.push_back(0);
        return {};
    }));
    auto leaves = rig.sim.submit(holds(mutex, 1s, order, 1));
    rig.sim.submit(holds(mutex, 1s, order, 2));
    rig.sim.submit(holds(mutex, 1s, order, 3));
    rig.sim.advance(500ms);
    leaves.cancel();
    rig.sim.advance(10s);
    CHECK(order == std::vector{2, 3, 0});
}

TEST_CASE("a mutex comes free when its holder throws or loses power") {
    Mutex mutex{"table"};
    std::vector<int> order;
    Rig rig;
    rig.sim.expect_panic("oops");
    const auto thrown = rig.run([&](Scope& scope) -> Result<void> {
        const auto guard = SLUICE_TRY(mutex.lock(scope));
        throw std::runtime_error("oops");
    });
    CHECK(thrown == refused(Refusal::Panicked));
    CHECK_FALSE(mutex.locked());

    rig.sim.submit(holds(mutex, 1min, order, 1));
    rig.sim.submit(holds(mutex, 1min, order, 2));
    rig.sim.advance(1s);
    rig.sim.crash();
    CHECK_FALSE(mutex.locked());
    CHECK(order == std::vector{1});
}

TEST_CASE("two mutexes taken in opposite orders are a deadlock that names both holders") {
    Mutex left{"left"};
    Mutex right{"right"};
    Rig rig;
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(takes_both(left, right));
    rig.sim.submit(takes_both(right, left));
    rig.sim.advance(2s);
    const std::string message = rig.sim.finish().message;
    CHECK(mentions(message, "task#1 waits for 'right', held by task#2"));
    CHECK(mentions(message, "task#2 waits for 'left', held by task#1"));
}

TEST_CASE("the deadlock report follows a mutex through a hand-over") {
    Mutex left{"left"};
    Mutex right{"right"};
    std::vector<int> order;
    Rig rig;
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(holds(left, 5s, order, 1));
    rig.sim.submit(takes_both(left, right));
    rig.sim.submit(takes_both(right, left));
    rig.sim.advance(4s);
    CHECK(rig.events.count(EventKind::Failed) == 0);
    rig.sim.advance(4s);
    CHECK(mentions(rig.sim.finish().message, "task#3 waits for 'left', held by task#2"));
}

TEST_CASE("locking a mutex twice is a deadlock") {
    Mutex mutex{"table"};
    Rig rig;
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(takes_both(mutex, mutex));
    rig.sim.advance(2s);
    CHECK(mentions(rig.sim.finish().message, "task#1 waits for 'table', held by task#1"));
}

TEST_CASE("a guard may outlive its mutex and the runtime") {
    std::optional<Mutex::Guard> kept;
    {
        Mutex mutex{"table"};
        Rig rig;
        kept.emplace(rig.run([&](Scope& scope) { return mutex.lock(scope); }).value());
        CHECK(mutex.locked());
    }
    CHECK_NOTHROW(kept.reset());
}

}  // namespace sluice::testing::mutexes
