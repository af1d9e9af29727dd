// What a burst of jobs leaves behind goes back to the system.
#include "base/stack_pool.hpp"
#include "executors.hpp"

namespace sluice::testing::memory_tests {

void burst(Production& host) {
    for (int job = 0; job < 1000; ++job) {
        host.runtime.submit(task([](Scope& scope) { return scope.yield(); }));
    }
    CHECK(host.run(sleeps(1ms)).has_value());
    CHECK(run_until(host.runtime, [] { return detail::spare_stacks() >= 1000; }));
}

TEST_CASE("the stacks of a burst are unmapped, also in a loop that polls only when it is told to") {
    detail::keep_spare_stacks(0);
    {
        Production host;
        burst(host);
        CHECK(run_until(host.runtime, [] { return detail::spare_stacks() == 64; }));
        burst(host);
        while (detail::spare_stacks() > 64 && readable(host.runtime.descriptor(), patience)) {
            host.runtime.poll();
        }
        CHECK(detail::spare_stacks() == 64);
        burst(host);
    }
    CHECK(detail::spare_stacks() == 64);
}

}  // namespace sluice::testing::memory_tests
