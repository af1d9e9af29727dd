// Contract T1 to T4, and T6.
#include <limits>
#include <set>

#include "support/bodies.hpp"

namespace sluice::testing::attempts_test {

using namespace bodies;

Times attempt_starts(const Rig& rig) {
    Times starts;
    for (const Seen& seen : rig.events.of(EventKind::AttemptStarted)) {
        if (seen.job == 1) {
            starts.push_back(seen.time);
        }
    }
    return starts;
}

TEST_CASE("T1: the timeout limits one attempt's body, to the nanosecond") {
    Rig rig;
    CHECK(rig.run_under({.timeout = 1s}, sleeps(1s - 1ns)).has_value());
    CHECK(rig.run_under({.timeout = 1s, .retries = 2}, sleeps(1s + 1ns)) == refused(Refusal::TimedOut));
    CHECK(rig.sim.now() == at(4s - 1ns));
}

TEST_CASE("T1: queueing, drain and cleanup do not count toward the timeout") {
    Rig rig;
    rig.sim.submit(sleeper<Lanes::Serial>(5s));
    const auto body = [](Scope& scope) {
        spawn(scope, slow_to_end(5s));
        return scope.sleep(900ms);
    };
    CHECK(rig.run_under<Lanes::Serial>({.timeout = 1s}, body, sleeps(5s)).has_value());
    CHECK(rig.sim.now() == at(15900ms));
    CHECK(rig.events.of(EventKind::Marked).size() == 1);  // the child alone
}

TEST_CASE("T1: the total runs from the submit, and acts as a cancel whose refusal is TimedOut") {
    constexpr Policy policy{.timeout = 2s, .retries = 9, .backoff = {.base = 5s, .cap = 5s}, .total = 3s};
    Rig rig;
    SUBCASE("in the queue") {
        rig.sim.submit(sleeper<Lanes::Serial>(1min));
        CHECK(rig.run_under<Lanes::Serial>(policy, succeeds) == refused(Refusal::TimedOut));
        CHECK(rig.sim.now() == at(3s));
    }
    SUBCASE("in the body") {
        rig.sim.submit(sleeper<Lanes::Serial>(2s));
        const auto body = [](Scope& scope) -> Result<void> {
            CHECK(scope.sleep(1min) == refused(Refusal::TimedOut));
            return {};
        };
        CHECK(rig.run_under<Lanes::Serial>(policy, body) == refused(Refusal::TimedOut));
        CHECK(rig.sim.now() == at(3s));
    }
    SUBCASE("in the pause") {
        CHECK(rig.run_under(policy, fails) == error(Refusal::TimedOut));
        CHECK(rig.sim.now() == at(3s));
    }
    SUBCASE("but not in the cleanup of finished work") {
        CHECK(rig.run_under(policy, sleeps(1s), sleeps(4s)).has_value());
        CHECK(rig.sim.now() == at(5s));
    }
    CHECK(rig.events.count(EventKind::AttemptStarted) <= 2);
}

TEST_CASE("T2: however the body ends, its children are cancelled, then drained, then the cleanup runs") {
    enum class End : std::uint8_t { Value, Error, Exception, Timeout, Cancel };
    for (const End end : {End::Value, End::Error, End::Exception, End::Timeout, End::Cancel}) {
        CAPTURE(end);
        Lines lines;
        Rig rig;
        rig.sim.expect_panic();
        const auto child_cleanup = [&](Scope& scope) -> Result<void> {
            CHECK(scope.ending() == Outcome::Cancelled);
            SLUICE_TRY(scope.sleep(2s));
            lines.emplace_back("child ends");
            return {};
        };
        const auto body = [&](Scope& scope) -> Result<void> {
            spawn(scope, task(sleeps(1min), child_cleanup));
            SLUICE_TRY(scope.sleep(end < End::Timeout ? 1s : 1min));
            return end == End::Value ? succeeds(scope) : (end == End::Error ? gives_up : throws)(scope);
        };
        auto handle = rig.sim.submit(
            job(task(body, logs(lines, "cleanup", 3s))).under({.timeout = end == End::Timeout ? 1s : 1h}));
        rig.sim.advance(1s);
        if (end == End::Cancel) {
            handle.cancel();
        }
        rig.sim.advance(5s - 1ns);
        CHECK_FALSE(handle.done());
        rig.sim.advance(1ns);
        CHECK(handle.done());
        CHECK(lines == Lines{"child ends", "cleanup"});
    }
}

TEST_CASE("T2: a retry waits for the last attempt's children") {
    Rig rig;
    const auto body = [](Scope& scope) {
        spawn(scope, slow_to_end(4s));
        return scope.sleep(1min);
    };
    CHECK(rig.run_under({.timeout = 1s, .retries = 2}, body) == refused(Refusal::TimedOut));
    CHECK(attempt_starts(rig) == Times{at(0s), at(5s), at(10s)});
}

TEST_CASE("T3: a job is tried up to retries + 1 times, on the same object") {
    const auto third_time = [tries = 0](Scope& scope) mutable -> Result<int, Error> {
        CHECK(scope.attempt_number() == static_cast<std::uint64_t>(++tries));
        return tries < 3 ? Result<int, Error>{error(tries == 1 ? Flaw::Noisy : Flaw::Fatal)} : tries;
    };
    Rig rig;
    CHECK(rig.run_under({.timeout = 1s}, third_time) == error(Flaw::Noisy));
    CHECK(rig.run_under({.timeout = 1s, .retries = 1}, third_time) == error(Flaw::Fatal));
    CHECK(rig.run_under({.timeout = 1s, .retries = 2}, third_time) == 3);
    CHECK(rig.run_under({.timeout = 1s, .retries = std::numeric_limits<int>::max()}, third_time) == 3);
}

TEST_CASE("T3: a retry follows an unobserved submission refusal, and any refusal that is returned as an error") {
    constexpr Policy twice{.timeout = 1s, .retries = 1};
    Rig rig;
    SUBCASE("unobserved") {
        CHECK(rig.run_under(twice, [](Scope& scope) -> Result<void> {
            spawn(scope, Stranger{});
            return {};
        }) == refused(Refusal::Unavailable));
    }
    SUBCASE("a child's Cancelled") {
        CHECK(rig.run_under(twice, [](Scope& scope) {
            auto child = scope.submit(sleeper(1s));
            child.cancel();
            return child.await();
        }) == refused(Refusal::Cancelled));
    }
    SUBCASE("a child's Panicked") {
        rig.sim.expect_panic();
        CHECK(rig.run_under(twice, [](Scope& scope) { return scope.submit(task(throws)).await(); }) ==
              refused(Refusal::Panicked));
    }
    CHECK(attempt_starts(rig).size() == 2);
}

TEST_CASE("T3: no retry follows a cancel, a panic or a failed cleanup") {
    constexpr Policy often{.timeout = 1min, .retries = 5};
    Rig rig;
    rig.sim.expect_panic();
    SUBCASE("a cancel") {
        CHECK(cancelled_after(rig, 1s, job(sleeper(2s)).under(often)) == refused(Refusal::Cancelled));
    }
    SUBCASE("a cancel that refused nothing") {
        const auto body = [](Scope& scope) { return insists(2s)(scope) ? gives_up(scope) : succeeds(scope); };
        CHECK(cancelled_after(rig, 1s, job(task(body)).under(often)) == refused(Refusal::Cancelled));
    }
    SUBCASE("a panic") { CHECK(rig.run_under(often, throws) == refused(Refusal::Panicked)); }
    SUBCASE("a child's unobserved panic") {
        CHECK(rig.run_under(often, [](Scope& scope) {
            spawn(scope, task(throws));
            return scope.sleep(2min);
        }) == refused(Refusal::Panicked));
    }
    SUBCASE("a failed cleanup") { CHECK(rig.run_under(often, fails, fails) == error(Refusal::CleanupFailed)); }
    CHECK(attempt_starts(rig).size() == 1);
}

// Times out, is noisy, and then fails for good.
struct Choosy {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1s, .retries = 9};

