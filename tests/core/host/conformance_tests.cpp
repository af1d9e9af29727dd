// One suite for both executors. It checks orders and lower bounds, which hold however slow the machine is.
#include <sluice/threads.hpp>

#include "executors.hpp"

namespace sluice::testing::conformance_tests {

using Log = std::vector<std::string>;

auto logs(Log& log, const std::string& word, Duration pause = {}) {
    return [&log, word, pause](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.sleep(pause));
        log.push_back(word);
        return {};
    };
}

Result<void> fails(Scope& /*scope*/) { return refused(Refusal::Unavailable); }

ON_BOTH_EXECUTORS("A1: a submit starts nothing, and a refusal is its answer at once") {
    Log log;
    Executor host;
    auto holder = host.runtime.submit(task<Lanes::Tight>(logs(log, "holder")));
    auto queued = host.runtime.submit(task<Lanes::Tight>(logs(log, "queued")));
    CHECK(host.runtime.submit(sleeper<Lanes::Tight>(1ms)).take() == refused(Refusal::Exhausted));
    CHECK(host.runtime.submit(job(sleeper(1ms)).under({.timeout = 0s})).take() == refused(Refusal::UndeclarablePacing));
    CHECK(host.events.count(EventKind::AttemptStarted) == 0);
    CHECK(host.runtime.settle(queued).has_value());
    CHECK(log == Log{"holder", "queued"});
}

ON_BOTH_EXECUTORS("A2: a lane is never over its width, and its queue goes by priority and then arrival") {
    Log log;
    int inside = 0;
    int most = 0;
    Executor host;
    std::vector<Handle<void>> jobs;
    for (const int priority : {0, 0, 0, 5, 0}) {
        const auto body = [&, word = std::to_string(jobs.size())](Scope& scope) {
            log.push_back(word);
            most = std::max(most, ++inside);
            const auto slept = scope.yield();
            --inside;
            return slept;
        };
        jobs.push_back(host.runtime.submit(job(task<Lanes::Pair>(body)).priority(priority)));
    }
    for (auto& handle : jobs) {
        CHECK(host.runtime.settle(handle).has_value());
    }
    CHECK(most == 2);
    CHECK(log == Log{"0", "1", "3", "2", "4"});
}

ON_BOTH_EXECUTORS("A5 and S3: a child on its parent's serial lane is refused, and that fails the parent") {
    Executor host;
    auto parent = host.runtime.submit(task<Lanes::Serial>([](Scope& scope) -> Result<void> {
        (void)scope.submit(sleeper<Lanes::Serial>(1ms));
        return {};
    }));
    CHECK(host.runtime.settle(parent) == refused(Refusal::SelfLane));
}

ON_BOTH_EXECUTORS("sleeps are never short, and end in the order of their deadlines") {
    Log log;
    Executor host;
    const Instant start = host.runtime.now();
    CHECK(host.run([&](Scope& scope) {
        std::vector<Handle<void>> children;
        const Instant base = scope.now() + 200ms;
        for (const int milliseconds : {3, 1, 2}) {
            children.push_back(scope.submit(task([&, end = base + (milliseconds * 1ms), milliseconds](Scope& own) {
                const bool in_time = own.now() < base;
                const auto slept = own.sleep_until(end);
                CHECK(own.now() >= end);
                log.push_back(in_time ? std::to_string(milliseconds) : "late");
                return slept;
            })));
        }
        return join_all(scope, children);
    }));
    std::erase(log, "late");
    CHECK(std::ranges::is_sorted(log));
    CHECK(host.runtime.now() - start >= 203ms);
}

ON_BOTH_EXECUTORS("T1 and T3: a timeout ends each attempt, and a total ends them all") {
    Executor host;
    CHECK(host.runtime.settle(host.runtime.submit(job(sleeper(1h)).under({.timeout = 1ms, .retries = 2}))) ==
          refused(Refusal::TimedOut));
    CHECK(host.events.count(EventKind::AttemptStarted) == 3);
    CHECK(host.runtime.now() >= at(3ms));

    auto holder = host.runtime.submit(sleeper<Lanes::Serial>(1h));
    auto queued = host.runtime.submit(job(sleeper<Lanes::Serial>(1ms)).under({.timeout = 1h, .total = 2ms}));
    CHECK(host.runtime.settle(queued) == refused(Refusal::TimedOut));
    CHECK(!holder.done());
}

