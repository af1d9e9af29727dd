// The production loop: run, poll, fairness, overruns and entropy.
#include <atomic>
#include <set>

#include <sluice/threads.hpp>

#include "executors.hpp"

namespace sluice::testing::loop_tests {

// Someone else's loop.
bool pump_until(Runtime& runtime, auto condition) {
    while (!condition() && readable(runtime.descriptor(), patience)) {
        runtime.poll();
    }
    return condition();
}

TEST_CASE("a job that yields for ever starves no timer, and its own timeout ends it") {
    Production host;
    auto spinner = host.runtime.submit(task(spin_for_ever));
    CHECK(host.run(sleeps(2ms)).has_value());
    host.runtime.advance(1ms);
    CHECK(!spinner.done());
    CHECK(host.runtime.settle(host.runtime.submit(job(task(spin_for_ever)).under({.timeout = 2ms}))) ==
          refused(Refusal::TimedOut));
}

TEST_CASE("advance runs nothing that is due after its end, even when it is late") {
    Production host;
    auto later = host.runtime.submit(task([](Scope& scope) { return scope.sleep_until(scope.now() + 300ms); }));
    host.runtime.advance({});
    const Instant due = host.runtime.snapshot().jobs.at(0).until;
    host.runtime.post([] { std::this_thread::sleep_for(310ms); });
    const bool began_early = host.runtime.now() < due - 150ms;
    host.runtime.advance(1ms);
    CHECK((!later.done() || !began_early));
    CHECK(host.runtime.settle(later).has_value());
}

TEST_CASE("run returns once a job has asked for a stop, and cleanups have run") {
    bool cleaned = false;
    Production host;
    auto stopper = host.runtime.submit(task(
        [&](Scope& scope) {
            host.runtime.request_stop();
            return scope.sleep(1h);
        },
        [&](Scope& scope) {
            cleaned = scope.sleep(1ms).has_value();
            return Result<void>{};
        }));
    CHECK(host.runtime.run().has_value());
    CHECK(cleaned);
    CHECK(stopper.take() == refused(Refusal::Cancelled));
    CHECK(host.runtime.run().has_value());
}

TEST_CASE("a request to stop belongs to one boot") {
    Runtime runtime{quiet_options()};
    runtime.request_stop();
    REQUIRE(runtime.boot(application()).has_value());
    CHECK(runtime.run().has_value());

    runtime.request_stop();
    REQUIRE(runtime.boot(application()).has_value());
    CHECK(runtime.settle(runtime.submit(sleeper(1ms))).has_value());
}

TEST_CASE("a later request shortens the grace, and never lengthens it") {
    Production host;
    auto long_job = host.runtime.submit(sleeper(1h));
    host.runtime.request_stop(1h);
    host.runtime.advance(1ms);
    CHECK(!long_job.done());
    host.runtime.request_stop(1ms);
    host.runtime.request_stop(2h);
    CHECK(host.runtime.run(patience).has_value());
    CHECK(long_job.take() == refused(Refusal::Cancelled));
}

TEST_CASE("run with a limit names what keeps the stop from ending") {
    Production host;
    auto job = host.runtime.submit(sleeper(1h));
    host.runtime.request_stop(1h);
    const auto stopped = host.runtime.run(1ms);
    REQUIRE(!stopped.has_value());
    CHECK(mentions(stopped.error().message, "task#1 sleeps"));
}

TEST_CASE("the descriptor is readable exactly while poll has something to do") {
    Production host;
    const int descriptor = host.runtime.descriptor();
    CHECK(host.runtime.poll());
    CHECK(!readable(descriptor));

    auto quick = host.runtime.submit(sleeper(2ms));
    CHECK(readable(descriptor));
    CHECK(!quick.done());
    CHECK(pump_until(host.runtime, [&] { return quick.done(); }));

    auto slow = host.runtime.submit(sleeper(1h));
    CHECK(pump_until(host.runtime, [&] { return !readable(descriptor); }));
    CHECK(!readable(descriptor, 20ms));
    slow.cancel();
    CHECK(pump_until(host.runtime, [&] { return slow.done(); }));

    host.runtime.request_stop();
    CHECK(readable(descriptor));
    CHECK(!host.runtime.poll());
}

TEST_CASE("a timer that was cancelled does not wake the loop") {
    Production host;
    auto job = host.runtime.submit(sleeper(30ms));
    (void)host.runtime.descriptor();
    host.runtime.advance({});
    job.cancel();
    CHECK(pump_until(host.runtime, [&] { return job.done() && !readable(host.runtime.descriptor()); }));
    CHECK(!readable(host.runtime.descriptor(), 50ms));
}

TEST_CASE("poll comes back from a job that yields for ever, and asks to be called again") {
    Production host;
    const int descriptor = host.runtime.descriptor();
    auto spinner = host.runtime.submit(task(spin_for_ever));
    for (int turn = 0; turn < 3; ++turn) {
        CHECK(host.runtime.poll());
        CHECK(readable(descriptor));
    }
    CHECK(host.events.count(EventKind::Resumed) >= 2);
}

TEST_CASE("a job that holds the thread is named while it still does, and again in the events") {
    std::atomic<bool> named = false;
    const auto on_overrun = [&](const Overrun& overrun) {
        if (overrun.job == "task" && overrun.number == 2 && overrun.held > 5ms) {
            named = true;
        }
    };
    Production host{application(), {.hold_limit = 5ms, .on_overrun = on_overrun}};
    CHECK(host.run(sleeps(20ms)).has_value());  // long enough for the watchdog to doze off
    CHECK(host.run([&](Scope&) -> Result<bool> { return soon([&] { return named.load(); }); }) == true);
    CHECK(std::ranges::any_of(host.events.of(EventKind::Note), [](const Seen& note) {
        return note.name == "overrun" && note.job == 2 && mentions(note.text, "task#2 has held the runtime's thread");
    }));
}

TEST_CASE("a job that waits is not an overrun") {
    std::atomic<int> reports = 0;
    Production host{application(), {.hold_limit = 500ms, .on_overrun = [&](const Overrun&) { ++reports; }}};
    CHECK(host.run(sleeps(600ms)).has_value());
    CHECK(reports == 0);
    CHECK(host.events.count(EventKind::Note) == 0);
}

TEST_CASE("two runtimes draw different numbers, and neither repeats itself") {
    std::set<std::uint64_t> drawn;
    for (int runtime = 0; runtime < 2; ++runtime) {
        CHECK(Production{}.run([&](Scope& scope) -> Result<void> {
            for (int draw = 0; draw < 100; ++draw) {
                drawn.insert(scope.random(std::uint64_t{1} << 62U));
            }
            return {};
        }));
    }
    CHECK(drawn.size() == 200);
}

TEST_CASE("an exception out of a posted action is an event, and later actions still run") {
    bool ran = false;
    Production host;
    host.runtime.post([] { throw std::runtime_error("no such button"); });
    host.runtime.post([&] { ran = true; });
    CHECK(!ran);
    host.runtime.advance({});
    CHECK(ran);
    CHECK(host.events.of(EventKind::Threw).at(0).text == "no such button");
}

TEST_CASE("a job cannot run, poll or block on its own runtime") {
    Production host;
    CHECK(host.run([&](Scope&) -> Result<void> {
        CHECK_THROWS_AS(std::ignore = host.runtime.run(), Misuse);
        CHECK_THROWS_AS(host.runtime.poll(), Misuse);
        CHECK_THROWS_AS(std::ignore = wait_for_answer(host.runtime.submit(sleeper(1ms))), Misuse);
        return {};
    }));
}

TEST_CASE("nor can a callback that a cancel sets off") {
    bool called = false;
    Production host;
    when_settled(host.runtime.submit(sleeper(1h)), [&](Result<void> /*answer*/) {
        called = true;
        CHECK_THROWS_AS(host.runtime.advance(1ms), Misuse);
    }).cancel();
    CHECK(called);
}

TEST_CASE("options that could never work are refused") {
    CHECK_THROWS_AS(Runtime{{.hold_limit = 0s}}, Misuse);
    CHECK_THROWS_AS(Runtime{{.pool_threads = 0}}, Misuse);
}

}  // namespace sluice::testing::loop_tests
