#include <sluice/budget.hpp>

#include <array>
#include <stdexcept>
#include <tuple>

#include "support/schedules.hpp"

namespace sluice::testing::budgets {

constexpr Budget memory{"memory"};
constexpr Budget threads{"threads"};

Builder<> with_budgets() { return application().declare(memory.of(10)).declare(threads.of(1)); }

// Holds the units for that long, and gives the time at which it got them.
auto holder(std::int64_t units, Duration length) {
    return task([=](Scope& scope) -> Result<Instant> {
        const Grant grant = SLUICE_TRY(memory.acquire(scope, units));
        const Instant got = scope.now();
        SLUICE_TRY(scope.sleep(length));
        return got;
    });
}

// Takes some, and a second later some more.
auto grower(std::int64_t first, std::int64_t second) {
    return task([=](Scope& scope) -> Result<void> {
        const Grant some = SLUICE_TRY(memory.acquire(scope, first));
        SLUICE_TRY(scope.sleep(1s));
        const Grant more = SLUICE_TRY(memory.acquire(scope, second));
        return {};
    });
}

std::int64_t free_memory(Rig& rig) {
    return rig.run([](Scope& scope) -> Result<std::int64_t> { return memory.available(scope); }).value();
}

struct Declares {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 2s};
    static constexpr auto cleanup_timeout = 2s;

    std::vector<Need> wanted;

    [[nodiscard]] std::vector<Need> needs() const { return wanted; }
    static Result<Instant> attempt(Scope& scope) {
        const Instant started = scope.now();
        SLUICE_TRY(scope.sleep(1s));
        return started;
    }
    static Result<void> cleanup(Scope& scope) { return scope.sleep(1s); }
};

TEST_CASE("units go to jobs in order, so small requests do not starve a large one") {
    Rig rig{with_budgets()};
    rig.sim.submit(holder(6, 1s));
    auto large = rig.sim.submit(holder(10, 1s));
    auto small = rig.sim.submit(holder(1, 1s));
    rig.sim.advance(1ms);
    CHECK(rig.run([](Scope& scope) -> Result<bool> { return memory.try_acquire(scope, 1).has_value(); }) == false);
    CHECK(rig.sim.settle(large) == at(1s));
    CHECK(rig.sim.settle(small) == at(2s));
    CHECK(rig.run([](Scope& scope) -> Result<bool> { return memory.try_acquire(scope, 1).has_value(); }) == true);
}

TEST_CASE("a request that leaves the line takes nothing, and lets those behind it through") {
    Rig rig{with_budgets()};
    rig.sim.submit(holder(6, 1min));
    auto large = rig.sim.submit(job(holder(10, 1s)).under({.timeout = 2s}));
    CHECK(rig.sim.settle(rig.sim.submit(holder(4, 1s))) == at(2s));
    CHECK(large.take() == refused(Refusal::TimedOut));
    CHECK(free_memory(rig) == 4);
}

TEST_CASE("a job has what it declares from before its first attempt to after its cleanup, and the wait is queueing") {
    Rig rig{with_budgets()};
    rig.sim.submit(holder(10, 1min));
    rig.sim.advance(1s);
    auto first = rig.sim.submit(Declares{{memory.units(3), memory.units(3)}});
    auto second = rig.sim.submit(Declares{{memory.units(5)}});
    CHECK(rig.sim.settle(first) == at(60s));
    CHECK(rig.sim.settle(second) == at(62s));
    CHECK(free_memory(rig) == 10);
}

TEST_CASE("a job that is cancelled or out of time while it waits for its needs never starts") {
    Rig rig{with_budgets()};
    rig.sim.submit(Declares{{threads.units(1)}});
    auto cancelled = rig.sim.submit(Declares{{threads.units(1), memory.units(5)}});
    auto expired = rig.sim.submit(job(Declares{{threads.units(1)}}).under({.timeout = 2s, .total = 1500ms}));
    rig.sim.advance(500ms);
    CHECK(free_memory(rig) == 5);
    cancelled.cancel();
    CHECK(rig.sim.settle(cancelled) == refused(Refusal::Cancelled));
    CHECK(free_memory(rig) == 10);
    CHECK(rig.sim.settle(expired) == refused(Refusal::TimedOut));
    CHECK(rig.sim.now() == at(1500ms));
    CHECK(rig.events.count(EventKind::CleanupStarted) == 1);
}

