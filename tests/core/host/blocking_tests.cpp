// Blocking calls. What holds under both executors is tested under both.
#include <vector>

#include <sluice/fault.hpp>

#include "stand.hpp"

namespace sluice::testing::blocking_tests {

template <class Executor>
struct Bench : Executor {
    explicit Bench(OnCancel on_cancel, BoundaryOptions options = {.hung_after = 1h})
        : sdk("stand", stand, on_cancel, options, &Stand::abort) {}
    ~Bench() { stand->released = true; }

    // A move that has begun.
    auto start_move() {
        auto handle = this->runtime.submit(moves(sdk, 7));
        REQUIRE(run_until(this->runtime, [this] { return stand->calls == 1; }));
        return handle;
    }

    auto queue_echo() {
        auto handle = this->runtime.submit(echoes(sdk, 8));
        this->runtime.advance({});
        return handle;
    }

    std::shared_ptr<Stand> stand = std::make_shared<Stand>(this->runtime);
    Sdk<Stand> sdk;
};

ON_BOTH_EXECUTORS("a call owns its arguments and gives its value, and the events show it") {
    Bench<Executor> bench{OnCancel::StopBeforeDispatch};
    const auto twice = [](Stand& stand, std::unique_ptr<int> value) {
        return std::make_unique<int>(stand.echo(*value) * 2);
    };
    const auto answer =
        bench.run([&](Scope& scope) { return bench.sdk.call(scope, "twice", twice, std::make_unique<int>(21)); });
    CHECK(*answer.value() == 42);
    const Seen called = bench.events.of(EventKind::Called).at(0);
    const Seen ended = bench.events.of(EventKind::CallEnded).at(0);
    CHECK(called.name + " " + called.text + " " + ended.text == "stand twice returned");
    CHECK((called.job == 1 && ended.value == called.value));
}

ON_BOTH_EXECUTORS("an exception out of a call is an error that names it, and leaves no doubt") {
    Executor host;
    const Boundary boundary{"camera", OnCancel::Drain};
    auto job = host.runtime.submit(task(
        [&](Scope& scope) { return boundary.call(scope, "expose", [] { throw std::runtime_error("no lens"); }); }));
    const auto answer = host.runtime.settle(job);
    CHECK(failed_as(answer, Trouble::Exception, Effect::Rejected));
    CHECK(answer.error().message == "call 'expose' on 'camera': no lens");
    CHECK(!job.in_doubt());
}

ON_BOTH_EXECUTORS("a boundary runs one call at a time, and timers go on meanwhile") {
    Bench<Executor> bench{OnCancel::StopBeforeDispatch};
    auto move = bench.start_move();
    auto echo = bench.queue_echo();
    CHECK(bench.run(sleeps(5ms)).has_value());
    CHECK(bench.stand->calls == 1);
    bench.stand->released = true;
    CHECK(bench.runtime.settle(echo) == 8);
    CHECK(move.take() == 7);
}

ON_BOTH_EXECUTORS("stop before dispatch takes back a queued call, and finishes one that has begun") {
    Bench<Executor> bench{OnCancel::StopBeforeDispatch};
    auto move = bench.start_move();
    auto echo = bench.queue_echo();
    move.cancel();
    echo.cancel();
    CHECK(bench.runtime.settle(echo).error() == Refusal::Cancelled);
    CHECK(!echo.in_doubt());
    CHECK(!move.done());
    bench.stand->released = true;
    CHECK(bench.runtime.settle(move) == 7);
    CHECK(!move.in_doubt());
    CHECK(bench.stand->calls == 1);
}

ON_BOTH_EXECUTORS("a call that began after its caller had queued is not refused either") {
    Bench<Executor> bench{OnCancel::StopBeforeDispatch};
    auto echo = bench.runtime.submit(echoes(bench.sdk, 1));
    auto move = bench.runtime.submit(moves(bench.sdk, 2));
    REQUIRE(run_until(bench.runtime, [&] { return bench.stand->calls == 2; }));
    move.cancel();
    bench.stand->released = true;
    CHECK(bench.runtime.settle(move) == 2);
}

ON_BOTH_EXECUTORS("a drain runs even the queued call, and a stop waits for it") {
    Bench<Executor> bench{OnCancel::Drain};
    auto move = bench.start_move();
    auto echo = bench.queue_echo();
    const auto early = bench.runtime.stop({.limit = 2ms});
    REQUIRE(!early.has_value());
    CHECK(mentions(early.error().message, "task#2 (marked) waits for 'stand'"));
    bench.stand->released = true;
    bench.runtime.stop();
    CHECK(move.take() == 7);
    CHECK(echo.take() == 8);
}

ON_BOTH_EXECUTORS("an interrupt ends the call before the caller goes on, in doubt") {
    Bench<Executor> bench{OnCancel::Interrupt};
    auto move = bench.start_move();
    move.cancel();
    CHECK(bench.runtime.settle(move).error() == Refusal::Cancelled);
    CHECK(move.in_doubt());
    CHECK(bench.stand->aborts >= 1);
    CHECK(bench.events.count(EventKind::CallEnded) == 1);
    if constexpr (std::same_as<Executor, Simulated>) {
        CHECK(bench.runtime.now() < at(1s));
    }
}

ON_BOTH_EXECUTORS("a caller that only stops waiting leaves the call running, and is not retried") {
    Bench<Executor> bench{OnCancel::StopWaiting};
    auto move = bench.runtime.submit(job(task([&](Scope& scope) {
                                         auto moved = scope.within(2ms, [&](Scope& inner) {
                                             return bench.sdk.call(inner, "move", &Stand::move, 7);
                                         });
                                         return moved;
                                     })).under({.timeout = 1h, .retries = 1000}));
    CHECK(bench.runtime.settle(move).error() == Refusal::TimedOut);
    CHECK(move.in_doubt());
    CHECK(bench.events.count(EventKind::Called) == 1);
    CHECK(bench.events.count(EventKind::CallEnded) == 0);

    auto echo = bench.queue_echo();
    CHECK(!echo.done());
    bench.stand->released = true;
    CHECK(bench.runtime.settle(echo) == 8);
}

ON_BOTH_EXECUTORS("a marked scope makes no call, whatever the boundary declares") {
    Bench<Executor> bench{OnCancel::Drain};
    DeviceResult<int> late = 0;
    auto job = bench.runtime.submit(task([&](Scope& scope) {
        const auto slept = scope.sleep(1h);
        late = bench.sdk.call(scope, "echo", &Stand::echo, 1);
        return slept;
    }));
    bench.runtime.advance({});
    bench.runtime.stop();
    CHECK(failed_as(late, Trouble::Cancelled, Effect::NotSent));
    CHECK(bench.stand->calls == 0);
}

ON_BOTH_EXECUTORS("a hung call quarantines its boundary until it returns") {
    Bench<Executor> bench{OnCancel::Drain, {.hung_after = 200ms}};
    auto move = bench.runtime.submit(moves(bench.sdk, 7));
    auto queued = bench.runtime.submit(echoes(bench.sdk, 8));
    CHECK(failed_as(bench.runtime.settle(move), Trouble::WorkerLost, Effect::Unknown));
    CHECK(move.in_doubt());
    CHECK(failed_as(bench.runtime.settle(queued), Trouble::WorkerLost, Effect::NotSent));
    CHECK(failed_as(bench.runtime.settle(bench.queue_echo()), Trouble::WorkerLost, Effect::NotSent));
    CHECK(bench.sdk.quarantined());
    CHECK(bench.events.count(EventKind::Called) == 1);

    bench.stand->released = true;
    CHECK(run_until(bench.runtime, [&] { return !bench.sdk.quarantined(); }));
    auto again = bench.queue_echo();
    CHECK(bench.events.count(EventKind::Called) == 2);
    CHECK(bench.events.count(EventKind::StatusChanged) >= 2);
}

ON_BOTH_EXECUTORS("a call that is left from the last boot keeps the next one's out until it returns") {
    Bench<Executor> bench{OnCancel::StopWaiting};
    auto move = bench.start_move();
    bench.runtime.stop();
    REQUIRE(bench.runtime.boot(application()).has_value());
    CHECK(failed_as(bench.runtime.settle(bench.queue_echo()), Trouble::WorkerLost, Effect::NotSent));
    bench.stand->released = true;
    CHECK(run_until(bench.runtime, [&] { return !bench.sdk.quarantined(); }));
    CHECK(bench.runtime.settle(bench.queue_echo()) == 8);
}

TEST_CASE("a simulated call takes exactly the time that its model says") {
    Bench<Simulated> bench{OnCancel::Drain};
    CHECK(bench.runtime.settle(bench.runtime.submit(moves(bench.sdk, 7))) == 7);
    CHECK(bench.runtime.now() == at(1s));
    CHECK(bench.events.of(EventKind::FaultPoint).at(0).name == "stand");
    CHECK_THROWS_AS(block_for(bench.sim, 1s), Misuse);
}

TEST_CASE("a simulated call is a fault point: it can fail, be slow, or never return") {
    Bench<Simulated> bench{OnCancel::Interrupt, {.hung_after = 1min}};
    const auto echo = [&] { return bench.runtime.settle(bench.runtime.submit(echoes(bench.sdk, 8))); };
    bench.sim.inject({.kind = FaultKind::CallError, .at = "stand", .when = {.match = "echo"}});
    CHECK(failed_as(echo(), Trouble::Exception, Effect::Rejected));
    CHECK(bench.stand->calls == 0);

    bench.sim.inject({.kind = FaultKind::SlowCall, .at = "stand", .length = 3s});
    CHECK(echo() == 8);
    CHECK(bench.sim.now() == at(3s));

    bench.sim.inject({.kind = FaultKind::HungCall, .at = "stand"});
    CHECK(failed_as(echo(), Trouble::WorkerLost, Effect::Unknown));
    CHECK(bench.sim.now() == at(63s));
    bench.sim.advance(24h);
    CHECK(bench.sdk.quarantined());
}

TEST_CASE("a power loss ends every call, and the boundary serves the next boot") {
    for (const OnCancel mode :
         {OnCancel::StopBeforeDispatch, OnCancel::Interrupt, OnCancel::Drain, OnCancel::StopWaiting}) {
        Bench<Simulated> bench{mode};
        auto move = bench.start_move();
        auto echo = bench.queue_echo();
        REQUIRE(bench.sim.reboot().has_value());
        CHECK(move.take().error() == Refusal::Unavailable);
        CHECK(echo.take().error() == Refusal::Unavailable);
        CHECK(bench.stand->aborts == 0);
        CHECK(bench.runtime.settle(bench.queue_echo()) == 8);
        CHECK(bench.stand->calls == 2);
    }
}

TEST_CASE("under any schedule, a cancelled call has either run or left no doubt") {
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        Rig rig{{.seed = seed, .strategy = Strategy::Random}};
        const auto stand = std::make_shared<Stand>(rig.sim);
        const Sdk<Stand> sdk{"stand", stand, OnCancel{static_cast<std::uint8_t>(seed % 4)}, {}, &Stand::abort};
        std::vector<Handle<int, DeviceError>> jobs;
        for (int index = 0; index < 3; ++index) {
            jobs.push_back(rig.sim.submit(moves(sdk, index)));
            rig.sim.after(rig.sim.random(4) * 1s, [canceller = jobs.back().canceller()] { canceller.cancel(); });
        }
        rig.sim.advance(10s);
        const auto accounted =
            std::ranges::count_if(jobs, [](auto& job) { return job.take().has_value() || job.in_doubt(); });
        CHECK(accounted == stand->calls.load());
    }
}

TEST_CASE("a boundary that cannot keep its promise is refused") {
    CHECK_THROWS_AS((Boundary{"camera", OnCancel::Interrupt}), Misuse);
    CHECK_THROWS_AS((Boundary{"camera", OnCancel::Drain, {.hung_after = 0s}}), Misuse);
}

}  // namespace sluice::testing::blocking_tests
