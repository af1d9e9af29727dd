// Contract S1 to S7.
#include <optional>
#include <tuple>

#include "support/bodies.hpp"

namespace sluice::testing::answers_test {

using namespace bodies;

// A body that submits the child, waits a second without looking at it, and then goes on with `rest`.
auto ignoring(auto child, auto rest) {
    return [kept = std::move(child), rest](Scope& scope) mutable -> decltype(rest(scope)) {
        spawn(scope, std::move(kept));
        SLUICE_TRY(scope.sleep(1s));
        return rest(scope);
    };
}

auto unsafe_child() { return task(succeeds, gives_up); }

TEST_CASE("S1: a handle is move-only, and its answer is taken once") {
    static_assert(!std::is_copy_constructible_v<Handle<int>> && std::is_nothrow_move_constructible_v<Handle<int>>);
    Rig rig;
    auto handle = rig.sim.submit(sleeper(1s));
    CHECK_THROWS_AS(std::ignore = handle.take(), Misuse);
    CHECK_THROWS_AS(std::ignore = handle.await(), Misuse);
    CHECK(rig.sim.settle(handle).has_value());
    CHECK(handle.done());
    CHECK_THROWS_AS(std::ignore = handle.take(), Misuse);
    CHECK_THROWS_AS(std::ignore = rig.sim.settle(handle), Misuse);
    CHECK_THROWS_AS(std::ignore = Handle<void>{}.done(), Misuse);

    CHECK(rig.run([](Scope& scope) {
        auto child = scope.submit(task(fails));
        CHECK(child.await() == error(Flaw::Noisy));
        CHECK_THROWS_AS(std::ignore = child.await(), Misuse);
        CHECK_THROWS_AS(std::ignore = child.take(), Misuse);
        return scope.yield();
    }));
}

TEST_CASE("S1: any job can await a handle, but one at a time, and only in the handle's own runtime") {
    Handle<void> shared;
    Rig other;
    Rig rig;
    const auto awaits = [&](Scope& /*scope*/) { return shared.await(); };
    shared = rig.sim.submit(sleeper(1s));
    auto first = rig.sim.submit(task(awaits));
    rig.sim.expect_panic("two jobs waited for one handle");
    CHECK(rig.run(awaits) == refused(Refusal::Panicked));
    other.sim.expect_panic("another runtime");
    CHECK(other.run(awaits) == refused(Refusal::Panicked));
    CHECK_THROWS_AS(std::ignore = other.sim.settle(shared), Misuse);
    CHECK(rig.sim.settle(first).has_value());
}

TEST_CASE("S1: wait_any gives the first handle that is done, and takes and cancels nothing") {
    Rig rig;
    CHECK(rig.run([](Scope& scope) {
        auto work = scope.submit(sleeper(5s));
        auto monitor = scope.submit(task(ignoring(sleeper(1s), fails)));
        CHECK(wait_any(scope, work, monitor) == 1U);
        CHECK(scope.now() == at(1s));
        CHECK(monitor.take() == error(Flaw::Noisy));
        CHECK(scope.sleep(9s).has_value());  // the other handle's answer does not end a later wait
        CHECK(scope.now() == at(10s));
        CHECK(wait_any(scope, work, monitor) == 0U);
        CHECK_THROWS_AS(std::ignore = wait_any(scope, std::vector<Handle<void>>{}), Misuse);
        return work.take();
    }));
}

TEST_CASE("S1: join_all waits for every handle, whatever they answer") {
    Rig rig;
    CHECK(rig.run([](Scope& scope) {
        std::vector<Handle<void>> children;
        children.push_back(scope.submit(sleeper(2s)));
        children.push_back(scope.submit(task(gives_up)));
        children.push_back(scope.submit(sleeper(3s)));
        CHECK(scope.within(1s, [&](Scope& inner) { return join_all(inner, children); }) == refused(Refusal::TimedOut));
        CHECK(join_all(scope, children).has_value());
        CHECK(children[1].take() == refused(Refusal::Unavailable));
        return children[2].take();
    }));
    CHECK(rig.sim.now() == at(3s));
}

TEST_CASE("S2: a child is observed once its answer has been taken, and not by done, wait_any or join_all") {
    Rig rig;
    const auto looks = [&](auto look) {
        return rig.run([&](Scope& scope) -> Result<void> {
            auto child = scope.submit(Stranger{});
            std::ignore = look(scope, child);
            return {};
        });
    };
    CHECK(looks([](Scope&, auto& child) { return child.take(); }).has_value());
    CHECK(looks([](Scope&, auto& child) { return child.await(); }).has_value());
    CHECK(looks([](Scope&, auto& child) { return child.done(); }) == refused(Refusal::Unavailable));
    CHECK(looks([](Scope& scope, auto& child) { return wait_any(scope, child); }) == refused(Refusal::Unavailable));
    CHECK(looks([](Scope& scope, auto& child) { return join_all(scope, child); }) == refused(Refusal::Unavailable));
}

TEST_CASE("S3: an unobserved submission refusal fails the attempt, when its scope closes") {
    Rig rig;
    CHECK(rig.run(ignoring(Stranger{}, succeeds)) == refused(Refusal::Unavailable));
    CHECK(rig.sim.now() == at(1s));
    CHECK(rig.run<Lanes::Serial>(ignoring(sleeper<Lanes::Serial>(1s), succeeds)) == refused(Refusal::SelfLane));
    CHECK(rig.run(ignoring(job(sleeper(1s)).under({}), succeeds)) == refused(Refusal::UndeclarablePacing));
    rig.sim.submit(sleeper<Lanes::Tight>(1min));
    rig.sim.submit(sleeper<Lanes::Tight>(1min));
    CHECK(rig.run(ignoring(sleeper<Lanes::Tight>(1s), succeeds)) == refused(Refusal::Exhausted));
}

TEST_CASE("S3: a child's panic fails the attempt unless it is observed, even one in the drain") {
    Rig rig;
    rig.sim.expect_panic();
    CHECK(rig.run(ignoring(task(throws), succeeds)) == refused(Refusal::Panicked));
    CHECK(rig.events.of(EventKind::Threw).at(0).text == "lamp on fire");
    const auto throws_when_cancelled = [](Scope& scope) { return scope.sleep(1min) ? succeeds(scope) : throws(scope); };
    CHECK(rig.run(ignoring(task(throws_when_cancelled), succeeds)) == refused(Refusal::Panicked));
    CHECK(rig.run([](Scope& scope) -> Result<bool> { return scope.submit(task(throws)).await().has_value(); }) ==
          false);
}

TEST_CASE("S3: a child's CleanupFailed fails the attempt, observed or not, unless it is acknowledged") {
    Rig rig;
    const auto observes = [](bool before, bool after) {
        return [=](Scope& scope) -> Result<void> {
            auto child = scope.submit(unsafe_child());
            if (before) {
                child.acknowledge();
            }
            CHECK(child.await() == refused(Refusal::CleanupFailed));
            if (after) {
                child.acknowledge();
            }
            return {};
        };
    };
    CHECK(rig.run(ignoring(unsafe_child(), succeeds)) == refused(Refusal::CleanupFailed));
    CHECK(rig.run(ignoring(task(sleeps(1min), gives_up), succeeds)) == refused(Refusal::CleanupFailed));
    CHECK(rig.run(observes(false, false)) == refused(Refusal::CleanupFailed));
    CHECK(rig.run(observes(true, false)).has_value());
    CHECK(rig.run(observes(false, true)).has_value());
}

TEST_CASE("S3: acknowledge excuses nothing but CleanupFailed") {
    Rig rig;
    rig.sim.expect_panic();
    CHECK(rig.run([](Scope& scope) {
        scope.submit(task(throws)).acknowledge();
        return scope.sleep(1s);
    }) == refused(Refusal::Panicked));
}

TEST_CASE("S3: any other unobserved failure is an event, and leaves the parent alone") {
    Rig rig;
    CHECK(rig.run(ignoring(task(fails), succeeds)).has_value());
    CHECK(rig.run(ignoring(job(sleeper(1min)).under({.timeout = 1ms}), succeeds)).has_value());
    CHECK(rig.run(ignoring(task(ignoring(Stranger{}, succeeds)), sleeps(1s))).has_value());
    CHECK(rig.run(ignoring(task([](Scope&) -> Result<void> { return refused(Refusal::Panicked); }), succeeds)));
    std::vector<Outcome> outcomes;
    for (const Seen& seen : rig.events.of(EventKind::Unobserved)) {
        outcomes.push_back(Outcome{seen.code});
    }
    CHECK(outcomes ==
          std::vector{Outcome::Failed, Outcome::TimedOut, Outcome::Unavailable, Outcome::Unavailable, Outcome::Failed});
}

TEST_CASE("S3: a section answers with its children's failures, and ignoring that does not hide them") {
    Rig rig;
    CHECK(rig.run([](Scope& scope) -> Result<void> {
        CHECK(scope.within(1min, ignoring(unsafe_child(), succeeds)) == refused(Refusal::CleanupFailed));
        return {};
    }) == refused(Refusal::CleanupFailed));

    CHECK(rig.run([](Scope& scope) -> Result<void> {
        Handle<std::string> child;
        CHECK(scope.within(1s, [&](Scope& inner) { child = inner.submit(Stranger{}); }) ==
              refused(Refusal::Unavailable));
        CHECK_FALSE(child.take().has_value());
        return {};
    }));
}

TEST_CASE("S4: CleanupFailed, Panicked, Cancelled, TimedOut, the error, the earliest refusal, the value") {
    // Each run has the causes from `first` on.
    const auto answer_from = [](int first) {
        Rig rig;
        rig.sim.expect_panic();
        const auto body = [first](Scope& scope) -> Result<int, Error> {
            if (first <= 5) {
                spawn(scope, job(sleeper(1s)).under({}));
                spawn(scope, Stranger{});
            }
            if (first <= 0) {
                spawn(scope, unsafe_child());
            }
            if (first <= 1) {
                spawn(scope, task(throws));
            }
            std::ignore = insists(first <= 3 ? 5s : 0s)(scope);
            std::ignore = scope.yield();
            return first <= 4 ? Result<int, Error>{error(Flaw::Noisy)} : 7;
        };
        return cancelled_after(rig, first <= 2 ? 3s : 9s, job(task(body)).under({.timeout = 2s}));
    };
    CHECK(answer_from(0) == error(Refusal::CleanupFailed));
    CHECK(answer_from(1) == error(Refusal::Panicked));
    CHECK(answer_from(2) == error(Refusal::Cancelled));
    CHECK(answer_from(3) == error(Refusal::TimedOut));
    CHECK(answer_from(4) == error(Flaw::Noisy));
    CHECK(answer_from(5) == error(Refusal::UndeclarablePacing));
    CHECK(answer_from(6) == 7);
}

TEST_CASE("S4: the job's own panic comes after a failed cleanup, and before a cancel") {
    Rig rig;
    rig.sim.expect_panic();
    CHECK(rig.run(throws, gives_up) == refused(Refusal::CleanupFailed));
    CHECK(rig.run(ignoring(unsafe_child(), throws)) == refused(Refusal::CleanupFailed));
    CHECK(cancelled_after(rig, 1s, task([](Scope& scope) {
                              return scope.sleep(2s) ? succeeds(scope) : throws(scope);
                          })) == refused(Refusal::Panicked));
}

TEST_CASE("S4: a mark counts only if it refused a wait, a section or a submit: finished work is finished") {
    Rig rig;
    const auto then = [&](auto last) {
        const auto body = [last](Scope& scope) -> Result<int> {
            SLUICE_TRY(insists(2s)(scope));
            std::ignore = last(scope);
            return 7;
        };
        return std::vector{cancelled_after(rig, 1s, task(body)), rig.run_under({.timeout = 1s}, body)};
    };
    const std::vector<Result<int>> cut_short{refused(Refusal::Cancelled), refused(Refusal::TimedOut)};
    CHECK(then([](Scope& scope) { return scope.marked(); }) == std::vector<Result<int>>{7, 7});
    CHECK(then([](Scope& scope) { return scope.yield(); }) == cut_short);
    CHECK(then([](Scope& scope) { return scope.within(1s, succeeds); }) == cut_short);
    CHECK(then([](Scope& scope) { return scope.submit(sleeper(1s)); }) == cut_short);
}

Result<std::uint64_t> cause_of(Scope& scope) { return scope.cause().value_or(Position{0}).value; }

TEST_CASE("S5: children inherit their scope's cause unless they are given another") {
    Rig rig;
    CHECK(rig.run(cause_of) == 0U);
    const auto body = [](Scope& scope) {
        const auto through_child = [](Scope& inner) { return inner.submit(task(cause_of)).await(); };
        CHECK(scope.within(1s, through_child) == 7U);
        CHECK(scope.submit(task(through_child)).await() == 7U);
        CHECK(scope.submit(job(task(through_child)).caused_by(Position{8})).await() == 8U);
        return cause_of(scope);
    };
    const auto cleanup = [](Scope& scope) { return cause_of(scope) == 7U ? succeeds(scope) : gives_up(scope); };
    CHECK(rig.sim.settle(rig.sim.submit(job(task(body, cleanup)).caused_by(Position{7}))) == 7U);
}

TEST_CASE("S6: a detached job outlives its submitter, inherits no cause, and never gets SelfLane") {
    Handle<std::uint64_t> detached;
    Rig rig;
    const auto body = [&, work = rig.sim.work()](Scope& scope) {
        const Result<void> slept = scope.sleep(1min);
        detached = work.submit(task<Lanes::Serial>(cause_of));
        work.submit(Stranger{});  // its refusal is not this job's
        return slept;
    };
    CHECK(cancelled_after(rig, 1s, job(task<Lanes::Serial>(body)).caused_by(Position{7})) ==
          refused(Refusal::Cancelled));
    CHECK(rig.sim.settle(detached) == 0U);
    CHECK(rig.run([work = rig.sim.work()](Scope& scope) {
        work.submit(Stranger{});
        return scope.yield();
    }));
}

TEST_CASE("S7: always and sometimes emit events, and never change what happens next") {
    Rig rig;
    rig.expected = Verdict::PropertyFailed;
    const auto answer = rig.run([](Scope& scope) -> Result<int> {
        always(scope, false, "the lid is shut");
        sometimes(scope, true, std::string{"a plate is read"});
        return scope.marked() ? 0 : 7;
    });
    CHECK(answer == 7);
    CHECK(rig.events.count(EventKind::Waiting) == 0);
    CHECK(rig.events.of(EventKind::Always).at(0).name == "the lid is shut");
    CHECK(rig.events.of(EventKind::Always).at(0).code == 0);
    CHECK(rig.events.of(EventKind::Sometimes).at(0).code == 1);
}

}  // namespace sluice::testing::answers_test
