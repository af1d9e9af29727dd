// Contract A1 to A8.
#include <limits>

#include "support/bodies.hpp"

namespace sluice::testing::admission_test {

using namespace bodies;

constexpr Policy no_timeout{};

TEST_CASE("A1: submit takes a free slot, but never waits or starts an attempt") {
    Lines lines;
    Rig rig;
    const auto answer = rig.run([&](Scope& scope) {
        auto child = scope.submit(task<Lanes::Serial>(logs(lines, "child")));
        CHECK(rig.events.count(EventKind::Admitted) == 1);
        auto queued = scope.submit(task<Lanes::Serial>(logs(lines, "queued")));
        lines.emplace_back("parent");
        CHECK_FALSE(child.done());
        return queued.await();
    });
    CHECK(answer.has_value());
    CHECK(lines == Lines{"parent", "child", "queued"});
}

TEST_CASE("A1: the checks run in order: not booted, marked, catalog, policy, SelfLane, Exhausted") {
    Simulation unbooted;
    CHECK(unbooted.submit(job(sleeper(1s)).under(no_timeout)).take() == refused(Refusal::Unavailable));

    Rig rig;
    auto holder = rig.sim.submit(task<Lanes::Tight>([](Scope& scope) -> Result<void> {
        const auto own_lane = [] { return job(sleeper<Lanes::Tight>(1s)); };
        CHECK(scope.submit(job(Stranger{}).under(no_timeout)).take() == refused(Refusal::Unavailable));
        CHECK(scope.submit(own_lane().under(no_timeout)).take() == refused(Refusal::UndeclarablePacing));
        CHECK(scope.submit(own_lane()).take() == refused(Refusal::SelfLane));
        CHECK_FALSE(scope.sleep(2h).has_value());
        CHECK(scope.submit(job(Stranger{}).under(no_timeout)).take() == refused(Refusal::Cancelled));
        return {};
    }));
    rig.sim.submit(sleeper<Lanes::Tight>(1s));
    CHECK(rig.sim.submit(sleeper<Lanes::Tight>(1s)).take() == refused(Refusal::Exhausted));
    CHECK(rig.sim.settle(holder) == refused(Refusal::TimedOut));
}

TEST_CASE("A2: first come, first served, and a freed slot is taken at once") {
    Times starts(5);
    Rig rig{{.seed = 3, .strategy = Strategy::Random}};
    for (std::size_t index = 0; index < starts.size(); ++index) {
        rig.sim.submit(task<Lanes::Pair>([&starts, index](Scope& scope) {
            starts[index] = scope.now();
            return scope.sleep(index == 0 ? 25s : 10s);
        }));
    }
    rig.sim.advance(1min);
    CHECK(starts == Times{at(0s), at(0s), at(10s), at(20s), at(25s)});
}

TEST_CASE("A2: a higher priority leaves the queue first, equal ones in order, and none takes a held slot") {
    Lines lines;
    Rig rig;
    const auto submit = [&](std::string line, int priority) {
        return rig.sim.submit(job(task<Lanes::Serial>(logs(lines, std::move(line), 1s))).priority(priority));
    };
    submit("holder", -9);
    submit("lowest", std::numeric_limits<int>::min());
    submit("low", -1);
    submit("plain 1", 0);
    submit("high 1", 5);
    const auto withdrawn = submit("withdrawn", 7);
    submit("plain 2", 0);
    submit("high 2", 5);
    submit("highest", std::numeric_limits<int>::max());
    withdrawn.cancel();
    rig.sim.advance(1min);
    CHECK(lines == Lines{"holder", "highest", "high 1", "high 2", "plain 1", "plain 2", "low", "lowest"});
}

TEST_CASE("A2: a holder that submits to its own wider lane queues like any other job") {
    Rig rig;
    rig.sim.submit(sleeper<Lanes::Pair>(5s));
    CHECK(rig.run<Lanes::Pair>([](Scope& scope) { return scope.submit(sleeper<Lanes::Pair>(1s)).await(); }));
    CHECK(rig.sim.now() == at(6s));
}

TEST_CASE("A3: a job keeps its slot through drain, cleanup, backoff and retries") {
    Rig rig;
    const auto body = [](Scope& scope) {
        spawn(scope, slow_to_end(2s));
        return scope.sleep(1min);
    };
    rig.sim.submit(job(task<Lanes::Serial>(body, sleeps(3s)))
                       .under({.timeout = 1s, .retries = 1, .backoff = {.base = 20s, .cap = 20s}}));
    CHECK(rig.run<Lanes::Serial>([](Scope& scope) -> Result<Instant> { return scope.now(); }) ==
          at(1s + 20s + 1s + 2s + 3s));
}

TEST_CASE("A4: a queue holds 1,024 jobs unless the catalog says otherwise") {
    Rig rig;
    std::vector<Handle<void>> accepted(1 + 1024);
    for (Handle<void>& handle : accepted) {
        handle = rig.sim.submit(sleeper<Lanes::Serial>(1s));
    }
    CHECK_FALSE(accepted.back().done());
    CHECK(rig.sim.submit(sleeper<Lanes::Serial>(1s)).take() == refused(Refusal::Exhausted));
    accepted[500].cancel();
    CHECK(rig.run<Lanes::Serial>(succeeds).has_value());
    CHECK(rig.sim.now() == at(1024s));
}

enum class Strict : std::uint8_t { Any, NoQueue };

constexpr auto lane_catalog(Strict /*tag*/) {
    return LaneCatalog{default_lane(Strict::Any, "any"), serial(Strict::NoQueue, "no-queue").queue(0)};
}

struct Impatient {
    static constexpr auto lane = Strict::NoQueue;
    static constexpr Policy policy{.timeout = 2s};

