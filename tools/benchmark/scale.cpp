// Memory at large numbers of jobs, and how the time grows with ten times the work.
#include <chrono>
#include <string>
#include <vector>

#include <sluice/device.hpp>
#include <sluice/fault.hpp>
#include <sluice/link.hpp>
#include <sluice/search.hpp>

#include "lanes.hpp"

namespace sluice::benchmark::scale {

using namespace std::chrono_literals;
using namespace application;

constexpr Policy patient{.timeout = 1000h};

template <Lanes Where>
struct Sleeper {
    static constexpr auto lane = Where;
    static constexpr Policy policy = patient;

    Duration length;

    Result<void> attempt(Scope& scope) const { return scope.sleep(length); }
};

// Submits all of its children before it awaits the first. Child n sleeps for `first + n * more`.
template <Lanes Where>
struct Crowd {
    using lanes = Lanes;
    static constexpr Policy policy = patient;

    int children;
    Duration first;
    Duration more;

    Result<void> attempt(Scope& scope) const {
        std::vector<Handle<void>> handles;
        handles.reserve(children);
        for (int child = 0; child < children; ++child) {
            handles.push_back(scope.submit(Sleeper<Where>{first + (more * child)}));
        }
        for (Handle<void>& handle : handles) {
            SLUICE_TRY(handle.await());
        }
        return {};
    }
};

struct Chain {
    using lanes = Lanes;
    static constexpr Policy policy = patient;

    int links;
    bool* reached_the_end;

    Result<void> attempt(Scope& scope) const {
        if (links > 1) {
            return scope.submit(Chain{links - 1, reached_the_end}).await();
        }
        *reached_the_end = true;
        return scope.sleep(100h);
    }
};

// Each child waits for the one that was submitted before it, so the deadlock checker has one long line to look at.
struct Follower {
    using lanes = Lanes;
    static constexpr Policy policy = patient;

    Handle<void> leader;

    Result<void> attempt(Scope& scope) {
        SLUICE_TRY(leader.await());
        return scope.sleep(1ms);
    }
};

struct Procession {
    using lanes = Lanes;
    static constexpr Policy policy = patient;

    int followers;

    Result<void> attempt(Scope& scope) const {
        Handle<void> last = scope.submit(Sleeper<Lanes::Any>{1s});
        for (int follower = 0; follower < followers; ++follower) {
            last = scope.submit(Follower{std::move(last)});
            SLUICE_TRY(scope.sleep(1ns));
        }
        return last.await();
    }
};

struct Chatter {
    using lanes = Lanes;
    static constexpr Policy policy = patient;

    int notes;

    Result<void> attempt(Scope& scope) const {
        for (int note = 0; note < notes; ++note) {
            scope.note("chatter", "a line of text");
            SLUICE_TRY(scope.sleep(1ms));
        }
        return {};
    }
};

struct Echoer {
    static void receive(Device& device, std::string_view /*request*/) {
        device.after(8ms, [&device] { device.reply("OK\n"); });
    }
};

struct Converse {
    using lanes = Lanes;
    static constexpr Policy policy = patient;

    Port* port;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(port->connect(scope));
        for (int turn = 0; turn < 10; ++turn) {
            SLUICE_TRY(port->exchange(scope, "ping\n", Framing::delimited(), 1s));
        }
        return {};
    }
};

void run_once(Strategy strategy, std::uint64_t seed, auto drive, int size) {
    Simulation sim{{.seed = seed, .strategy = strategy, .step_limit = 100'000'000}};
    drive(sim, size);
    finish_and_check(sim);
}

// Several seeds meet every member of Mixed.
double seconds_a_run(Strategy strategy, auto drive, int size, int repeats) {
    constexpr int seeds = 8;
    run_once(strategy, 0, drive, size);  // so that the stacks are there
    const double took = seconds_for([&] {
        for (int count = 0; count < seeds * repeats; ++count) {
            run_once(strategy, count % seeds, drive, size);
        }
    });
    return took / (seeds * repeats);
}

