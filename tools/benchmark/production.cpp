// The production executor: what it costs when idle, for each job and for each timer, and whether it grows.
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "lanes.hpp"

namespace sluice::benchmark::production {

using namespace std::chrono_literals;
using application::Lanes;
using Clock = std::chrono::steady_clock;

struct Booted {
    Booted() { runtime.boot(Builder<>{}.declare(lanes<Lanes>())).value(); }

    Runtime runtime;
};

struct Echo {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1min};

    std::int64_t value;

    Result<std::int64_t> attempt(Scope& /*scope*/) const { return value; }
};

struct Sum {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    std::int64_t children;

    Result<std::int64_t> attempt(Scope& scope) const {
        std::int64_t sum = 0;
        for (std::int64_t child = 0; child < children; ++child) {
            sum += SLUICE_TRY(scope.submit(Echo{child}).await());
        }
        return sum;
    }
};

struct Doze {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 2h};

    static Result<void> attempt(Scope& scope) { return scope.sleep(1h); }
};

constexpr std::int64_t sum_below(std::int64_t count) { return count * (count - 1) / 2; }

long times_blocked() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

SLUICE_BENCHMARK("production/idle") {
    Booted host;
    for (int job = 0; job < 100; ++job) {
        host.runtime.submit(Doze{});
    }
    host.runtime.advance(300ms);  // the watchdog looks once more after the last step
    const long before = times_blocked();
    const double busy = seconds_for([&] { host.runtime.advance(2s); });
    // The `advance` itself blocks once.
    report("wake-ups of any thread in 2 s", static_cast<double>(std::max(times_blocked() - before - 1, 0L)), "times");
    report("processor time in 2 s", busy * 1e6, "us");
}

SLUICE_BENCHMARK("production/job") {
    constexpr std::int64_t jobs = 1'000'000;
    Booted host;
    std::int64_t sum = 0;
    const double children = seconds_for([&] { sum = host.runtime.settle(host.runtime.submit(Sum{jobs})).value(); });
    const double detached = seconds_for([&] {
        for (std::int64_t job = 0; job < jobs; ++job) {
            sum += host.runtime.settle(host.runtime.submit(Echo{job})).value();
        }
    });
    require(sum == 2 * sum_below(jobs), "every job answered");
    report("a child, submitted and awaited", children * 1e9 / jobs, "ns");
    report("a detached job, submitted and settled", detached * 1e9 / jobs, "ns");
}

SLUICE_BENCHMARK("production/memory") {
    constexpr std::int64_t batch = 999;
    Booted host;
    const auto run_a_million = [&] {
        for (int round = 0; round < 1000; ++round) {
            require(host.runtime.settle(host.runtime.submit(Sum{batch})) == sum_below(batch), "every job answered");
        }
        return resident_megabytes();
    };
    resident_megabytes();  // the first reading brings in pages of its own
    const double first = run_a_million();
    double last = first;
    for (int million = 1; million < 10; ++million) {
        last = run_a_million();
    }
    report("resident after a million jobs", first, "MB");
    report("growth from there to ten million", (last - first) * 1000, "kB");
}

constexpr int ticks_in_turn = 100;
constexpr auto tick_length = 1ms;

struct Tick {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1min};

    std::vector<Duration>* lateness;

    Result<void> attempt(Scope& scope) const {
        for (int tick = 0; tick < ticks_in_turn; ++tick) {
            const Instant due = scope.now() + tick_length;
            SLUICE_TRY(scope.sleep_until(due));
            lateness->push_back(scope.now() - due);
        }
        return {};
    }
};

void tick_bare(std::vector<Duration>& lateness) {
    const int poller = epoll_create1(0);
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    epoll_event event{.events = EPOLLIN, .data = {}};
    require(epoll_ctl(poller, EPOLL_CTL_ADD, timer, &event) == 0, "the bare loop has its descriptors");
    for (int tick = 0; tick < ticks_in_turn; ++tick) {
        const Clock::time_point due = Clock::now() + tick_length;
        const itimerspec setting{.it_interval = {},
                                 .it_value = {due.time_since_epoch() / 1s, (due.time_since_epoch() % 1s) / 1ns}};
        std::uint64_t count = 0;
        require(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr) == 0 &&
                    epoll_wait(poller, &event, 1, -1) == 1 && read(timer, &count, sizeof count) > 0,
                "the bare timer fired");
        lateness.emplace_back(Clock::now() - due);
    }
    close(timer);
    close(poller);
}

// The two take turns, so that both meet the same disturbances.
SLUICE_BENCHMARK("production/timers") {
    Booted host;
    std::vector<Duration> ours;
    std::vector<Duration> bare;
    for (int turn = 0; turn < 20; ++turn) {
        host.runtime.settle(host.runtime.submit(Tick{&ours})).value();
        tick_bare(bare);
    }
    std::ranges::sort(ours);
    std::ranges::sort(bare);
    require(ours.front() >= 0ns, "no timer was early");
    for (const auto& [name, percent] : {std::pair<std::string, std::size_t>{"median", 50}, {"99th percentile", 99}}) {
        const auto microseconds = [rank = ours.size() * percent / 100](const std::vector<Duration>& lateness) {
            return static_cast<double>(lateness[rank].count()) / 1000;
        };
        report(name + " lateness", microseconds(ours), "us");
        report(name + " of a bare timerfd loop", microseconds(bare), "us");
        report(name + " beyond the bare loop's", microseconds(ours) - microseconds(bare), "us");
    }
}

}  // namespace sluice::benchmark::production