    static Result<void> attempt(Scope& scope) { return scope.sleep(1s); }
};

TEST_CASE("A4: with a queue of 0, no job waits") {
    Rig rig{Builder<>{}.declare(lanes<Strict>())};
    auto first = rig.sim.submit(Impatient{});
    CHECK(rig.sim.submit(Impatient{}).take() == refused(Refusal::Exhausted));
    CHECK(rig.sim.settle(first).has_value());
    CHECK(rig.sim.settle(rig.sim.submit(Impatient{})).has_value());
}

TEST_CASE("A4: submit_when_room holds the submitter back until the queue has a place") {
    Times submitted;
    Rig rig;
    const auto answer = rig.run([&](Scope& scope) -> Result<void> {
        Handle<void> last;
        for (int count = 0; count < 4; ++count) {
            last = SLUICE_TRY(scope.submit_when_room(sleeper<Lanes::Tight>(1s)));
            submitted.push_back(scope.now());
        }
        return last.await();
    });
    CHECK(answer.has_value());
    CHECK(submitted == Times{at(0s), at(0s), at(1s), at(2s)});
}

TEST_CASE("A5: SelfLane looks at the direct parent only, also from a section or a cleanup") {
    const auto on_serial = [](Scope& scope) { return scope.submit(task<Lanes::Serial>(succeeds)).await(); };
    Rig rig;
    CHECK(rig.run<Lanes::Other>(on_serial).has_value());
    CHECK(rig.run<Lanes::Serial>(on_serial) == refused(Refusal::SelfLane));
    CHECK(rig.run<Lanes::Serial>([&](Scope& scope) { return scope.within(1s, on_serial); }) ==
          refused(Refusal::SelfLane));
    CHECK(rig.run<Lanes::Serial>(succeeds, on_serial) == refused(Refusal::CleanupFailed));

    rig.expected = Verdict::Deadlock;
    CHECK(rig.run<Lanes::Serial>([&](Scope& scope) {
        return scope.submit(job(task(on_serial)).under({.timeout = 1s})).await();
    }) == refused(Refusal::TimedOut));
}

TEST_CASE("A6: under changes the policy of one submission") {
    Rig rig;
    CHECK(rig.run_under({.timeout = 1s}, sleeps(2s)) == refused(Refusal::TimedOut));
    CHECK(rig.run(sleeps(2s)).has_value());
    CHECK(rig.run_under({.timeout = 3h}, sleeps(2h)).has_value());
}

TEST_CASE("A6: a policy that would not compile answers UndeclarablePacing, and nothing runs") {
    Rig rig;
    for (const Policy& policy :
         {no_timeout, Policy{.timeout = -1s}, Policy{.timeout = 1s, .retries = -1},
          Policy{.timeout = 1s, .backoff = {.base = 1s}}, Policy{.timeout = 1s, .backoff = {.base = 2s, .cap = 1s}},
          Policy{.timeout = 1s, .backoff = {.base = -1s, .cap = 1s}}, Policy{.timeout = 1s, .total = 0s}}) {
        CHECK(rig.run_under<Lanes::Serial>(policy, succeeds) == refused(Refusal::UndeclarablePacing));
    }
    CHECK(rig.events.count(EventKind::AttemptStarted) == 0);
    CHECK(rig.run_under({.timeout = 1ns, .backoff = {.base = 1s, .cap = 1s}}, succeeds).has_value());
}

TEST_CASE("A7: an undeclared catalog, or a runtime that is not booted, answers Unavailable") {
    Simulation sim;
    CHECK(sim.settle(sim.submit(sleeper(1s))) == refused(Refusal::Unavailable));
    CHECK(Work{}.submit(sleeper(1s)).take() == refused(Refusal::Unavailable));
    REQUIRE(sim.boot(application()).has_value());
    CHECK(sim.settle(sim.submit(Stranger{})) == refused(Refusal::Unavailable));
    CHECK(sim.finish().verdict == Verdict::Passed);
}

TEST_CASE("A8: a lane only sets how much runs at once, so the same jobs give the same answers on a wider one") {
    const auto sum_on = []<Lanes Lane>() {
        Rig rig;
        const auto sum = rig.run([](Scope& scope) -> Result<int> {
            std::vector<Handle<int>> parts;
            for (int part = 1; part <= 4; ++part) {
                parts.push_back(scope.submit(task<Lane>([part](Scope& inner) -> Result<int> {
                    SLUICE_TRY(inner.sleep(1s));
                    return part;
                })));
            }
            int total = 0;
            for (Handle<int>& part : parts) {
                total += SLUICE_TRY(part.await());
            }
            return total;
        });
        CHECK(sum == 10);
        return rig.sim.now();
    };
    CHECK(sum_on.operator()<Lanes::Serial>() == at(4s));
    CHECK(sum_on.operator()<Lanes::Pair>() == at(2s));
    CHECK(sum_on.operator()<Lanes::Open>() == at(1s));
}

}  // namespace sluice::testing::admission_test
