#include <sluice/lock_queue.hpp>

#include <algorithm>

#include <sluice/snapshot.hpp>

#include "support/schedules.hpp"

namespace sluice::testing::lock_queues {

// A user's lock, on public names alone. The most urgent waiter goes first.
struct PriorityLock {
    Result<void> lock(Scope& scope, int urgency) {
        SLUICE_TRY(queue.approach(scope));
        while (queue.held()) {
            SLUICE_TRY(queue.wait(scope, {.parcel = &urgency}));
        }
        queue.take();
        return {};
    }

    void unlock() {
        queue.release();
        int most = 0;
        queue.waiters().wake_if([&](void* each) { return most = std::max(most, *static_cast<int*>(each)), false; });
        queue.waiters().wake_if([&](void* each) { return *static_cast<int*>(each) == most; });
    }

    LockQueue queue;
};

auto takes_in_turn(int urgency, const std::vector<PriorityLock*>& locks, std::vector<int>& order) {
    return task([=, &order](Scope& scope) -> Result<void> {
        for (PriorityLock* const lock : locks) {
            SLUICE_TRY(lock->lock(scope, urgency));
            SLUICE_TRY(scope.sleep(1s));
        }
        order.push_back(urgency);
        std::ranges::for_each(locks, &PriorityLock::unlock);
        return {};
    });
}

TEST_CASE("a user's lock chooses its next holder, and a snapshot names that job") {
    PriorityLock table{LockQueue{"table"}};
    std::vector<int> order;
    Rig rig;
    for (const int urgency : {2, 1, 3}) {
        rig.sim.submit(takes_in_turn(urgency, {&table}, order));
    }
    rig.sim.advance(1500ms);
    CHECK(mentions(to_string(rig.sim.snapshot()), "task#2 waits for 'table', held by task#3"));
    rig.sim.advance(2s);
    CHECK(order == std::vector{2, 3, 1});
}

TEST_CASE("a user's locks are in the deadlock report, also after they have changed hands") {
    PriorityLock left{LockQueue{"left"}};
    PriorityLock right{LockQueue{"right"}};
    std::vector<int> order;
    Rig rig;
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(takes_in_turn(1, {&left}, order));
    rig.sim.submit(takes_in_turn(3, {&left, &right}, order));
    rig.sim.submit(takes_in_turn(2, {&right, &left}, order));
    rig.sim.advance(3s);
    const std::string message = rig.sim.finish().message;
    CHECK(mentions(message, "task#2 waits for 'right', held by task#3"));
    CHECK(mentions(message, "task#3 waits for 'left', held by task#2"));
}

TEST_CASE("a lock that is held cannot be taken") {
    LockQueue queue{"table"};
    queue.take();
    CHECK_THROWS_AS(queue.take(), Misuse);
}

}  // namespace sluice::testing::lock_queues