ON_BOTH_EXECUTORS("T4: retries back off") {
    Executor host;
    const Policy policy{.timeout = 1h, .retries = 3, .backoff = {.base = 1ms, .cap = 3ms}};
    CHECK(!host.runtime.settle(host.runtime.submit(job(task(fails)).under(policy))).has_value());
    const std::vector<Seen> starts = host.events.of(EventKind::AttemptStarted);
    REQUIRE(starts.size() == 4);
    CHECK(starts[1].time - starts[0].time >= 1ms);
    CHECK(starts[2].time - starts[1].time >= 2ms);
    CHECK(starts[3].time - starts[2].time >= 3ms);
}

ON_BOTH_EXECUTORS("T2 and A3: children drain, then the cleanup runs, and only then is the slot free") {
    Log log;
    Executor host;
    auto parent = host.runtime.submit(task<Lanes::Serial>(
        [&](Scope& scope) {
            (void)scope.submit(task(sleeps(1h), logs(log, "child's cleanup", 2ms)));
            return scope.yield();
        },
        logs(log, "parent's cleanup", 1ms)));
    CHECK(host.runtime.settle(host.runtime.submit(task<Lanes::Serial>(logs(log, "next")))).has_value());
    CHECK(log == Log{"child's cleanup", "parent's cleanup", "next"});
    CHECK(parent.take().has_value());
}

ON_BOTH_EXECUTORS("T5: a failed cleanup is the answer, and the hook hears of it") {
    Log log;
    Executor host{application().on_unsafe([&](const Unsafe& unsafe) { log.emplace_back(unsafe.reason); })};
    CHECK(host.run(sleeps(1ms), fails) == refused(Refusal::CleanupFailed));
    CHECK(log == Log{"it returned an error"});
}

ON_BOTH_EXECUTORS("C2 and C3: a cancel marks a whole tree for good, and a job that has not started never does") {
    Log log;
    Executor host;
    auto parent = host.runtime.submit(task<Lanes::Serial>([&](Scope& scope) {
        auto child = scope.submit(task(logs(log, "child", 1h)));
        const auto answer = child.await();
        CHECK(scope.yield() == refused(Refusal::Cancelled));
        return answer;
    }));
    auto queued = host.runtime.submit(task<Lanes::Serial>(logs(log, "queued")));
    host.runtime.advance(1ms);
    queued.cancel();
    CHECK(queued.take() == refused(Refusal::Cancelled));
    parent.cancel();
    CHECK(host.runtime.settle(parent) == refused(Refusal::Cancelled));
    CHECK(log.empty());
}

ON_BOTH_EXECUTORS("C5: a section has its own limit, and an uninterrupted one outlasts a cancel") {
    Log log;
    Executor host;
    Canceller own;
    auto job = host.runtime.submit(task([&](Scope& scope) -> Result<void> {
        CHECK(scope.within(1ms, sleeps(1h)) == refused(Refusal::TimedOut));
        SLUICE_TRY(scope.uninterrupted(1h, [&](Scope& inner) {
            own.cancel();
            return logs(log, "section", 2ms)(inner);
        }));
        return logs(log, "after")(scope);
    }));
    own = job.canceller();
    CHECK(host.runtime.settle(job) == refused(Refusal::Cancelled));
    CHECK(log == Log{"section"});
}

ON_BOTH_EXECUTORS("C6: a job that ignores its refusals is unwound") {
    Executor host;
    const auto stubborn = [](Scope& scope) -> Result<void> {
        for (;;) {
            std::ignore = scope.sleep(1h);
        }
    };
    CHECK(host.runtime.settle(host.runtime.submit(job(task(stubborn)).under({.timeout = 1ms}))) ==
          refused(Refusal::TimedOut));
    CHECK(host.events.count(EventKind::Unwound) == 1);
}

ON_BOTH_EXECUTORS("S4: an exception is the answer Panicked, and jobs that wait inside a catch keep their own") {
    Executor host;
    if constexpr (std::same_as<Executor, Simulated>) {
        host.sim.expect_panic();
    }
    const auto throws = [](const char* text) {
        return task([text](Scope& scope) -> Result<void> {
            try {
                throw std::runtime_error(text);
            } catch (...) {
                SLUICE_TRY(scope.yield());
                throw;
            }
        });
    };
    auto first = host.runtime.submit(throws("first"));
    CHECK(host.runtime.settle(host.runtime.submit(throws("second"))) == refused(Refusal::Panicked));
    CHECK(first.take() == refused(Refusal::Panicked));
    CHECK(host.events.of(EventKind::Threw).at(0).text == "first");
    CHECK(host.events.of(EventKind::Threw).at(1).text == "second");
}

