// The workloads that are timed against other runtimes: public interface, default strategy, digest and checkers on.
#include <array>
#include <charconv>
#include <chrono>
#include <vector>

#include <sluice/sim.hpp>

#include "lanes.hpp"

namespace sluice::benchmark::workloads {

using namespace std::chrono_literals;
using namespace application;

// The seed says how the default strategy picks, and that changes the cost of a step. So a figure is the mean
// over sixteen seeds, among which each way of picking has about its due share.
constexpr std::uint64_t seeds = 16;

double seconds_for_each_seed(auto workload) {
    return seconds_for([&] {
               for (std::uint64_t seed = 0; seed < seeds; ++seed) {
                   // All of W1 happens at one instant, which the default limit would call a livelock.
                   Simulation sim{{.seed = seed, .step_limit = 3'000'000}};
                   workload(sim);
               }
           }) /
           seeds;
}

// W1: a parent awaits trivial children in turn, each on a serial lane.

constexpr std::uint64_t trivial_jobs = 1'000'000;

struct Echo {
    static constexpr auto lane = Lanes::Serial;
    static constexpr Policy policy{.timeout = 30s};

    std::uint64_t number;

    Result<std::uint64_t> attempt(Scope& /*scope*/) const { return number; }
};

struct SumOfEchoes {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    static Result<std::uint64_t> attempt(Scope& scope) {
        std::uint64_t sum = 0;
        for (std::uint64_t number = 0; number < trivial_jobs; ++number) {
            sum += SLUICE_TRY(scope.submit(Echo{number}).await());
        }
        return sum;
    }
};

SLUICE_BENCHMARK("W1") {
    const double took = seconds_for_each_seed([](Simulation& sim) {
        require(boot_and_settle(sim, SumOfEchoes{}) == trivial_jobs * (trivial_jobs - 1) / 2, "the sum is right");
        finish_and_check(sim);
    });
    report("submit and await", took * 1e9 / trivial_jobs, "ns");
}

// W2: many jobs sleep many times, for lengths that a small generator gives.

constexpr std::uint32_t sleepers = 1000;
constexpr std::uint32_t sleeps = 1000;

struct SleepOften {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    std::uint32_t state;

    Result<void> attempt(Scope& scope) {
        for (std::uint32_t count = 0; count < sleeps; ++count) {
            state = (state * 1664525) + 1013904223;
            SLUICE_TRY(scope.sleep(std::chrono::milliseconds{1 + ((state >> 8U) % 1000)}));
        }
        return {};
    }
};

struct RunSleepers {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 2h};

    static Result<void> attempt(Scope& scope) {
        std::vector<Handle<void>> handles;
        handles.reserve(sleepers);
        for (std::uint32_t number = 0; number < sleepers; ++number) {
            handles.push_back(scope.submit(SleepOften{number}));
        }
        for (Handle<void>& handle : handles) {
            SLUICE_TRY(handle.await());
        }
        return {};
    }
};

SLUICE_BENCHMARK("W2") {
    const double took = seconds_for_each_seed([](Simulation& sim) {
        boot_and_settle(sim, RunSleepers{});
        require(finish_and_check(sim) == 524'961ms, "it ends at 524,961 ms");
    });
    report("sleep", took * 1e9 / (sleepers * sleeps), "ns");
}

// W3: rounds of observers that start, sleep, and are cancelled and drained.

constexpr int rounds = 10'000;
constexpr int observers = 10;

struct Observe {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 2h};

    static Result<void> attempt(Scope& scope) { return scope.sleep(1h); }
};

struct CancelObservers {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    static Result<int> attempt(Scope& scope) {
        int cancelled = 0;
        for (int round = 0; round < rounds; ++round) {
            std::array<Handle<void>, observers> handles;
            SLUICE_TRY(scope.within(1min, [&](Scope& inner) {
                for (Handle<void>& handle : handles) {
                    handle = inner.submit(Observe{});
                }
                return inner.sleep(1ms);
            }));
            for (Handle<void>& handle : handles) {
                cancelled += handle.take() == std::unexpected(Refusal::Cancelled) ? 1 : 0;
            }
        }
        return cancelled;
    }
};

