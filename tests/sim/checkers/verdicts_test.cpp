// Contract V4 and V7: verdicts, invariants and power losses.
#include <tuple>

#include <sluice/scenario.hpp>

#include "support/bodies.hpp"

namespace sluice::testing::verdicts_test {

using namespace bodies;

TEST_CASE("V4: the first failure is the verdict, and the run goes on as production would") {
    Rig rig;
    rig.expected = Verdict::PropertyFailed;
    CHECK(rig.run([](Scope& scope) {
        always(scope, true, "holds");
        always(scope, false, "first");
        always(scope, false, "second");
        return scope.sleep(1s);
    }));
    CHECK(rig.run(throws) == refused(Refusal::Panicked));
    const Report report = rig.sim.finish();
    CHECK(report.property == "first");
    CHECK(report.message == "\"first\" is false in task#1");
    CHECK(rig.events.count(EventKind::Failed) == 1);
}

TEST_CASE("V4: an exception out of a job fails the run, even if observed, unless the scenario expects it") {
    Rig rig;
    rig.sim.expect_panic("another text");
    SUBCASE("expected") { rig.sim.expect_panic("on fire"); }
    SUBCASE("not expected") { rig.expected = Verdict::Panicked; }
    CHECK(rig.run(throws) == refused(Refusal::Panicked));
    CHECK(rig.sim.finish().message == (rig.expected == Verdict::Passed ? "" : "task#1 threw: lamp on fire"));
}

TEST_CASE("V4: an exception out of the scenario or one of its timers is a panic") {
    const auto burns = [] { throw std::runtime_error("lamp on fire"); };
    CHECK(run({"body", [&](Simulation& /*sim*/) { burns(); }}).message == "the scenario threw: lamp on fire");
    Rig rig;
    rig.expected = Verdict::Panicked;
    rig.sim.after(1s, burns);
    CHECK(rig.run(sleeps(2s)).has_value());
}

TEST_CASE("V4: a thrown string keeps its text, and short hex in it does not make a failure a new one") {
    const auto property_of = [](auto thrown) {
        // NOLINTNEXTLINE(misc-throw-by-value-catch-by-reference, cert-err60-cpp): as vendors' code does
        return run({"body", [&](Simulation& /*sim*/) { throw thrown; }}).property;
    };
    for (const std::string crc : {"0a3f", "c4", "3f", "A01F", "1234"}) {
        CHECK(property_of("bad crc " + crc + " here").ends_with("bad crc # here"));
    }
    CHECK(property_of("well B12 is 10ft or 1e-5 dead").ends_with("well B# is #ft or # dead"));
}

TEST_CASE("V4: a detached job's CleanupFailed fails the run if nobody takes it") {
    Handle<void> handle;
    Rig rig;
    handle = rig.sim.submit(task(sleeps(1s), gives_up));
    rig.expected = Verdict::CleanupFailed;
    SUBCASE("dropped before") {
        handle = {};
        rig.sim.advance(2s);
    }
    SUBCASE("dropped after") {
        rig.sim.advance(2s);
        handle = {};
    }
    SUBCASE("kept and never read") { rig.sim.advance(2s); }
    SUBCASE("caused by the final stop") { rig.sim.advance(0s); }
    SUBCASE("taken, however late") {
        rig.expected = Verdict::Passed;
        rig.sim.advance(2s);
        rig.sim.stop();
        CHECK(handle.take() == refused(Refusal::CleanupFailed));
    }
}

TEST_CASE("V4: a detached job's other failures, and a sometimes that is never true, leave the run passing") {
    Rig rig;
    rig.sim.submit(task(fails));
    rig.sim.submit(Stranger{});
    sometimes(rig.sim, false, "never");
    sometimes(rig.sim, false, "once");
    sometimes(rig.sim, true, "once");
    rig.sim.advance(1s);
    CHECK(rig.sim.finish().tallies ==
          std::vector<Tally>{{Tally::Kind::Sometimes, "never", 1, 0}, {Tally::Kind::Sometimes, "once", 2, 1}});
}

TEST_CASE("V4: finish stops the runtime, counts what its cleanups report, and may be repeated") {
    Rig rig;
    rig.expected = Verdict::PropertyFailed;
    auto handle = rig.sim.submit(task(sleeps(1min), [](Scope& scope) {
        always(scope, false, "made safe");
        return scope.sleep(2s);
    }));
    rig.sim.advance(1s);
    const Report report = rig.sim.finish();
    CHECK(handle.take() == refused(Refusal::Cancelled));
    CHECK(report.elapsed == 3s);
    CHECK(rig.sim.finish() == report);
}

TEST_CASE("V4: what the scenario makes outlives its jobs, and dies in reverse order") {
    Lines lines;
    const auto body = [&](Simulation& sim) {
        const OnExit local{[&] { lines.emplace_back("local"); }};
        sim.make<OnExit>([&] { lines.emplace_back("made first"); });
        sim.make<OnExit>([&] { lines.emplace_back("made second"); });
        sim.boot(application()).value();
        sim.submit(task(sleeps(1min), logs(lines, "cleanup")));
        sim.advance(1s);
    };
    CHECK(run({"lifetimes", body}).verdict == Verdict::Passed);
    CHECK(lines == Lines{"local", "cleanup", "made second", "made first"});
}

// Sets the flag for that long.
auto raises(bool& flag, Duration length) {
    return [&flag, length](Scope& scope) {
        flag = true;
        const OnExit lowers{[&] { flag = false; }};
        return scope.sleep(length);
    };
}

TEST_CASE("an invariant is looked at after every step") {
    bool lit = false;
    Rig rig;
    rig.expected = Verdict::PropertyFailed;
    rig.sim.always("dark", [&] { return !lit; });
    CHECK(rig.run(sleeps(1s)).has_value());
    CHECK(rig.events.count(EventKind::Failed) == 0);
    CHECK(rig.run(raises(lit, 0s)).has_value());
}

TEST_CASE("never_for allows each stretch its limit, and not a nanosecond more") {
    bool lit = false;
    Rig rig;
    rig.sim.never_for(2s, "lit", [&] { return lit; });
    CHECK(rig.run(raises(lit, 2s)).has_value());
    CHECK(rig.run(raises(lit, 2s)).has_value());
    CHECK(rig.events.count(EventKind::Failed) == 0);
    rig.expected = Verdict::PropertyFailed;
    SUBCASE("while it runs") { CHECK(rig.run(raises(lit, 2s + 1ns)).has_value()); }
    SUBCASE("after the stop") { lit = true; }
}

TEST_CASE("eventually lets jobs run on in finish until it is decided") {
    bool lit = false;
    Rig rig;
    rig.sim.submit(task([&](Scope& scope) { return scope.sleep(5s) ? raises(lit, 1s)(scope) : gives_up(scope); }));
    SUBCASE("in time") {
        rig.sim.eventually(5s, "lit", [&] { return lit; });
    }
    SUBCASE("too late") {
        rig.expected = Verdict::PropertyFailed;
        rig.sim.eventually(5s - 1ns, "lit", [&] { return lit; });
    }
    CHECK(rig.sim.finish().elapsed == 5s);
}

TEST_CASE("V7: a crash runs no cleanup, reclaims memory, and answers Unavailable for jobs in every state") {
    Lines lines;
    int destroyed = 0;
    Rig rig{application().on_unsafe([&](const Unsafe&) { lines.emplace_back("unsafe"); })};
    const auto holding = [&](auto body) {
        return [&destroyed, body, member = OnExit{[&] { ++destroyed; }}](Scope& scope) {
            const OnExit local{[&] { ++destroyed; }};
            return body(scope);
        };
    };
    const auto leaves_child = [](Scope& scope) {
        spawn(scope, slow_to_end(9s));
        return scope.sleep(1ms);
    };
    std::vector<Handle<void>> handles;
    handles.push_back(rig.sim.submit(task<Lanes::Serial>(holding(sleeps(1min)), logs(lines, "cleanup"))));
    handles.push_back(rig.sim.submit(task<Lanes::Serial>(logs(lines, "queued"))));
    handles.push_back(rig.sim.submit(task(holding(insists(1min)))));
    handles.push_back(rig.sim.submit(task(succeeds, holding(sleeps(9s)))));
    handles.push_back(rig.sim.submit(task(leaves_child, logs(lines, "cleanup after drain"))));
    handles.push_back(
        rig.sim.submit(job(task(gives_up)).under({.timeout = 1s, .retries = 1, .backoff = {.base = 1h, .cap = 1h}})));
    auto finished = rig.sim.submit(task(succeeds));
    rig.sim.advance(1s);
    handles.push_back(rig.sim.submit(task(logs(lines, "admitted"))));

    rig.sim.crash();
    for (Handle<void>& handle : handles) {
        CHECK(handle.take() == refused(Refusal::Unavailable));
    }
    CHECK(finished.take().has_value());
    CHECK(lines.empty());
    CHECK(destroyed == 6);
    CHECK(rig.sim.now() == at(1s));
    CHECK(rig.run(succeeds) == refused(Refusal::Unavailable));
}

TEST_CASE("V7: a job that was about to resume makes no more progress") {
    int progress = 0;
    Rig rig;
    const auto proceeds_after = [&](auto wait) {
        rig.sim.submit(task([&progress, wait](Scope& scope) -> Result<void> {
            SLUICE_TRY(scope.sleep_until(at(1s)));
            SLUICE_TRY(wait(scope));
            ++progress;
            return {};
        }));
    };
    proceeds_after([](Scope& scope) { return scope.yield(); });
    proceeds_after([](Scope& scope) { return scope.submit(Stranger{}).await() ? gives_up(scope) : scope.yield(); });
    auto last = rig.sim.submit(sleeper(1s));
    rig.sim.submit(task([&](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.sleep(1s));
        ++progress;
        return {};
    }));
    CHECK(rig.sim.settle(last).has_value());
    rig.sim.crash();
    CHECK(progress == 0);
}

