// Grace periods, limits, signals and snapshots.
#include <atomic>
#include <csignal>

#include <sluice/host_model.hpp>
#include <sluice/resident.hpp>
#include <sluice/wait.hpp>

#include "executors.hpp"

namespace sluice::testing::stopping_tests {

void send(Simulated& host, ProcessSignal signal) { send_signal(host.sim, signal); }

void send(Production& host, ProcessSignal signal) {
    constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    REQUIRE(std::raise(numbers.at(std::to_underlying(signal))) == 0);
    host.runtime.advance({});
}

auto waits_for(ProcessSignal signal) {
    return task([signal](Scope& scope) { return wait_for_signal(scope, signal); });
}

ON_BOTH_EXECUTORS("a grace period lets jobs finish, refuses new ones, and ends with the last of them") {
    Executor host;
    auto holder = host.runtime.submit(task<Lanes::Serial>([&](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.sleep(2ms));
        CHECK(host.runtime.submit(sleeper(1ms)).take() == refused(Refusal::Unavailable));
        return scope.submit(sleeper(1ms)).await();
    }));
    auto queued = host.runtime.submit(sleeper<Lanes::Serial>(1ms));
    CHECK(host.runtime.stop({.grace = 30min, .limit = 40min}).has_value());
    CHECK(holder.take().has_value());
    CHECK(queued.take().has_value());
    CHECK(host.runtime.now() < at(30min));
}

ON_BOTH_EXECUTORS("what is left after the grace is cancelled, and cleans up") {
    Executor host;
    auto job = host.runtime.submit(task(sleeps(1h), sleeps(1ms)));
    host.runtime.advance({});
    const Instant began = host.runtime.now();
    CHECK(host.runtime.stop({.grace = 5ms}).has_value());
    CHECK(job.take() == refused(Refusal::Cancelled));
    CHECK(host.events.of(EventKind::Marked).at(0).time >= began + 5ms);
    CHECK(host.events.count(EventKind::CleanupEnded) == 1);
}

ON_BOTH_EXECUTORS("a stop with a limit names what is stuck, and can be taken up again") {
    WaitList valve;
    Executor host;
    auto job = host.runtime.submit(task(sleeps(1h), [&](Scope& scope) -> Result<void> {
        SLUICE_TRY(valve.wait(scope, {.kind = WaitKind::Device, .object = "valve"}));
        return {};
    }));
    host.runtime.advance({});
    const auto stopped = host.runtime.stop({.limit = 3ms});
    REQUIRE(!stopped.has_value());
    CHECK(stopped.error().message ==
          "the stop has not ended after 3 ms\n  task#1 (marked) (in cleanup) waits for 'valve'");
    CHECK(stopped.error().snapshot.stopping);
    valve.wake_all();
    CHECK(host.runtime.stop({.limit = patience}).has_value());
    CHECK(job.take() == refused(Refusal::Cancelled));
}

ON_BOTH_EXECUTORS("SIGINT and SIGTERM stop the runtime, so cleanups run") {
    for (const ProcessSignal signal : {ProcessSignal::Interrupt, ProcessSignal::Terminate}) {
        Executor host{application().declare(stop_on_signals())};
        auto job = host.runtime.submit(task(sleeps(1h), sleeps(1ms)));
        host.runtime.advance({});
        send(host, signal);
        CHECK(host.runtime.settle(job) == refused(Refusal::Cancelled));
        CHECK(host.events.of(EventKind::CleanupEnded).at(0).code == 0);
        CHECK(host.events.of(EventKind::Note).at(0).text == to_string(signal));
        CHECK(host.events.count(EventKind::Stopped) == 1);
    }
}

ON_BOTH_EXECUTORS("a job can wind down on the first signal, and the second ends the grace") {
    Executor host{application().declare(stop_on_signals({.grace = 30min}))};
    auto polite = host.runtime.submit(waits_for(ProcessSignal::Interrupt));
    auto deaf = host.runtime.submit(sleeper(1h));
    host.runtime.advance({});
    send(host, ProcessSignal::Interrupt);
    CHECK(host.runtime.settle(polite).has_value());
    CHECK(!deaf.done());
    send(host, ProcessSignal::Interrupt);
    CHECK(host.runtime.settle(deaf) == refused(Refusal::Cancelled));
    CHECK(host.runtime.now() < at(30min));
}

ON_BOTH_EXECUTORS("a caught signal wakes all who wait, is kept once for a later wait, and stops nothing") {
    Executor host{application().declare(catch_signal(ProcessSignal::Hangup))};
    send(host, ProcessSignal::Hangup);
    send(host, ProcessSignal::Hangup);
    CHECK(host.runtime.settle(host.runtime.submit(waits_for(ProcessSignal::Hangup))).has_value());

    auto first = host.runtime.submit(waits_for(ProcessSignal::Hangup));
    auto second = host.runtime.submit(waits_for(ProcessSignal::Hangup));
    host.runtime.advance(1ms);
    CHECK(!first.done());
    send(host, ProcessSignal::Hangup);
    CHECK(host.runtime.settle(first).has_value());
    CHECK(host.runtime.settle(second).has_value());
    CHECK(host.run([](Scope& scope) -> Result<void> {
        CHECK_THROWS_AS(std::ignore = wait_for_signal(scope, ProcessSignal::User1), Misuse);
        return {};
    }));
}