    std::move_only_function<bool(const Error&) const> allows;

    static Result<void, Error> attempt(Scope& scope) {
        SLUICE_TRY(scope.sleep(scope.attempt_number() == 1 ? 2s : 0s));
        return error(scope.attempt_number() == 2 ? Flaw::Noisy : Flaw::Fatal);
    }

    [[nodiscard]] bool repeatable(const Error& last) const { return allows(last); }
};

TEST_CASE("T3: repeatable sees each error, a timeout included, and can veto the retry") {
    std::vector<Error> seen;
    Rig rig;
    CHECK(rig.sim.settle(rig.sim.submit(Choosy{[&](const Error& last) {
        seen.push_back(last);
        return last != Error{Flaw::Fatal};
    }})) == error(Flaw::Fatal));
    CHECK(seen == std::vector<Error>{Refusal::TimedOut, Flaw::Noisy, Flaw::Fatal});

    rig.sim.expect_panic("undecided");
    CHECK(rig.sim.settle(rig.sim.submit(Choosy{[](const Error&) -> bool { throw std::logic_error("undecided"); }})) ==
          error(Refusal::Panicked));
}

TEST_CASE("T4: the pause doubles up to the cap, and none follows the last attempt") {
    Rig rig;
    CHECK_FALSE(rig.run_under({.timeout = 1s, .retries = 5, .backoff = {.base = 1s, .cap = 5s}}, fails).has_value());
    CHECK(attempt_starts(rig) == Times{at(0s), at(1s), at(3s), at(7s), at(12s), at(17s)});
    CHECK(rig.sim.now() == at(17s));
}