TEST_CASE("V7: nothing that a job reports or throws after the power has gone counts") {
    Rig rig;
    rig.sim.submit(task([](Scope& scope) {
        always(scope, scope.sleep(1min).has_value(), "undisturbed");
        return throws(scope);
    }));
    rig.sim.submit(task([](Scope& scope) -> Result<void> {
        for (;;) {
            std::ignore = scope.sleep(1s);
        }
    }));
    rig.sim.advance(1s);
    rig.sim.crash();
    CHECK(rig.events.count(EventKind::Always) == 0);
    CHECK(rig.events.count(EventKind::Settled) == 2);
}

TEST_CASE("V7: the world lives on through a crash, and reboot boots the same builder with free lanes") {
    Lines lines;
    Rig rig;
    const Work before = rig.sim.work();
    rig.sim.submit(sleeper<Lanes::Serial>(1min));
    rig.sim.after(3s, [&] { lines.emplace_back("world"); });
    rig.sim.advance(1s);
    rig.sim.crash();
    rig.sim.crash();
    rig.sim.advance(1s);
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(before.submit(task(succeeds)).take() == refused(Refusal::Unavailable));
    CHECK(rig.run<Lanes::Serial>(sleeps(2s)).has_value());
    CHECK(rig.sim.now() == at(4s));
    CHECK(lines == Lines{"world"});
    CHECK_FALSE(Simulation{}.reboot().has_value());
}

TEST_CASE("V7: one of the scenario's timers can cut the power, but a job cannot") {
    Rig rig;
    rig.sim.after(2s, [&] { rig.sim.crash(); });
    CHECK(rig.run([&](Scope& scope) {
        CHECK_THROWS_AS(rig.sim.crash(), Misuse);
        return scope.sleep(1min);
    }) == refused(Refusal::Unavailable));
    CHECK(rig.sim.now() == at(2s));
}

}  // namespace sluice::testing::verdicts_test
