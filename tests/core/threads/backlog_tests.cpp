// A flood of submits from another thread has a bound, and does not stand before a timer.
#include <vector>

#include "core/host/executors.hpp"

namespace sluice::testing::backlog_tests {

struct Flooded : Production {
    explicit Flooded(std::size_t backlog)
        : Production(application(), {.hold_limit = Duration::max(), .submit_backlog = backlog}) {}

    template <Lanes Lane = Lanes::Any>
    auto submit(int priority = 0) {
        return runtime.submit(job(task<Lane>([this, number = submitted++](Scope&) -> Result<void> {
                                  started.push_back(number);
                                  return {};
                              })).priority(priority));
    }

    // How many had started before that one.
    [[nodiscard]] auto turn_of(int number) const { return std::ranges::find(started, number) - started.begin(); }

    // Gives how many were refused.
    int flood(int jobs) {
        int exhausted = 0;
        std::jthread{[&] {
            for (int job = 0; job < jobs; ++job) {
                auto handle = submit();
                exhausted += handle.done() && handle.take() == refused(Refusal::Exhausted) ? 1 : 0;
                cancellers.push_back(handle.canceller());
            }
        }}.join();
        return exhausted;
    }

    int submitted = 0;
    std::vector<int> started;
    std::vector<Canceller> cancellers;
};

TEST_CASE("submits beyond the backlog answer Exhausted, a note says so once, and starting or cancelling makes room") {
    Flooded host{1000};
    CHECK(host.flood(1500) == 500);
    host.submit();  // from this thread it is never refused, and it hands the others to the kernel
    const int exhausted = host.flood(500);
    CHECK(exhausted > 450);
    CHECK(run_until(host.runtime, [&] { return std::ssize(host.started) == 1501 - exhausted; }));
    CHECK(host.events.count(EventKind::Note) == 1);

    CHECK(host.flood(1001) == 1);
    std::ranges::for_each(host.cancellers, &Canceller::cancel);
    CHECK(host.flood(1001) == 1);
    host.runtime.stop();
    CHECK_THROWS_AS(Runtime({.submit_backlog = 0}), Misuse);
}

TEST_CASE("a timer that is due waits for few of the jobs from other threads, and those start in the order given") {
    Flooded host{5000};
    std::size_t before_the_timer = 0;
    auto ticks = host.runtime.submit(task([&](Scope& scope) -> Result<void> {
        CHECK(host.flood(5000) == 0);
        std::this_thread::sleep_for(1ms);  // so the runtime looks for other threads' requests after this step
        SLUICE_TRY(scope.sleep(1ns));
        SLUICE_TRY(scope.yield());
        before_the_timer = host.started.size();
        return {};
    }));
    CHECK(host.runtime.settle(ticks).has_value());
    CHECK(run_until(host.runtime, [&] { return host.started.size() == 5000; }));
    CHECK(std::ranges::is_sorted(host.started));
    CHECK(before_the_timer > 0);
    CHECK(before_the_timer < 200);
}

TEST_CASE("the runtime's own submits do not wait behind a flood, nor for a slot that one of the flood holds") {
    Flooded host{6000};
    std::jthread{[&] {
        for (int job = 0; job < 5000; ++job) {
            host.submit();
        }
        host.submit<Lanes::Serial>();
    }}.join();
    host.submit();
    host.submit<Lanes::Serial>(1000);
    CHECK(run_until(host.runtime, [&] { return host.started.size() == 5003; }));
    CHECK(host.turn_of(5001) < 200);
    CHECK(host.turn_of(5002) < 200);
}

TEST_CASE("a job with a priority passes a full backlog, up to a bound of its own") {
    Flooded host{5000};
    std::jthread{[&] {
        for (int job = 0; job < 5000; ++job) {
            host.submit();
        }
        CHECK(host.submit().done());
        for (int job = 0; job < 1024; ++job) {
            host.submit(1);
        }
        CHECK(host.submit(1).done());
    }}.join();
    CHECK(run_until(host.runtime, [&] { return host.started.size() >= 6024; }));
    CHECK(host.turn_of(5001) < 200);
    std::erase_if(host.started, [](int number) { return number < 5000; });
    CHECK(host.started.size() == 1024);
    CHECK(std::ranges::is_sorted(host.started));
}

TEST_CASE("a thread does not wait behind another's flood, and its pump-off does not pass its own pump-on") {
    Flooded host{6000};
    CHECK(host.flood(5000) == 0);
    std::jthread{[&] {
        host.submit();
        host.submit<Lanes::Serial>();
        host.submit(1000);
        host.submit();
    }}.join();
    CHECK(run_until(host.runtime, [&] { return host.started.size() == 5004; }));
    CHECK(host.turn_of(5003) < 200);
    std::erase_if(host.started, [](int number) { return number < 5000; });
    CHECK(std::ranges::is_sorted(host.started));
}

}  // namespace sluice::testing::backlog_tests