SLUICE_BENCHMARK("W3") {
    const double took = seconds_for_each_seed([](Simulation& sim) {
        require(boot_and_settle(sim, CancelObservers{}) == rounds * observers, "every observer was cancelled");
        require(finish_and_check(sim) == 10'000ms, "it ends at 10,000 ms");
    });
    report("cancel and drain", took * 1e9 / (rounds * observers), "ns");
}

// W4: whole runs of a small workflow, with an observer, timeouts and retries.

constexpr std::uint64_t whole_runs = 10'000;

struct Tally {
    int timeouts = 0;
    int ticks = 0;
};

struct Tick {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 30s};

    Tally* tally;

    Result<void> attempt(Scope& scope) const {
        for (;;) {
            SLUICE_TRY(scope.sleep(100ms));
            ++tally->ticks;
        }
    }
};

struct Operate {
    static constexpr auto lane = Lanes::Serial;
    static constexpr Policy policy{.timeout = 200ms, .retries = 1, .backoff = {.base = 10ms, .cap = 10ms}};

    Tally* tally;
    bool hangs;

    Result<void> attempt(Scope& scope) {
        const Result<void> slept = scope.sleep(std::exchange(hangs, false) ? Duration{1h} : Duration{50ms});
        tally->timeouts += slept == std::unexpected(Refusal::TimedOut) ? 1 : 0;
        return slept;
    }
};

struct Workflow {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 30s};

    Tally tally{};

    Result<Tally> attempt(Scope& scope) {
        Handle<void> observer = scope.submit(Tick{&tally});
        for (int number = 1; number <= 20; ++number) {
            SLUICE_TRY(scope.submit(Operate{&tally, number % 5 == 0}).await());
        }
        observer.cancel();
        require(observer.await() == std::unexpected(Refusal::Cancelled), "the observer was cancelled");
        return tally;
    }
};

void run_workflow(Simulation& sim) {
    const Tally tally = boot_and_settle(sim, Workflow{});
    require(tally.timeouts == 4 && tally.ticks == 18, "there were 4 timeouts and 18 ticks");
    require(sim.now() - Instant{} == 1840ms, "it ends at 1,840 ms");
}

// `one_run` gives a run's report.
double seconds_for_whole_runs(Strategy strategy, auto one_run) {
    const Scenario scenario{"workflow", run_workflow};
    return seconds_for([&] {
        for (std::uint64_t seed = 0; seed < whole_runs; ++seed) {
            require(one_run(scenario, SimulationOptions{.seed = seed, .strategy = strategy}).verdict == Verdict::Passed,
                    "each run passed");
        }
    });
}

Report run_plainly(const Scenario& scenario, const SimulationOptions& options) { return run(scenario, options); }

SLUICE_BENCHMARK("W4") {
    report("whole runs", whole_runs / seconds_for_whole_runs(Strategy::Mixed, run_plainly), "runs/s");
}

SLUICE_BENCHMARK("W4/mixed") {
    const double random = seconds_for_whole_runs(Strategy::Random, run_plainly);
    report("speed of Mixed over Random", random / seconds_for_whole_runs(Strategy::Mixed, run_plainly), "times");
}

SLUICE_BENCHMARK("W4/recorded") {
    const double plain = seconds_for_whole_runs(Strategy::Mixed, run_plainly);
    const double recorded = seconds_for_whole_runs(
        Strategy::Mixed,
        [](const Scenario& scenario, const SimulationOptions& options) { return record(scenario, options).report; });
    report("time with a full trace over without", recorded / plain, "times");
}

// W5: exchanges with a device that takes a while to answer.

constexpr std::uint64_t exchanges = 200'000;

std::uint64_t number_in(std::string_view text) {
    std::uint64_t number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

struct Meter {
    static void receive(Device& device, std::string_view line) {
        device.after(
            2ms, [&device, value = number_in(line.substr(5)) * 100] { device.reply(std::to_string(value) + "\n"); });
    }
};

struct ReadOften {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    Port* port;

    DeviceResult<Duration> attempt(Scope& scope) const {
        const Framing line = Framing::delimited();
        SLUICE_TRY(port->connect(scope));
        const Instant start = scope.now();
        for (std::uint64_t number = 0; number < exchanges; ++number) {
            const std::string reply =
                SLUICE_TRY(port->exchange(scope, "READ " + std::to_string(number) + "\n", line, 1s));
            require(number_in(reply) == number * 100, "every value is right");
        }
        return scope.now() - start;
    }
};

SLUICE_BENCHMARK("W5") {
    const double took = seconds_for_each_seed([](Simulation& sim) {
        sim.device<Meter>("meter");
        require(boot_and_settle(sim, ReadOften{&sim.link("meter")}) == 4ms * exchanges, "an exchange takes 4 ms");
        finish_and_check(sim);
    });
    report("exchange", took * 1e9 / exchanges, "ns");
}

}  // namespace sluice::benchmark::workloads