void report_growth(int least, int most, auto drive) {
    for (const Strategy strategy : {Strategy::Random, Strategy::Mixed}) {
        double smaller = seconds_a_run(strategy, drive, least, most / least);
        for (int size = least * 10; size <= most; size *= 10) {
            const double larger = seconds_a_run(strategy, drive, size, most / size);
            report(
                std::to_string(size) + " over " + std::to_string(size / 10) + ", " + std::string{to_string(strategy)},
                larger / std::exchange(smaller, larger), "times");
        }
    }
}

void park(Simulation& sim, int jobs) { boot_and_settle(sim, Crowd<Lanes::Any>{jobs, 1h, 1ms}); }

void queue(Simulation& sim, int jobs) { boot_and_settle(sim, Crowd<Lanes::Serial>{jobs, 1ms, 0ms}); }

void cancel_chain(Simulation& sim, int depth) {
    bool& reached_the_end = sim.make<bool>(false);
    sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    Handle<void> top = sim.submit(Chain{depth, &reached_the_end});
    sim.advance(1s);
    top.cancel();
    require(reached_the_end && sim.settle(top) == std::unexpected(Refusal::Cancelled), "the whole chain was cancelled");
}

void follow(Simulation& sim, int jobs) { boot_and_settle(sim, Procession{jobs}); }

void converse(Simulation& sim, int devices) {
    sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    std::vector<HandleOf<Converse>> talks;
    for (int number = 0; number < devices; ++number) {
        const std::string name = "device-" + std::to_string(number);
        sim.device<Echoer>(name);
        sim.inject({.kind = FaultKind::LateReply, .at = name, .when = {.chance = 0.1}, .length = {{1ms, 100ms}}});
        sim.inject({.kind = FaultKind::HoldOutage, .at = name, .when = {.time = 20ms}, .length = 30ms});
        talks.push_back(sim.submit(Converse{&sim.link(name)}));
    }
    for (auto& talk : talks) {
        require(sim.settle(talk).has_value(), "every device answered");
    }
}

void record_chatter(Simulation& sim, int notes) {
    EventLog& log = sim.make<EventLog>();
    sim.observe(log);
    boot_and_settle(sim, Chatter{notes});
    require(log.size() > 3 * static_cast<std::size_t>(notes), "every event was kept");
}

struct Act {
    using lanes = Lanes;
    static constexpr Policy policy = patient;

    std::function<DeviceResult<>(Scope&)> body;

    DeviceResult<> attempt(Scope& scope) const { return body(scope); }
};

void demand_progress(Simulation& sim, int rounds) {
    int& done = sim.make<int>(0);
    sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    for (int round = 0; round < rounds; ++round) {
        sim.eventually(1s, "the round ends", [&done, round] { return done > round; });
        sim.settle(sim.submit(Act{[&done](Scope&) { return ++done, DeviceResult<>{}; }})).value();
    }
}

void inject_in_rounds(Simulation& sim, int rounds, bool heals) {
    sim.device<Echoer>("device");
    sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    for (int round = 0; round < rounds; ++round) {
        sim.inject(
            {.kind = FaultKind::LateReply, .when = heals ? Trigger{.chance = 0.1} : Trigger{.nth = 1}, .length = 5ms});
        sim.settle(sim.submit(Converse{&sim.link("device")})).value();
        require(heals || std::cmp_equal(sim.times_fired(FaultKind::LateReply), round + 1), "each fault fired");
        if (heals) {
            sim.heal();
        }
    }
}

void inject_and_heal(Simulation& sim, int rounds) { inject_in_rounds(sim, rounds, true); }
void inject_once_each(Simulation& sim, int rounds) { inject_in_rounds(sim, rounds, false); }

