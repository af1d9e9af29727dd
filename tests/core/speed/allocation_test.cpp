#include <sluice/simulation.hpp>
#include <sluice/sluice.hpp>

#include <doctest/doctest.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <new>

#include "base/sanitizers.hpp"

// Under AddressSanitizer the pools keep nothing, on purpose, and the sanitizers have an operator new of their own.
#if !SLUICE_ASAN && !SLUICE_TSAN

namespace allocation_test {
std::size_t allocations = 0;
}

void* operator new(std::size_t size) {
    ++allocation_test::allocations;
    void* const block = std::malloc(size == 0 ? 1 : size);
    return block != nullptr ? block : throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

namespace allocation_test {

using namespace std::chrono_literals;
using namespace sluice;

enum class Lanes : std::uint8_t { Any, Serial };

constexpr auto lane_catalog(Lanes /*unused*/) {
    return LaneCatalog{default_lane(Lanes::Any, "any"), serial(Lanes::Serial, "serial")};
}

// Times out once, and is tried again after its cleanup.
struct Stumble {
    static constexpr auto lane = Lanes::Serial;
    static constexpr Policy policy{
        .timeout = 5ms, .retries = 1, .backoff = {.base = 1ms, .cap = 1ms, .jitter = true}, .total = 1h};
    static constexpr auto cleanup_timeout = 1s;

    static Result<int> attempt(Scope& scope) {
        SLUICE_TRY(scope.sleep(scope.attempt_number() == 1 ? 1s : 1ms));
        return 1;
    }

    static Result<void> cleanup(Scope& scope) { return scope.yield("cleanup"); }
};

struct Observe {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 2h};

    static Result<void> attempt(Scope& scope) { return scope.sleep(1h); }
};

// Queues, sleeps, times out, retries, cancels and drains.
Result<void> one_round(Scope& scope) {
    const std::array observers{scope.submit(Observe{}), scope.submit(Observe{}), scope.submit(Observe{})};
    std::array workers{scope.submit(Stumble{}), scope.submit(Stumble{}), scope.submit(Stumble{})};
    observers.front().cancel();
    for (Handle<int>& worker : workers) {
        SLUICE_TRY(worker.await());
    }
    always(scope, true, "a property");
    return {};
}

struct CountAllocations {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    bool allocates = false;

    Result<std::size_t> attempt(Scope& scope) const {
        std::size_t before = 0;
        for (int round = -50; round < 100; ++round) {
            before = round == 0 ? allocations : before;
            SLUICE_TRY(scope.within(1min, one_round));
            if (allocates) {
                ::operator delete(::operator new(1));
            }
        }
        return allocations - before;
    }
};

std::size_t allocations_in_steady_state(const SimulationOptions& options, CountAllocations job = {}) {
    Simulation sim{options};
    sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    const std::size_t count = sim.settle(sim.submit(job)).value();
    CHECK(sim.finish().verdict == Verdict::Passed);
    return count;
}

TEST_CASE("in the steady state, steps and small jobs allocate nothing") {
    CHECK(allocations_in_steady_state({.strategy = Strategy::Fifo}) == 0);
    CHECK(allocations_in_steady_state({.strategy = Strategy::Random}) == 0);
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        CAPTURE(seed);
        CHECK(allocations_in_steady_state({.seed = seed, .strategy = Strategy::Mixed}) == 0);
    }
}

TEST_CASE("an allocation in a job is counted") {
    CHECK(allocations_in_steady_state({.strategy = Strategy::Fifo}, {.allocates = true}) == 100);
}

}  // namespace allocation_test

#endif