TEST_CASE("a signal that a simulated application has not declared is a power loss") {
    Rig rig;
    auto job = rig.sim.submit(task(sleeps(1h), sleeps(1ms)));
    rig.sim.after(1s, [&] { send_signal(rig.sim, ProcessSignal::Terminate); });
    CHECK(rig.sim.settle(job) == refused(Refusal::Unavailable));
    CHECK(rig.events.count(EventKind::CleanupStarted) == 0);
}

std::atomic<Runtime*> asked_to_stop = nullptr;

TEST_CASE("signals are left alone unless they are declared, and afterwards; a handler can request a stop") {
    const auto earlier = std::signal(SIGUSR1, [](int) { asked_to_stop.load()->request_stop(); });
    Production own;
    asked_to_stop = &own.runtime;
    auto job = own.runtime.submit(sleeper(1h));
    {
        Production catcher{application().declare(catch_signal(ProcessSignal::User1))};
        send(own, ProcessSignal::User1);
        CHECK(!job.done());
    }
    send(own, ProcessSignal::User1);
    CHECK(own.runtime.run().has_value());
    CHECK(job.take() == refused(Refusal::Cancelled));
    (void)std::signal(SIGUSR1, earlier);
}

auto nested_work() {
    return task<Lanes::Serial>([](Scope& scope) -> Result<void> {
        auto beside = scope.submit(sleeper<Lanes::Pair>(30min));
        return scope.within(1h, [](Scope& inner) { return inner.submit(sleeper<Lanes::Pair>(20min)).await(); });
    });
}

ON_BOTH_EXECUTORS("a snapshot says who holds each lane, who waits, and for what") {
    Executor host;
    auto first = host.runtime.submit(nested_work());
    auto second = host.runtime.submit(sleeper<Lanes::Serial>(1s));
    host.runtime.advance({});
    const Snapshot seen = host.run([](Scope& scope) -> Result<Snapshot> { return snapshot(scope); }).value();

    CHECK(seen.lanes.at(1).holders == std::vector<JobNumber>{1});
    CHECK(seen.lanes.at(1).queued == std::vector<JobNumber>{2});
    CHECK(seen.lanes.at(3).holders == std::vector<JobNumber>{3, 4});
    REQUIRE(seen.jobs.size() == 5);
    CHECK(seen.jobs[0].held_up_by == std::vector<JobNumber>{4});
    CHECK((seen.jobs[2].parent == 1 && seen.jobs[2].wait == WaitKind::Sleep));
    CHECK(seen.jobs[3].state == JobSnapshot::State::Queued);
    CHECK(seen.jobs[4].state == JobSnapshot::State::Running);
    host.runtime.stop();
    CHECK(host.runtime.snapshot().jobs.empty());
}

struct Pump {
    struct Run {
        static constexpr auto timeout = 1h;
    };
    struct Resources {
        Resident<Pump> pump;
    };

    static DeviceResult<> serve(Scope& scope, Run /*call*/) { return scope.sleep(30min); }
    static DeviceResult<> resynchronise(Scope& /*scope*/) { return {}; }
};

TEST_CASE_TEMPLATE("a snapshot shows a resident's status, and whose exchange holds it", Kind, Simulation, Runtime) {
    Kind runtime;
    const auto pump = resident("pump", &Pump::Resources::pump, [] { return Pump{}; });
    REQUIRE(runtime.boot(Builder<Pump>{}.declare(lanes<Lanes>()).declare(pump)).has_value());
    for (int caller = 0; caller < 2; ++caller) {
        runtime.submit(task([](Scope& scope) { return scope.resources<Pump>().pump.call(scope, Pump::Run{}); }));
        runtime.advance({});
    }
    const std::string text = to_string(runtime.snapshot());
    INFO(text);
    CHECK(mentions(text, "resident pump#1 (" + std::string{to_string(Health::Ready)} + ")"));
    CHECK(mentions(text, "task#3 waits for 'pump', held by task#2"));
}

TEST_CASE("a snapshot prints as a tree") {
    Rig rig;
    rig.sim.submit(nested_work());
    rig.sim.submit(sleeper<Lanes::Serial>(1s));
    rig.sim.advance(10s);
    CHECK(to_string(rig.sim.snapshot()) == R"(at 10 s
  lane 'any': 0 running
  lane 'serial': 1 of 1 slots held by task#1, 1 queued
  lane 'other': 0 of 1 slots held
  lane 'pair': 2 of 2 slots held by task#3, task#4
  lane 'tight': 0 of 1 slots held
  lane 'open': 0 running
  task#1 waits for the answer of task#4
    task#3 sleeps for another 1790 s
    task#4 sleeps for another 1190 s
  task#2 waits for a slot of lane 'serial'
)");
}

}  // namespace sluice::testing::stopping_tests
