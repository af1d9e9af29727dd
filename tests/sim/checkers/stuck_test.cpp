// Contract V2 and V3: deadlocks and livelocks.
#include <array>

#include <sluice/wait.hpp>

#include "support/bodies.hpp"

namespace sluice::testing::stuck_test {

using namespace bodies;

// A body that sleeps, and then awaits a child on that lane.
template <Lanes Lane>
auto needs(Duration after) {
    return [after](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.sleep(after));
        return scope.submit(task<Lane>(succeeds)).await();
    };
}

Result<void> ticks(Scope& scope) {
    for (;;) {
        SLUICE_TRY(scope.sleep(1s));
    }
}

Result<void> spins(Scope& scope) {
    for (;;) {
        SLUICE_TRY(scope.yield());
    }
}

// Runs on for a minute, and checks when the deadlock was reported. It gives the message.
std::string deadlock_at(Rig& rig, Duration time) {
    rig.expected = Verdict::Deadlock;
    rig.sim.advance(1min);
    const std::vector<Seen> failures = rig.events.of(EventKind::Failed);
    REQUIRE(failures.size() == 1);
    CHECK(failures[0].time == at(time));
    return failures[0].text;
}

TEST_CASE("V2: a cycle of lanes is reported at once, while unrelated jobs tick, naming who waits for what and whom") {
    Rig rig;
    rig.sim.submit(task<Lanes::Serial>(needs<Lanes::Other>(1s)));
    rig.sim.submit(task<Lanes::Other>(needs<Lanes::Serial>(2s)));
    rig.sim.submit(task(ticks));
    CHECK(deadlock_at(rig, 2s) ==
          "deadlock: these jobs wait only for each other\n"
          "  task#1 waits for the answer of task#4\n"
          "  task#2 waits for the answer of task#5\n"
          "  task#4 waits for a slot of lane 'other', held by task#2\n"
          "  task#5 waits for a slot of lane 'serial', held by task#1");
}

TEST_CASE("V2: a queued job is stuck only if every holder is") {
    Rig rig;
    auto first = rig.sim.submit(task<Lanes::Pair>(needs<Lanes::Pair>(1s)));
    SUBCASE("one holder will finish") {
        rig.sim.submit(sleeper<Lanes::Pair>(10s));
        CHECK(rig.sim.settle(first).has_value());
    }
    SUBCASE("the last holder joins the cycle") {
        rig.sim.submit(task<Lanes::Pair>(needs<Lanes::Pair>(10s)));
        CHECK(deadlock_at(rig, 10s).contains("lane 'pair', held by task#1, task#2"));
    }
    SUBCASE("its slot goes to a job that joins the cycle") {
        rig.sim.submit(sleeper<Lanes::Pair>(10s));
        rig.sim.submit(task<Lanes::Pair>(needs<Lanes::Pair>(0s)));
        CHECK(deadlock_at(rig, 10s).contains("held by task#1, task#3"));
    }
}

TEST_CASE("V2: jobs that await each other's answers, or their own, are a deadlock") {
    for (const std::size_t length : {1U, 2U, 20U}) {
        std::vector<Handle<void>> ring(length);
        Rig rig;
        for (std::size_t index = 0; index < length; ++index) {
            ring[index] =
                rig.sim.submit(task([&, index](Scope& /*scope*/) { return ring[(index + 1) % length].await(); }));
        }
        CHECK(deadlock_at(rig, 0s).contains("task#" + std::to_string(length) + " waits for the answer of task#1"));
    }
}

TEST_CASE("V2: a cycle through a drain and a cleanup is a deadlock, though another child will end") {
    Rig rig;
    rig.sim.submit(task<Lanes::Serial>([](Scope& scope) {
        spawn(scope, task(sleeps(1min), needs<Lanes::Serial>(1s)));
        spawn(scope, slow_to_end(5s));
        return scope.sleep(1s);
    }));
    CHECK(deadlock_at(rig, 2s).contains("task#1 waits for its children to end: task#2"));
}

TEST_CASE("V2: wait_any is stuck only if all that it waits for are") {
    const auto races = [](auto other) {
        return [other](Scope& scope) -> Result<void> {
            const auto stuck = scope.submit(task(needs<Lanes::Serial>(0s)));
            SLUICE_TRY(wait_any(scope, stuck, scope.submit(task(other))));
            return {};
        };
    };
    Rig rig;
    CHECK(rig.run<Lanes::Serial>(races(sleeps(5s))).has_value());
    rig.sim.submit(task<Lanes::Serial>(races(needs<Lanes::Serial>(1s))));
    CHECK(deadlock_at(rig, 6s).contains(" or task#"));
}

