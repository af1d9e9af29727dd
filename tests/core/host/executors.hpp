// The two executors behind one face, and what tests on the real clock need.
#pragma once

#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <tuple>

#include <sluice/runtime.hpp>

#include "support/rig.hpp"

namespace sluice::testing {

// No test waits this long unless it is failing, however loaded the machine is.
inline constexpr Duration patience = 60s;

// A loaded machine makes any step an overrun.
inline RuntimeOptions quiet_options() { return {.hold_limit = Duration::max()}; }

// Declare it after whatever its jobs refer to.
struct Production {
    explicit Production(Builder<> builder = application(), RuntimeOptions options = quiet_options())
        : runtime(std::move(options)) {
        runtime.observe(events);
        REQUIRE(runtime.boot(std::move(builder)).has_value());
    }

    auto run(auto... functions) { return runtime.settle(runtime.submit(task(std::move(functions)...))); }

    Events events;
    Runtime runtime;
};

struct Simulated : Rig {
    explicit Simulated(Builder<> builder = application()) : Rig(std::move(builder)) {}

    Simulation& runtime = sim;
};

// Runs jobs until the condition holds, and says whether it came to.
[[nodiscard]] bool run_until(RuntimeBase& runtime, auto condition) {
    const Instant deadline = runtime.now() + patience;
    while (!condition() && runtime.now() < deadline) {
        runtime.advance(1ms);
    }
    return condition();
}

// The same for a thread that runs no jobs.
[[nodiscard]] bool soon(auto condition) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(200us);
    }
    return true;
}

inline bool readable(int descriptor, Duration limit = {}) {
    pollfd wanted{.fd = descriptor, .events = POLLIN, .revents = 0};
    return ::poll(&wanted, 1, static_cast<int>(limit / 1ms)) == 1;
}

inline bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline Result<void> spin_for_ever(Scope& scope) {
    for (;;) {
        SLUICE_TRY(scope.yield());
    }
}

}  // namespace sluice::testing

TYPE_TO_STRING(sluice::testing::Production);
TYPE_TO_STRING(sluice::testing::Simulated);

#define ON_BOTH_EXECUTORS(name) TEST_CASE_TEMPLATE(name, Executor, Simulated, Production)