TEST_CASE("needs in opposite orders do not deadlock") {
    for_many_schedules([](const SimulationOptions& options) {
        Rig rig{with_budgets(), options};
        rig.sim.submit(holder(10, 1s));
        auto one = rig.sim.submit(Declares{{memory.units(10), threads.units(1)}});
        auto other = rig.sim.submit(Declares{{threads.units(1), memory.units(10)}});
        CHECK(rig.sim.settle(one).has_value());
        CHECK(rig.sim.settle(other).has_value());
    });
}

TEST_CASE("what can never be had is refused, and an unobserved refusal fails the parent") {
    constexpr Budget unknown{"unknown"};
    Rig rig{with_budgets()};
    CHECK(rig.sim.settle(rig.sim.submit(holder(11, 1s))) == refused(Refusal::Exhausted));
    CHECK(rig.run([&](Scope& scope) { return unknown.acquire(scope, 1); }).error() == Refusal::Unavailable);
    CHECK(rig.sim.settle(rig.sim.submit(Declares{{unknown.units(1)}})) == refused(Refusal::Unavailable));
    const auto parent = rig.run([](Scope& scope) {
        const auto child = scope.submit(Declares{{memory.units(6), memory.units(6)}});
        return scope.sleep(1s);
    });
    CHECK(parent == refused(Refusal::Exhausted));
    rig.sim.expect_panic("-1 units of the budget 'memory'");
    CHECK(rig.sim.settle(rig.sim.submit(holder(-1, 1s))) == refused(Refusal::Panicked));
    CHECK(rig.sim.settle(rig.sim.submit(Declares{{memory.units(-1)}})) == refused(Refusal::Panicked));
}

TEST_CASE("a budget with no name, no units or another's name refuses the boot") {
    Simulation sim;
    CHECK(mentions(sim.boot(application().declare(Budget{""}.of(1))).error().message, "empty name"));
    CHECK(mentions(sim.boot(application().declare(memory.of(0))).error().message, "'memory' has a total of 0"));
    CHECK(mentions(sim.boot(with_budgets().declare(memory.of(5))).error().message, "'memory' is a duplicate"));
    CHECK(sim.boot(with_budgets()).has_value());
}

TEST_CASE("units come back on every exit, even if the grant has escaped") {
    Grant escaped;
    Rig rig{with_budgets()};
    rig.sim.expect_panic();
    const auto exits = [&](auto ending) {
        auto handle = rig.sim.submit(job(task([&, ending](Scope& scope) -> Result<void> {
                                         escaped = SLUICE_TRY(memory.acquire(scope, 4));
                                         const Grant local = SLUICE_TRY(memory.acquire(scope, 4));
                                         SLUICE_TRY(scope.sleep(1s));
                                         return ending(scope);
                                     })).under({.timeout = 2s}));
        rig.sim.advance(500ms);
        CHECK(free_memory(rig) == 2);
        CHECK(escaped.units() == 4);
        return handle;
    };
    SUBCASE("a return") { CHECK(rig.sim.settle(exits(sleeps(0s))).has_value()); }
    SUBCASE("a timeout") { CHECK(rig.sim.settle(exits(sleeps(1min))) == refused(Refusal::TimedOut)); }
    SUBCASE("an exception") {
        const auto throws = [](Scope&) -> Result<void> { throw std::runtime_error("oops"); };
        CHECK(rig.sim.settle(exits(throws)) == refused(Refusal::Panicked));
    }
    SUBCASE("an abandoned stack") {
        const auto clings = [](Scope& scope) -> Result<void> {
            for (;;) {
                try {
                    std::ignore = scope.sleep(1min);
                } catch (...) {  // NOLINT(bugprone-empty-catch): the misbehaviour under test
                }
            }
        };
        CHECK(rig.sim.settle(exits(clings)) == refused(Refusal::Panicked));
        CHECK(rig.events.count(EventKind::Abandoned) == 1);
    }
    SUBCASE("a power loss") {
        exits(sleeps(1min));
        rig.sim.submit(Declares{{memory.units(10)}});
        rig.sim.advance(1ms);
        CHECK(rig.sim.reboot().has_value());
    }
    CHECK(escaped.units() == 0);
    CHECK(free_memory(rig) == 10);
}

