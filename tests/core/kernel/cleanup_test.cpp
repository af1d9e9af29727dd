// Contract T5.
#include "support/bodies.hpp"

namespace sluice::testing::cleanup_test {

using namespace bodies;

TEST_CASE("T5: a cleanup runs after every attempt that started, and is told how that ended") {
    std::vector<Outcome> endings;
    Rig rig;
    rig.sim.expect_panic();
    const auto cleanup = [&](Scope& scope) {
        endings.push_back(scope.ending());
        CHECK_FALSE(scope.marked());
        return scope.sleep(1ms);
    };
    CHECK(rig.run(succeeds, cleanup).has_value());
    CHECK_FALSE(rig.run_under({.timeout = 1s, .retries = 1}, gives_up, cleanup).has_value());
    CHECK_FALSE(rig.run(sleeps(2h), cleanup).has_value());
    CHECK_FALSE(rig.run(throws, cleanup).has_value());
    CHECK_FALSE(cancelled_after(rig, 1s, task(sleeps(2s), cleanup)).has_value());
    rig.sim.submit(task(succeeds, cleanup)).cancel();
    rig.sim.advance(1s);
    CHECK(endings == std::vector{Outcome::Succeeded, Outcome::Failed, Outcome::Failed, Outcome::TimedOut,
                                 Outcome::Panicked, Outcome::Cancelled});
}

TEST_CASE("T5: only a cleanup can ask for the ending") {
    Rig rig;
    rig.sim.expect_panic("only a cleanup");
    CHECK(rig.run([](Scope& scope) -> Result<Outcome> { return scope.ending(); }) == refused(Refusal::Panicked));
}

TEST_CASE("T5: a cleanup may wait and submit children, also while the runtime stops") {
    Lines lines;
    Rig rig;
    auto handle = rig.sim.submit(task(sleeps(1min), [&](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.sleep(1s));
        return scope.submit(task<Lanes::Serial>(logs(lines, "made safe", 2s))).await();
    }));
    rig.sim.advance(1s);
    rig.sim.stop();
    CHECK(lines == Lines{"made safe"});
    CHECK(rig.sim.now() == at(4s));
    CHECK(handle.take() == refused(Refusal::Cancelled));
}

TEST_CASE("T5: each cleanup has the whole cleanup_timeout, and no other limit") {
    Rig rig;
    CHECK(rig.run_under({.timeout = 1s, .retries = 1}, sleeps(2s), sleeps(9s)) == refused(Refusal::TimedOut));
    CHECK(rig.sim.now() == at(20s));
}

TEST_CASE("T5: a cleanup that goes wrong in any way answers CleanupFailed, and on_unsafe hears why") {
    Lines reasons;
    Rig rig{application().on_unsafe([&](const Unsafe& unsafe) {
        CHECK(unsafe.job == "task");
        CHECK(unsafe.ending == Outcome::Succeeded);
        reasons.emplace_back(unsafe.reason);
    })};
    rig.sim.expect_panic();
    const auto reasons_for = [&](std::move_only_function<Result<void>(Scope&)> cleanup) {
        reasons.clear();
        CHECK(rig.run(succeeds, std::move(cleanup)) == refused(Refusal::CleanupFailed));
        CHECK(rig.events.of(EventKind::CleanupEnded).back().text.starts_with(reasons.back()));
        return reasons;
    };
    const auto leaves = [](auto child, Duration after) {
        return [kept = std::move(child), after](Scope& scope) mutable {
            spawn(scope, std::move(kept));
            return scope.sleep(after);
        };
    };

    CHECK(reasons_for(gives_up) == Lines{"it returned an error"});
    CHECK(reasons_for(throws) == Lines{"it threw"});
    CHECK(reasons_for(sleeps(11s)) == Lines{"it ran out of time"});
    CHECK(reasons_for(insists(11s)) == Lines{"it ran out of time"});
    CHECK(reasons_for([](Scope& scope) -> Result<void> {
              while (!scope.sleep(1s).has_value() || scope.now() != Instant::max()) {
              }
              return {};
          }) == Lines{"it ran out of time"});
    CHECK(reasons_for(leaves(sleeper(2s), 1s)) == Lines{"it returned with a child unsettled"});
    CHECK(reasons_for(leaves(Stranger{}, 1s)) == Lines{"a submission of it was refused"});
    CHECK(reasons_for(leaves(task(throws), 1s)) == Lines{"a child of it panicked"});
    CHECK(reasons_for(leaves(task(succeeds, gives_up), 1s)) ==
          Lines{"it returned an error", "the cleanup of a child of it failed"});
}

TEST_CASE("T5: a child of the cleanup that merely failed, unobserved, does not fail it") {
    Rig rig;
    CHECK(rig.run(succeeds, [](Scope& scope) {
        spawn(scope, task(fails));
        return scope.sleep(1s);
    }));
}

TEST_CASE("T5: a cleanup's own children are drained before its job answers") {
    Rig rig;
    CHECK(rig.run(succeeds, [](Scope& scope) { return scope.submit(slow_to_end(3s)).await(); }) ==
          refused(Refusal::CleanupFailed));
    CHECK(rig.sim.now() == at(13s));
}

struct Alarmed {
    struct Resources {
        Lines* lines;
    };
};

TEST_CASE("T5: on_unsafe runs before the slot is freed, once, for the job whose own cleanup failed") {
    Lines lines;
    const Events* events = nullptr;
    Rig rig{Builder<Alarmed>{{&lines}}.declare(lanes<Lanes>()).on_unsafe([&](Alarmed::Resources& own, const Unsafe&) {
        CHECK(events->count(EventKind::Admitted) == 1);
        own.lines->emplace_back("alarm");
    })};
    events = &rig.events;
    auto parent = rig.sim.submit(
        task([](Scope& scope) { return scope.submit(task<Lanes::Serial>(sleeps(2s), gives_up)).await(); }));
    rig.sim.advance(1s);
    CHECK(rig.run<Lanes::Serial>(logs(lines, "next holder")).has_value());
    CHECK(rig.sim.settle(parent) == refused(Refusal::CleanupFailed));
    CHECK(lines == Lines{"alarm", "next holder"});
}

TEST_CASE("T5: an on_unsafe that throws is reported, and the job still answers and frees its slot") {
    Rig rig{application().on_unsafe([](const Unsafe&) { throw std::runtime_error("siren broken"); })};
    rig.expected = Verdict::Panicked;
    CHECK(rig.run<Lanes::Serial>(succeeds, gives_up) == refused(Refusal::CleanupFailed));
    CHECK(rig.run<Lanes::Serial>(succeeds).has_value());
}

TEST_CASE("T5: both causes of a CleanupFailed are in the events") {
    Rig rig;
    CHECK(rig.run(sleeps(2h), gives_up) == refused(Refusal::CleanupFailed));
    CHECK(Outcome{rig.events.of(EventKind::BodyEnded).at(0).code} == Outcome::TimedOut);
    CHECK(rig.events.of(EventKind::CleanupEnded).at(0).text == "it returned an error: Unavailable");
}

}  // namespace sluice::testing::cleanup_test