void await_with_a_budget(Simulation& sim, int jobs) {
    static constexpr Budget memory{"memory"};
    sim.boot(Builder<>{}.declare(lanes<Lanes>()).declare(memory.of(jobs / 2))).value();
    std::vector<HandleOf<Act>> holders;
    holders.reserve(jobs);
    for (int job = 0; job < jobs; ++job) {
        holders.push_back(sim.submit(Act{[job](Scope& scope) -> DeviceResult<> {
            const auto held = SLUICE_TRY(memory.acquire(scope, 1));
            SLUICE_TRY(scope.submit(Sleeper<Lanes::Any>{1ms * (job + 1)}).await());
            return {};
        }}));
    }
    std::ranges::for_each(holders, [&](auto& holder) { sim.settle(holder).value(); });
}

void watch_each_device(Simulation& sim, int devices) {
    std::vector<HandleOf<Converse>> talks;
    sim.boot(Builder<>{}.declare(lanes<Lanes>())).value();
    for (int number = 0; number < devices; ++number) {
        const std::string name = "device-" + std::to_string(number);
        sim.device<Echoer>(name);
        sim.always(name, [] { return true; }, name);
        talks.push_back(sim.submit(Converse{&sim.link(name)}));
    }
    sim.advance(1min);
    require(std::ranges::all_of(talks, [](auto& talk) { return talk.take().has_value(); }), "every device answered");
}

void tally_many_names(Simulation& /*sim*/, int names) {
    const auto name_each = [names](Simulation& sim) {
        for (int number = names; number > 0; --number) {
            sometimes(sim, true, "name " + std::to_string(number));
        }
    };
    require(std::ssize(explore(name_each, 1).tallies) == names, "each name has a tally");
}

void shrink_many_draws(Simulation& /*sim*/, int draws) {
    const Scenario scenario{"draws", [draws](Simulation& sim) {
                                for (int draw = 0; draw < draws; ++draw) {
                                    sim.random(100);
                                }
                                always(sim, false, "it fails at the end");
                            }};
    require(shrink(scenario, record(scenario, {})).value().finished, "it was shrunk to the end");
}

SLUICE_BENCHMARK("scale/eventually") { report_growth(2000, 20'000, demand_progress); }
SLUICE_BENCHMARK("scale/inject-and-heal") { report_growth(500, 5000, inject_and_heal); }
SLUICE_BENCHMARK("scale/inject-once-each") { report_growth(500, 5000, inject_once_each); }
SLUICE_BENCHMARK("scale/budget") { report_growth(2000, 20'000, await_with_a_budget); }
SLUICE_BENCHMARK("scale/watched-devices") { report_growth(100, 1000, watch_each_device); }
SLUICE_BENCHMARK("scale/tallies") { report_growth(2000, 20'000, tally_many_names); }
SLUICE_BENCHMARK("scale/shrink") { report_growth(2000, 20'000, shrink_many_draws); }
SLUICE_BENCHMARK("scale/jobs") { report_growth(100, 100'000, park); }
SLUICE_BENCHMARK("scale/queue") { report_growth(1000, 100'000, queue); }
SLUICE_BENCHMARK("scale/depth") { report_growth(100, 100'000, cancel_chain); }
SLUICE_BENCHMARK("scale/line-of-waits") { report_growth(100, 100'000, follow); }
SLUICE_BENCHMARK("scale/devices") { report_growth(10, 1000, converse); }
SLUICE_BENCHMARK("scale/events") { report_growth(1000, 100'000, record_chatter); }

SLUICE_BENCHMARK("memory/parked") {
    run_once(Strategy::Random, 0, park, 100'000);
    report("100,000 parked jobs", peak_megabytes(), "MB");
}

SLUICE_BENCHMARK("memory/queued") {
    run_once(Strategy::Random, 0, queue, 1'000'000);
    report("1,000,000 queued jobs", peak_megabytes(), "MB");
}

}  // namespace sluice::benchmark::scale