TEST_CASE("T4: with no backoff there is no pause, but other jobs get a turn") {
    Lines lines;
    Rig rig;
    const auto body = [&](Scope& scope) {
        lines.emplace_back("attempt");
        return fails(scope);
    };
    auto retried = rig.sim.submit(job(task(body)).under({.timeout = 1s, .retries = 1}));
    rig.sim.submit(task(logs(lines, "other")));
    CHECK_FALSE(rig.sim.settle(retried).has_value());
    CHECK(lines == Lines{"attempt", "other", "attempt"});
    CHECK(rig.sim.now() == at(0s));
}

TEST_CASE("T4: the pause starts when the body ends, and overlaps drain and cleanup") {
    Rig rig;
    const auto body = [](Scope& scope) {
        spawn(scope, slow_to_end(2s));
        return scope.sleep(1min);
    };
    CHECK_FALSE(rig.run_under({.timeout = 1s, .retries = 2, .backoff = {.base = 3s, .cap = 1min}}, body, sleeps(2s)));
    CHECK(attempt_starts(rig) == Times{at(0s), at(1s + 4s), at(5s + 1s + 6s)});
}

TEST_CASE("T4: jitter draws the pause from the upper half of its value") {
    Rig rig;
    CHECK_FALSE(
        rig.run_under({.timeout = 1s, .retries = 100, .backoff = {.base = 8ns, .cap = 8ns, .jitter = true}}, fails));
    const Times starts = attempt_starts(rig);
    std::set<std::int64_t> pauses;
    for (std::size_t index = 1; index < starts.size(); ++index) {
        pauses.insert((starts[index] - starts[index - 1]).count());
    }
    CHECK(pauses == std::set<std::int64_t>{4, 5, 6, 7, 8});
}

TEST_CASE("T4: doubling saturates, however many retries there are") {
    Rig rig;
    CHECK_FALSE(rig.run_under({.timeout = 1s, .retries = 200, .backoff = {.base = 1h, .cap = 2h}}, fails));
    CHECK(rig.sim.now() == at(399h));
}

TEST_CASE("T6: the job is destroyed, then its slot is freed, then its handle answers") {
    Handle<void> handle;
    bool destroyed = false;
    Rig rig;
    OnExit probe{[&] {
        destroyed = true;
        CHECK(rig.events.count(EventKind::Admitted) == 1);
        CHECK_FALSE(handle.done());
    }};
    handle = rig.sim.submit(task<Lanes::Serial>([kept = std::move(probe)](Scope& scope) { return scope.sleep(1s); }));
    rig.sim.submit(sleeper<Lanes::Serial>(1s));
    CHECK(rig.sim.settle(handle).has_value());
    CHECK(destroyed);
    CHECK(rig.events.count(EventKind::Admitted) == 2);
}

TEST_CASE("T6: a child may borrow from its parent's members, even after a refused await") {
    Lines lines;
    Rig rig;
    auto body = [&, member = OnExit{[&] { lines.emplace_back("parent destroyed"); }}](Scope& scope) {
        const OnExit local{[&] { lines.emplace_back("locals destroyed"); }};
        auto child = [borrower = OnExit{[&] { lines.emplace_back("child destroyed"); }}](Scope& inner) {
            return insists(5s)(inner);
        };
        return scope.submit(task(std::move(child))).await();
    };
    CHECK(cancelled_after(rig, 1s, task(std::move(body))) == refused(Refusal::Cancelled));
    CHECK(lines == Lines{"locals destroyed", "child destroyed", "parent destroyed"});
}

TEST_CASE("T6: a job that never started is destroyed by the time that it answers") {
    int destroyed = 0;
    Rig rig;
    const auto submit = [&] {
        return rig.sim.submit(
            task<Lanes::Tight>([kept = OnExit{[&] { ++destroyed; }}](Scope& scope) { return scope.sleep(1s); }));
    };
    const auto admitted = submit();
    const auto queued = submit();
    CHECK(submit().done());
    CHECK(destroyed == 1);
    queued.cancel();
    admitted.cancel();
    CHECK(destroyed == 3);
}

TEST_CASE("T6: a job's destructor may submit and cancel") {
    Handle<void> victim;
    Handle<void> successor;
    Rig rig;
    OnExit last_will{[&] {
        victim.cancel();
        successor = rig.sim.submit(sleeper<Lanes::Serial>(1s));
    }};
    const auto first =
        rig.sim.submit(task<Lanes::Serial>([kept = std::move(last_will)](Scope& scope) { return scope.sleep(1s); }));
    victim = rig.sim.submit(sleeper<Lanes::Serial>(1min));
    rig.sim.advance(0s);
    SUBCASE("when it has run") { rig.sim.advance(1s); }
    SUBCASE("when it is cancelled") {
        first.cancel();
        rig.sim.advance(0s);
    }
    CHECK(victim.take() == refused(Refusal::Cancelled));
    CHECK(rig.sim.settle(successor).has_value());
}

}  // namespace sluice::testing::attempts_test
