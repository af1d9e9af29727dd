// Contract R1: what other threads may do while one runs the jobs. CI also runs this under ThreadSanitizer.
#include <atomic>
#include <csignal>
#include <future>
#include <vector>

#include <sluice/process_signals.hpp>
#include <sluice/threads.hpp>

#include "core/host/executors.hpp"

namespace sluice::testing::handle_tests {

// A runtime that owns a thread.
struct Background : Production {
    explicit Background(Builder<> builder = application())
        : Production(std::move(builder), {.hold_limit = 1ms, .on_overrun = [](const Overrun&) {}}) {
        std::promise<void> running;
        runtime.post([&] { running.set_value(); });
        loop = std::jthread{[this] { CHECK(runtime.run().has_value()); }};
        running.get_future().wait();
    }
    ~Background() { runtime.request_stop(); }

    std::jthread loop;
};

void on_four_threads(auto work) {
    std::array<std::jthread, 4> threads;
    for (int index = 0; std::jthread & thread : threads) {
        thread = std::jthread{work, index++};
    }
}

auto gives(int value) {
    return task([value](Scope&) -> Result<int> { return value; });
}

TEST_CASE("four threads submit, cancel, drop and wait, and every job gets its own answer") {
    int started = 0;  // unguarded: jobs run on one thread
    int cleaned = 0;
    std::atomic<int> wrong = 0;
    {
        Background host;
        on_four_threads([&, work = host.runtime.work()](int thread) {
            for (int round = 0; round < 150; ++round) {
                auto quick = work.submit(gives((thread * 1000) + round));
                auto slow = work.submit(task<Lanes::Pair>([&](Scope& scope) { return ++started, scope.sleep(1h); },
                                                          [&](Scope& scope) { return ++cleaned, scope.yield(); }));
                work.submit(task([](Scope&) -> Result<void> { return refused(Refusal::TimedOut); }));
                if (round % 2 == 0) {
                    slow.cancel();
                }
                wrong += wait_for_answer(quick) != (thread * 1000) + round ? 1 : 0;
                slow.canceller().cancel();
                wrong += wait_for_answer(slow) != refused(Refusal::Cancelled) ? 1 : 0;
            }
        });
    }
    CHECK(wrong == 0);
    CHECK(started > 0);
    CHECK(cleaned == started);
}

TEST_CASE("one thread's submits arrive in order, and a cancel never overtakes its submit") {
    std::vector<int> order;
    Production host;
    std::vector<Handle<void>> handles;
    std::jthread{[&] {
        for (int index = 0; index < 4; ++index) {
            handles.push_back(
                host.runtime.submit(task([&, index](Scope&) { return order.push_back(index), Result<void>{}; })));
        }
    }}.join();
    handles[1].cancel();
    CHECK(host.runtime.settle(handles[3]).has_value());
    CHECK(order == std::vector{0, 2, 3});
}

TEST_CASE("a job can await and cancel a handle that another thread made a moment ago") {
    Production host;
    const auto answer = host.run([&](Scope&) -> Result<int> {
        auto awaited = std::async(std::launch::async, [&] { return host.runtime.submit(gives(5)); }).get();
        auto cancelled = std::async(std::launch::async, [&] { return host.runtime.submit(sleeper(1h)); }).get();
        cancelled.cancel();
        CHECK(cancelled.await() == refused(Refusal::Cancelled));
        return awaited.await();
    });
    CHECK(answer == 5);
}

TEST_CASE("jobs that are always ready do not keep other threads out") {
    Background host;
    auto spinner = host.runtime.submit(task(spin_for_ever));
    CHECK(wait_for_answer(host.runtime.submit(gives(1))) == 1);
    CHECK(!wait_until_done(spinner, 1ms));
    spinner.cancel();
    CHECK(wait_until_done(spinner, patience));
}

TEST_CASE("each callback runs once, and on the runtime's thread unless the job was done") {
    std::atomic<int> sum = 0;
    std::promise<std::thread::id> where;
    Background host;
    on_four_threads([&](int /*thread*/) {
        for (int value = 1; value <= 100; ++value) {
            when_settled(host.runtime.submit(gives(value)), [&](Result<int> answer) { sum += answer.value(); });
        }
    });
    CHECK(soon([&] { return sum == 4 * 5050; }));

    when_settled(host.runtime.submit(sleeper(1h)), [&](Handle<void> /*handle*/) {
        where.set_value(std::this_thread::get_id());
    }).cancel();
    CHECK(where.get_future().get() == host.loop.get_id());
    CHECK(sum == 4 * 5050);
}

TEST_CASE("no thread is left waiting when the runtime stops and is destroyed under it") {
    for (int round = 0; round < 20; ++round) {
        auto host = std::make_unique<Background>();
        std::atomic<int> answered = 0;
        const std::jthread users{[&, work = host->runtime.work()] {
            on_four_threads([&](int /*thread*/) {
                while (wait_for_answer(work.submit(gives(1))) != refused(Refusal::Unavailable)) {
                    ++answered;
                }
            });
        }};
        CHECK(soon([&] { return answered > round; }));
        host.reset();
    }
}

TEST_CASE("a submit from another thread before the boot is answered at once") {
    Runtime runtime;
    auto early = std::async(std::launch::async, [&] { return runtime.submit(gives(1)); }).get();
    CHECK(early.take() == refused(Refusal::Unavailable));
}

TEST_CASE("a second thread cannot drive, but it can post, and it can take over afterwards") {
    Background host;
    CHECK_THROWS_AS(host.runtime.advance(1ms), Misuse);
    CHECK_THROWS_AS(host.runtime.stop(), Misuse);
    CHECK_THROWS_AS((void)host.runtime.snapshot(), Misuse);

    auto job = host.runtime.submit(sleeper(1h));
    std::promise<Snapshot> seen;
    host.runtime.post([&] { seen.set_value(host.runtime.snapshot()); });
    CHECK(seen.get_future().get().jobs.size() == 1);

    host.runtime.request_stop();
    host.loop.join();
    REQUIRE(host.runtime.boot(application()).has_value());
    CHECK(host.runtime.settle(host.runtime.submit(gives(3))) == 3);
}

TEST_CASE("a parked job goes on under whichever thread drives next") {
    Production host;
    auto job = host.runtime.submit(task(sleeps(1h), sleeps(1ms)));
    host.runtime.advance({});
    std::jthread{[&] { host.runtime.stop(); }}.join();
    CHECK(job.take() == refused(Refusal::Cancelled));
}

TEST_CASE("a submit from another thread makes the descriptor readable") {
    Production host;
    const int descriptor = host.runtime.descriptor();
    host.runtime.poll();
    CHECK(!readable(descriptor));
    auto job = std::async(std::launch::async, [&] { return host.runtime.submit(gives(4)); }).get();
    CHECK(readable(descriptor));
    host.runtime.poll();
    CHECK(job.take() == 4);
}

TEST_CASE("one signal stops every runtime that asked for it") {
    const auto stops = application().declare(stop_on_signals({.on = {ProcessSignal::User2}}));
    Background first{stops};
    Background second{stops};
    auto one = first.runtime.submit(sleeper(1h));
    auto other = second.runtime.submit(sleeper(1h));
    REQUIRE(std::raise(SIGUSR2) == 0);
    CHECK(!wait_for_answer(one).has_value());
    CHECK(!wait_for_answer(other).has_value());
}

}  // namespace sluice::testing::handle_tests
