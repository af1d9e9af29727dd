// A flood of submits from another thread has a bound, and does not stand before a timer.
#include <vector>

#include "core/host/executors.hpp"

namespace sluice::testing::backlog_tests {

struct Flooded : Production {
    explicit Flooded(std::size_t backlog)
        : Production(application(), {.hold_limit = Duration::max(), .submit_backlog = backlog}) {}

    auto submit() {
        return runtime.submit(task([this, number = submitted++](Scope&) -> Result<void> {
            started.push_back(number);
            return {};
        }));
    }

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
    CHECK(host.flood(500) > 450);
    CHECK(host.run(sleeps(1ms)).has_value());
    CHECK(host.started.size() > 1000);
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
        host.submit();
        return {};
    }));
    CHECK(host.runtime.settle(ticks).has_value());
    CHECK(run_until(host.runtime, [&] { return host.started.size() == 5001; }));
    CHECK(std::ranges::is_sorted(host.started));
    CHECK(before_the_timer > 0);
    CHECK(before_the_timer < 200);
}

}  // namespace sluice::testing::backlog_tests