ON_BOTH_EXECUTORS("S1 and S6: wait_any gives the first to answer, and detached work outlives its submitter") {
    Executor host;
    Handle<void> detached;
    CHECK(host.run([&](Scope& scope) {
        detached = host.runtime.submit(sleeper(1h));
        auto quick = scope.submit(sleeper(1ms));
        return wait_any(scope, detached, quick);
    }) == 1);
    CHECK(!detached.done());
    CHECK_THROWS_AS(std::ignore = detached.take(), Misuse);
}

ON_BOTH_EXECUTORS("a callback gets the answer once, can submit more, and runs at once for a job that is done") {
    Log log;
    Executor host;
    Handle<void> follower;
    when_settled(host.runtime.submit(task([](Scope&) -> Result<std::string> { return "first"; })), [&](auto answer) {
        log.push_back(answer.value());
        follower = host.runtime.submit(sleeper(0ms));
    });
    CHECK(log.empty());
    host.runtime.advance({});
    REQUIRE(follower.done());
    when_settled(std::move(follower), [&](Result<void>) { log.emplace_back("second"); });
    CHECK(log == Log{"first", "second"});
}

ON_BOTH_EXECUTORS("R1: a job cannot drive its runtime") {
    Executor host;
    CHECK(host.run([&](Scope&) -> Result<void> {
        CHECK_THROWS_AS(host.runtime.advance(1ms), Misuse);
        CHECK_THROWS_AS(host.runtime.stop(), Misuse);
        return {};
    }));
}

ON_BOTH_EXECUTORS("R2: a stop cancels and cleans up, and a Work belongs to one boot") {
    Log log;
    Executor host;
    const Work old = host.runtime.work();
    auto job = old.submit(task(sleeps(1h), logs(log, "cleanup", 1ms)));
    host.runtime.advance({});
    host.runtime.stop();
    host.runtime.stop();
    CHECK(log == Log{"cleanup"});
    CHECK(job.take() == refused(Refusal::Cancelled));
    REQUIRE(host.runtime.boot(application()).has_value());
    CHECK(old.submit(sleeper(1ms)).take() == refused(Refusal::Unavailable));
    CHECK(host.run(sleeps(1ms)).has_value());
}

TEST_CASE_TEMPLATE("R2 and C8: destruction cleans up, and handles outlive it", Kind, Simulation, Runtime) {
    Log log;
    Handle<void> job;
    Work work;
    {
        Kind runtime;
        REQUIRE(runtime.boot(application()).has_value());
        work = runtime.work();
        job = work.submit(task(sleeps(1h), logs(log, "cleanup", 1ms)));
        runtime.advance({});
    }
    job.cancel();
    CHECK(log == Log{"cleanup"});
    CHECK(job.take() == refused(Refusal::Unavailable));
    CHECK(work.submit(sleeper(1ms)).take() == refused(Refusal::Unavailable));
}

TEST_CASE("with no timer in play, both executors give the same events") {
    const auto events_of = [](auto&& host) {
        auto parent = host.runtime.submit(task<Lanes::Serial>(
            [](Scope& scope) {
                auto retried = scope.submit(job(task<Lanes::Other>(fails)).under({.timeout = 1h, .retries = 2}));
                auto queued = scope.submit(task<Lanes::Other>(spin_for_ever));
                return retried.await();
            },
            sleeps(0ms)));
        CHECK(!host.runtime.settle(parent).has_value());
        host.runtime.stop();
        std::vector<std::tuple<EventKind, JobNumber, int, std::uint32_t, std::string>> events;
        events.reserve(host.events.all.size());
        for (const Seen& seen : host.events.all) {
            events.emplace_back(seen.kind, seen.job, seen.code, seen.lane, seen.name);
        }
        return events;
    };
    CHECK((events_of(Simulated{}) == events_of(Production{})));
}

}  // namespace sluice::testing::conformance_tests
