// Contract C5 and C6: sections, and what becomes of a job that ignores its refusals.
#include <tuple>

#include "support/bodies.hpp"

namespace sluice::testing::sections_test {

using namespace bodies;

TEST_CASE("C5: a section gives what its function returns, or TimedOut at its own limit, and the job goes on") {
    Rig rig;
    const auto answer = rig.run([](Scope& scope) {
        CHECK(scope.within(1s, [](Scope& /*inner*/) { return 7; }) == 7);
        CHECK(scope.uninterrupted(1s, [](Scope& /*inner*/) {}).has_value());
        CHECK(scope.within(1s, fails) == error(Flaw::Noisy));
        CHECK(scope.within(1s, sleeps(1min)) == refused(Refusal::TimedOut));
        CHECK(scope.uninterrupted(2s, sleeps(1min)) == refused(Refusal::TimedOut));
        CHECK(scope.within(0s, sleeps(1ns)) == refused(Refusal::TimedOut));
        CHECK_FALSE(scope.marked());
        return scope.sleep(4s);
    });
    CHECK(answer.has_value());
    CHECK(rig.sim.now() == at(7s));
}

TEST_CASE("C5: a section closes as an attempt does, even when it throws, and leaves the outer children alone") {
    Rig rig;
    const auto answer = rig.run([](Scope& scope) {
        auto outer_child = scope.submit(sleeper(20s));
        const auto leaves_child = [](Scope& inner) {
            spawn(inner, slow_to_end(2s));
            return inner.sleep(1s);
        };
        CHECK(scope.within(2s, leaves_child).has_value());
        CHECK(scope.now() == at(3s));
        const auto then_throws = [&](Scope& inner) { return leaves_child(inner) ? throws(inner) : succeeds(inner); };
        CHECK_THROWS_WITH(std::ignore = scope.uninterrupted(2s, then_throws), "lamp on fire");
        CHECK(scope.now() == at(6s));
        return outer_child.await();
    });
    CHECK(answer.has_value());
}

TEST_CASE("C5: both kinds are refused if their own scope is already marked") {
    Lines lines;
    Rig rig;
    const auto answer = rig.run_under({.timeout = 1s}, [&](Scope& scope) -> Result<void> {
        SLUICE_TRY(insists(2s)(scope));
        CHECK(scope.within(1s, logs(lines, "within")) == refused(Refusal::TimedOut));
        CHECK(scope.uninterrupted(1s, logs(lines, "uninterrupted")) == refused(Refusal::TimedOut));
        return {};
    });
    CHECK(answer == refused(Refusal::TimedOut));
    CHECK(lines.empty());
}

TEST_CASE("C5: within can be cancelled: its waits give Cancelled, and it gives the outer scope's refusal") {
    Result<void> wait;
    Result<void> section;
    Rig rig;
    const auto body = [&](Scope& scope) -> Result<void> {
        section = scope.within(1min, [&](Scope& inner) { return wait = inner.sleep(30s); });
        return {};
    };
    CHECK(cancelled_after(rig, 1s, task(body)) == refused(Refusal::Cancelled));
    CHECK(section == refused(Refusal::Cancelled));
    CHECK(rig.run_under({.timeout = 1s}, body) == refused(Refusal::TimedOut));
    CHECK(wait == refused(Refusal::Cancelled));
    CHECK(section == refused(Refusal::TimedOut));
    CHECK(rig.sim.now() == at(2s));
}

TEST_CASE("C5: uninterrupted runs to its end, and a mark that arrives meanwhile waits for the next wait") {
    Rig rig;
    const auto body = [](Scope& scope) -> Result<void> {
        const auto outer_child = scope.submit(sleeper(1min));
        CHECK(scope.uninterrupted(1min, [&](Scope& inner) -> Result<void> {
            SLUICE_TRY(inner.sleep(2s));
            CHECK(scope.marked());
            CHECK(outer_child.done());
            CHECK_FALSE(inner.marked());
            SLUICE_TRY(inner.within(1min, sleeps(1s)));
            return inner.uninterrupted(1min, sleeps(1s));
        }));
        return scope.sleep(1s);
    };
    CHECK(cancelled_after(rig, 1s, task(body)) == refused(Refusal::Cancelled));
    CHECK(rig.sim.now() == at(4s));
}

TEST_CASE("C5: of nested limits the earliest counts, unless an uninterrupted section stands between") {
    Rig rig;
    const auto answer = rig.run([](Scope& scope) {
        const auto nested = [&](Duration outer, Duration inner) {
            return scope.within(outer, [=](Scope& middle) { return middle.within(inner, sleeps(1min)); });
        };
        CHECK(nested(1s, 9s) == refused(Refusal::TimedOut));
        CHECK(nested(9s, 2s) == refused(Refusal::TimedOut));
        CHECK(scope.now() == at(3s));
        return scope.within(1s, insists(4s));
    });
    CHECK(answer.has_value());
    CHECK(rig.sim.now() == at(7s));
}

// Counts the refusals that it ignores, for ever.
auto ignores(int& refusals) {
    return [&refusals](Scope& scope) -> Result<void> {
        for (;;) {
            refusals += scope.sleep(1min).has_value() ? 0 : 1;
        }
    };
}

TEST_CASE("C6: after 1,000 refused waits the next one unwinds the attempt, and the answer is the mark's") {
    int refusals = 0;
    Lines lines;
    Rig rig;
    const auto body = [&](Scope& scope) -> Result<void> {
        const OnExit local{[&] { lines.emplace_back("unwound"); }};
        try {
            return ignores(refusals)(scope);
        } catch (const std::exception&) {
            return {};
        }
    };
    SUBCASE("a cancel") {
        CHECK(cancelled_after(rig, 1s, task(body, logs(lines, "cleanup"))) == refused(Refusal::Cancelled));
    }
    SUBCASE("a timeout") {
        CHECK(rig.run_under({.timeout = 1s}, body, logs(lines, "cleanup")) == refused(Refusal::TimedOut));
    }
    SUBCASE("a cancel, in a section") {
        const auto in_section = [&](Scope& scope) { return scope.within(1h, body); };
        CHECK(cancelled_after(rig, 1s, task(in_section, logs(lines, "cleanup"))) == refused(Refusal::Cancelled));
    }
    CHECK(refusals == 1000);
    CHECK(lines == Lines{"unwound", "cleanup"});
    CHECK(rig.events.count(EventKind::Unwound) == 1);
}

TEST_CASE("C6: each attempt has its own count, and an unwound timeout is retried") {
    int refusals = 0;
    Rig rig;
    CHECK(rig.run_under({.timeout = 1s, .retries = 2}, ignores(refusals)) == refused(Refusal::TimedOut));
    CHECK(refusals == 3000);
}

TEST_CASE("C6: the unwinding stops at a section whose own limit was ignored") {
    int refusals = 0;
    Rig rig;
    CHECK(rig.run([&](Scope& scope) {
        CHECK(scope.within(1s, ignores(refusals)) == refused(Refusal::TimedOut));
        return scope.sleep(1s);
    }));
    CHECK(refusals == 1000);
}

TEST_CASE("C6: a handle's first refused wait does not count") {
    int refusals = 0;
    Rig rig;
    const auto collects = [&](Scope& scope) -> Result<void> {
        std::vector<Handle<void>> children(1500);
        for (Handle<void>& child : children) {
            child = scope.submit(sleeper(1min));
        }
        for (;;) {
            for (Handle<void>& child : children) {
                refusals += child.await().has_value() ? 0 : 1;
            }
        }
    };
    CHECK(cancelled_after(rig, 1s, task(collects)) == refused(Refusal::Cancelled));
    CHECK(refusals == 1500 + 1000);
}

TEST_CASE("C6: a loop of refused sections, or of fresh handles, ends too") {
    Simulation sim;  // a Rig would keep every event
    REQUIRE(sim.boot(application()).has_value());
    auto sections = sim.submit(task([](Scope& scope) -> Result<void> {
        for (;;) {
            std::ignore = scope.uninterrupted(1min, sleeps(1s));
        }
    }));
    auto handles = sim.submit(task([](Scope& scope) -> Result<void> {
        for (;;) {
            std::ignore = scope.submit(sleeper(1s)).await();
        }
    }));
    sim.advance(1500ms);
    CHECK(sim.finish().verdict == Verdict::Passed);
    CHECK(sections.take() == refused(Refusal::Cancelled));
    CHECK(handles.take() == refused(Refusal::Cancelled));
}

TEST_CASE("C6: a destructor may wait, and is never thrown through while the job unwinds") {
    int refusals = 0;
    int in_destructor = 0;
    Rig rig;
    CHECK(rig.run([](Scope& scope) -> Result<void> {
        const OnExit waits{[&] { CHECK(scope.sleep(2s).has_value()); }};
        return {};
    }));
    CHECK(rig.sim.now() == at(2s));

    const auto body = [&](Scope& scope) {
        const OnExit waits{[&] {
            while (in_destructor < 3000 && !scope.yield().has_value()) {
                ++in_destructor;
            }
        }};
        return ignores(refusals)(scope);
    };
    CHECK(cancelled_after(rig, 1s, task(body)) == refused(Refusal::Cancelled));
    CHECK(in_destructor == 3000);
}

// Its frames hold nothing that needs a destructor, because they are never unwound.
auto swallows(int& swallowed) {
    return [&swallowed](Scope& scope) -> Result<void> {
        for (;;) {
            try {
                std::ignore = scope.sleep(1min);
            } catch (...) {
                ++swallowed;
            }
        }
    };
}

TEST_CASE(
    "C6: a job that swallows the unwinding 1,000 times is abandoned as Panicked, and still drains and cleans up") {
    int swallowed = 0;
    Lines lines;
    Rig rig;
    rig.expected = Verdict::Panicked;
    const auto body = [&](Scope& scope) {
        spawn(scope, slow_to_end(2s));
        return scope.within(1h, [&](Scope& inner) {
            spawn(inner, slow_to_end(3s));
            return swallows(swallowed)(inner);
        });
    };
    CHECK(cancelled_after(rig, 1s, task<Lanes::Serial>(body, logs(lines, "cleanup"))) == refused(Refusal::Panicked));
    CHECK(swallowed == 1000);
    CHECK(lines == Lines{"cleanup"});
    CHECK(rig.sim.now() == at(4s));
    CHECK(rig.events.count(EventKind::Abandoned) == 1);
    CHECK(rig.run<Lanes::Serial>(succeeds).has_value());
}

TEST_CASE("C6: an abandoned cleanup answers CleanupFailed") {
    int swallowed = 0;
    Rig rig;
    rig.sim.expect_panic();
    CHECK(rig.run(succeeds, swallows(swallowed)) == refused(Refusal::CleanupFailed));
    CHECK(swallowed == 1000);
}

}  // namespace sluice::testing::sections_test