struct Owner {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1min};
    static constexpr std::array needs{memory.units(1), memory.share(4)};

    static Result<Instant> attempt(Scope& scope) {
        CHECK(scope.submit(holder(5, 1s)).await() == refused(Refusal::Exhausted));
        const auto first = scope.submit(holder(3, 1s));
        return scope.submit(task([](Scope& child) { return child.submit(holder(3, 1s)).await(); })).await();
    }
};

TEST_CASE("a share is all that a job's descendants have, and nobody else can take it") {
    Rig rig{with_budgets()};
    auto owner = rig.sim.submit(Owner{});
    auto stranger = rig.sim.submit(holder(6, 1s));
    CHECK(rig.sim.settle(owner) == at(1s));
    CHECK(rig.sim.settle(stranger) == at(2s));
}

TEST_CASE("when a share ends, children keep what they hold, and those that wait draw on the whole") {
    Rig rig{with_budgets()};
    const auto waited = rig.run([](Scope& scope) -> Result<Instant> {
        Grant share = SLUICE_TRY(memory.divide(scope, 4));
        CHECK_THROWS_AS(memory.divide(scope, 1).value().release(), Misuse);
        const auto keeps = scope.submit(holder(3, 1min));
        auto waits = scope.submit(holder(2, 1s));
        SLUICE_TRY(scope.sleep(5s));
        CHECK(memory.available(scope) == 6);
        share.release();
        CHECK(memory.available(scope) == 7);
        return waits.await();
    });
    CHECK(waited == at(5s));
    CHECK(free_memory(rig) == 10);
}

// Takes units, or divides them among two more of its kind, which come and go at random.
struct Churn {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 4s};

    std::int64_t* used;
    std::int64_t most;

    Result<void> attempt(Scope& scope) const {
        const std::int64_t units = 1 + scope.random(most);
        if (units > 2 && scope.random(2) == 0) {
            const Grant share = SLUICE_TRY(memory.divide(scope, units));
            const auto first = scope.submit(Churn{used, units});
            const auto second = scope.submit(Churn{used, units});
            return scope.sleep(scope.random(3) * 1s);
        }
        const Grant grant = SLUICE_TRY(memory.acquire(scope, units));
        *used += units;
        always(scope, *used <= 10, "no more is used than there is");
        const auto slept = scope.sleep(scope.random(3) * 1s);
        *used -= units;
        return slept;
    }
};

TEST_CASE("under any schedule no more is held than there is, and all of it comes back") {
    for_many_schedules([](const SimulationOptions& options) {
        std::int64_t used = 0;
        Rig rig{with_budgets(), options};
        for (int jobs = 0; jobs < 8; ++jobs) {
            rig.sim.submit(Churn{&used, 10});
        }
        rig.sim.advance(5s);
        CHECK(free_memory(rig) == 10);
    });
}

TEST_CASE("jobs that hold units and want more are a deadlock, even while another holder ticks") {
    Rig rig{with_budgets()};
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(grower(4, 4));
    rig.sim.submit(grower(4, 4));
    rig.sim.submit(holder(1, 1min));
    rig.sim.advance(2s);
    CHECK(rig.events.count(EventKind::Failed) == 1);
    CHECK(mentions(rig.sim.finish().message,
                   "task#2 waits for 4 of budget 'memory', of which 1 is free and the rest is held by task#1, task#2"));
}

TEST_CASE("they are no deadlock if the holder that ticks has enough to give back") {
    Rig rig{with_budgets()};
    auto first = rig.sim.submit(grower(3, 4));
    auto second = rig.sim.submit(grower(3, 7));
    rig.sim.submit(holder(3, 1min));
    CHECK(rig.sim.settle(first).has_value());
    CHECK(rig.sim.settle(second).has_value());
}

TEST_CASE("a holder behind a request that needs its units is a deadlock") {
    Rig rig{with_budgets()};
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(grower(5, 1));
    rig.sim.submit(holder(10, 1s));
    rig.sim.advance(2s);
    CHECK(mentions(rig.sim.finish().message, "task#1 waits for 1 of budget 'memory' behind a larger request"));
}

TEST_CASE("a parent that holds what its child declares is a deadlock") {
    Rig rig{with_budgets()};
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(task([](Scope& scope) -> Result<Instant> {
        const Grant grant = SLUICE_TRY(threads.acquire(scope, 1));
        return scope.submit(Declares{{threads.units(1)}}).await();
    }));
    rig.sim.advance(1s);
    CHECK(mentions(rig.sim.finish().message, "Declares#2 waits for 1 of budget 'threads'"));
}

}  // namespace sluice::testing::budgets
