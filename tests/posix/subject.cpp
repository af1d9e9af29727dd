// Scenarios for the tests of guests under the runner.
#include <mutex>
#include <thread>
#include <vector>

#include <sluice/posix.hpp>
#include <sluice/sim.hpp>

namespace {

// A library that sets itself up at its first use, and has a race only then.
void use_lazy_library(sluice::Simulation& sim) {
    static std::mutex mutex;
    static bool is_ready = false;
    static int set_ups = 0;
    const auto use = [] {
        if (std::unique_lock lock{mutex}; !is_ready) {
            lock.unlock();
            lock.lock();
            ++set_ups;
            is_ready = true;
        }
    };
    const int before = set_ups;
    sluice::guest(sim, "program").run([&] {
        const std::jthread other{use};
        use();
    });
    sluice::always(sim, set_ups - before <= 1, "it is set up once");
}

SLUICE_SCENARIO("lazy", sim) { use_lazy_library(sim); }

SLUICE_SCENARIO("lazy-with-faults", sim) {
    sim.inject({.kind = sluice::FaultKind::Stall, .when = {.chance = 0.1}});
    use_lazy_library(sim);
}

SLUICE_SCENARIO("overflow", sim) {
    sluice::guest(sim, "program").run([] {
        std::vector<char> frame(8);
        const std::jthread other{[bytes = frame.data(), size = frame.size()] { bytes[size] = 1; }};
    });
}

}  // namespace