TEST_CASE("V2: waiting for room on a lane whose holder waits for you is a deadlock") {
    Rig rig;
    rig.sim.submit(task<Lanes::Tight>([](Scope& scope) {
        return scope.submit(task([](Scope& inner) { return inner.submit_when_room(sleeper<Lanes::Tight>(1s)); }))
            .await();
    }));
    rig.sim.submit(sleeper<Lanes::Tight>(1s));
    CHECK(deadlock_at(rig, 0s).contains("task#3 waits for room on lane 'tight', held by task#1"));
}

TEST_CASE("V2: a long line of jobs that ends in a sleep is no deadlock") {
    std::vector<Handle<void>> line(30);
    Rig rig;
    line[0] = rig.sim.submit(sleeper(1s));
    for (std::size_t index = 1; index < line.size(); ++index) {
        line[index] = rig.sim.submit(task([&, index](Scope& /*scope*/) { return line[index - 1].await(); }));
    }
    CHECK(rig.sim.settle(line.back()).has_value());
}

TEST_CASE("V2: a wait for a signal is a deadlock only in settle, with nothing else able to act") {
    WaitList list;
    Rig rig;
    auto handle = rig.sim.submit(task([&](Scope& scope) { return list.wait(scope, {.object = "door"}); }));
    rig.sim.advance(1s);
    SUBCASE("the scenario may still give it") {
        list.wake_all();
        CHECK(rig.sim.settle(handle).has_value());
    }
    SUBCASE("a timer of the scenario's may") {
        rig.sim.after(1s, [&] { list.wake_all(); });
        CHECK(rig.sim.settle(handle).has_value());
    }
    SUBCASE("a sleeping job may") {
        rig.sim.submit(task([&](Scope& scope) {
            const OnExit wakes{[&] { list.wake_all(); }};
            return scope.sleep(1s);
        }));
        CHECK(rig.sim.settle(handle).has_value());
    }
    SUBCASE("nothing can") {
        CHECK(rig.sim.settle(handle) == refused(Refusal::TimedOut));
        CHECK(deadlock_at(rig, 1s).contains("task#1 waits for 'door'"));
    }
}

TEST_CASE("V3: too many steps at one instant are a livelock, which names the spinners and halts the run") {
    Lines lines;
    Rig rig{{.strategy = Strategy::Fifo, .step_limit = 100}};
    rig.expected = Verdict::Livelock;
    auto bystander = rig.sim.submit(task(sleeps(1min), logs(lines, "cleanup")));
    rig.sim.advance(1s);
    rig.sim.submit(task(spins));
    CHECK(rig.run(spins) == refused(Refusal::Unavailable));
    CHECK(bystander.take() == refused(Refusal::Unavailable));
    CHECK(lines.empty());
    const Report report = rig.sim.finish();
    CHECK(report.elapsed == 1s);
    CHECK(report.message.contains("task#2"));
    CHECK(report.message.contains("task#3"));
    CHECK_FALSE(report.message.contains("task#1"));
}

TEST_CASE("V3: the limit is exact, is counted for each instant, and is a million by default") {
    CHECK(SimulationOptions{}.step_limit == 1'000'000);
    const auto verdict_of = [](int steps) {
        Simulation sim{{.step_limit = 50}};
        sim.boot(application()).value();
        sim.submit(task([steps](Scope& scope) -> Result<void> {
            for (int step = 1; step <= 3 * steps; ++step) {
                SLUICE_TRY(scope.sleep(step % steps == 0 ? 1s : 0s));
            }
            return {};
        }));
        sim.advance(1min);
        return sim.finish().verdict;
    };
    CHECK(verdict_of(50) == Verdict::Passed);
    CHECK(verdict_of(51) == Verdict::Livelock);
}

TEST_CASE("V3: endless retries, a spinning cleanup and a spinning world are livelocks too") {
    std::function<void()> again;
    Rig rig{{.step_limit = 100}};
    rig.expected = Verdict::Livelock;
    SUBCASE("retries") { CHECK(rig.run_under({.timeout = 1s, .retries = 1000}, fails) == error(Refusal::Unavailable)); }
    SUBCASE("a cleanup, in the stop") {
        rig.sim.submit(task(sleeps(1min), spins));
        rig.sim.advance(1s);
        rig.sim.stop();
    }
    SUBCASE("the world") {
        again = [&] { rig.sim.after(0s, again); };
        again();
        rig.sim.advance(1s);
    }
    CHECK_FALSE(rig.sim.booted());
}

TEST_CASE("V3: a livelock after another failure still halts the run") {
    Rig rig{{.step_limit = 100}};
    rig.expected = Verdict::PropertyFailed;
    always(rig.sim, false, "first");
    CHECK(rig.run(spins) == refused(Refusal::Unavailable));
}

}  // namespace sluice::testing::stuck_test
