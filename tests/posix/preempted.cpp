// Races that show only in code that is built with sluice-preempt, each beside its fix.
#include <atomic>
#include <mutex>
#include <thread>

#include <sluice/posix.hpp>
#include <sluice/sim.hpp>

namespace {

void count_twice(sluice::Simulation& sim, const auto& add_one, const auto& count) {
    sluice::guest(sim, "program").run([&] {
        const std::jthread other{add_one};
        add_one();
    });
    sluice::always(sim, count == 2, "no increment is lost");
}

SLUICE_SCENARIO("plain/buggy", sim) {
    int count = 0;
    count_twice(sim, [&] { ++count; }, count);
}

SLUICE_SCENARIO("plain/fixed", sim) {
    int count = 0;
    std::mutex mutex;
    count_twice(
        sim,
        [&] {
            const std::scoped_lock lock{mutex};
            ++count;
        },
        count);
}

SLUICE_SCENARIO("atomic/buggy", sim) {
    std::atomic<int> count = 0;
    count_twice(sim, [&] { count = count + 1; }, count);
}

SLUICE_SCENARIO("atomic/fixed", sim) {
    std::atomic<int> count = 0;
    count_twice(sim, [&] { ++count; }, count);
}

SLUICE_SCENARIO("spin/fixed", sim) {
    sluice::guest(sim, "program").run([] {
        std::atomic<bool> is_ready = false;
        const std::jthread other{[&] {
            std::this_thread::sleep_for(std::chrono::microseconds{100});
            is_ready = true;
        }};
        while (!is_ready) {
        }
    });
}

}  // namespace
