#include <array>

#include "aviary.hpp"

namespace sluice::testing::supervision {

using Plain = Say<>;

constexpr std::array<std::pair<Trouble, Response Supervision::*>, 7> settings{{
    {Trouble::Exception, &Supervision::on_exception},
    {Trouble::TimedOut, &Supervision::on_deadline},
    {Trouble::Cancelled, &Supervision::on_cancel},
    {Trouble::Exhausted, &Supervision::on_exhaustion},
    {Trouble::DeviceLost, &Supervision::on_device_lost},
    {Trouble::WorkerLost, &Supervision::on_worker_lost},
    {Trouble::Defect, &Supervision::on_defect},
}};

TEST_CASE("each kind of trouble stays distinct, and has a response of its own") {
    for (const auto& [singled_out, setting] : settings) {
        for (const auto& [trouble, unused] : settings) {
            Supervision policy{.on_worker_lost = Response::Continue};
            policy.*setting = Response::Terminate;
            Aviary<> aviary{{.supervision = policy}};
            aviary.sim.expect_panic("a bug in the driver");
            CHECK(aviary.call(Fail{trouble}) == std::string{to_string(trouble)} + ", not sent");
            CHECK((aviary.status().health == Health::Stopped) == (trouble == singled_out));
        }
    }
}

TEST_CASE("an exception in a driver restarts it, and fails the run unless it is expected") {
    Aviary<> aviary;
    CHECK(aviary.sim.settle(aviary.start(Fail{Trouble::Exception})).error().message ==
          "resident 'keeper' threw: a bug in the driver");
    CHECK(aviary.call(Plain{"next"}) == "done");
    CHECK(aviary.log == Texts{"set up", "set up"});
    CHECK(aviary.status().restarts == 1);
    aviary.rig.expected = Verdict::Panicked;
}

std::vector<Instant> times_of(const Events& events, EventKind kind) {
    std::vector<Instant> times;
    for (const Seen& seen : events.of(kind)) {
        times.push_back(seen.time);
    }
    return times;
}

TEST_CASE("restarts back off, a spent budget quarantines, and a reset lifts that") {
    Aviary<> aviary{{.supervision = {.backoff = {.base = 1s, .cap = 3s}, .budget = 4}}};
    aviary.sim.link("bird").set_latency(0s);
    aviary.sim.inject({.kind = FaultKind::Disconnect, .lasts = Lasting::window(10min)});
    CHECK(aviary.call(Plain{"x"}) == "device lost, not sent");
    aviary.sim.advance(1h);
    CHECK(times_of(aviary.rig.events, EventKind::Disconnected) ==
          std::vector{at(1ms), at(1ms), at(1001ms), at(3001ms), at(6001ms)});
    CHECK(aviary.status().health == Health::Quarantined);
    CHECK(aviary.call(Say<Urgency::Interrupts>{"x"}) == "unavailable, not sent");
    aviary.bird.reset();
    CHECK(aviary.call(Plain{"x"}) == "done");
}

TEST_CASE("the default budget outlasts a long outage, and an urgent call cuts the backoff short") {
    Aviary<> aviary;
    aviary.sim.inject({.kind = FaultKind::Disconnect, .lasts = Lasting::window(10min)});
    CHECK(aviary.call(Plain{"x"}) == "device lost, not sent");
    aviary.sim.advance(10min);
    REQUIRE(aviary.status().health == Health::Restarting);
    CHECK(aviary.call(Say<Urgency::Interrupts>{"x"}) == "done");
    CHECK(aviary.sim.now() == at(10min + 14ms));
}

TEST_CASE("an interrupting call that waits when the device is lost gets a try on the new driver") {
    Aviary<> aviary;
    aviary.start(Say<Urgency::Interrupts>{"long"});
    auto waiting = aviary.start(Say<Urgency::Interrupts>{"stop"});
    aviary.sim.inject({.kind = FaultKind::Disconnect});
    CHECK(aviary.sim.settle(waiting) == "stop");
}

TEST_CASE("an interrupting call that is the first to find the device lost gets a try on the new driver") {
    Aviary<> aviary;
    aviary.sim.inject({.kind = FaultKind::Disconnect});
    aviary.sim.advance(1s);
    CHECK(aviary.call(Say<Urgency::Latches>{"stop"}) == "done");
}

TEST_CASE("urgent calls all through an outage do not use up the budget") {
    Aviary<> aviary;
    aviary.sim.inject({.kind = FaultKind::Disconnect, .lasts = Lasting::window(500ms)});
    while (aviary.sim.now() < at(500ms)) {
        CHECK(aviary.call(Say<Urgency::Interrupts>{"stop"}) == "device lost, not sent");
        aviary.sim.advance(5ms);
    }
    CHECK(aviary.call(Say<Urgency::Interrupts>{"stop"}) == "done");
}

TEST_CASE("a degraded resident serves only queries and urgent calls") {
    Aviary<> aviary{{.mailbox = 1, .supervision = {.on_exhaustion = Response::Degrade}}};
    for (const char* const word : {"a", "b", "c"}) {
        aviary.start(Plain{word});
    }
    aviary.sim.advance(1s);
    CHECK(aviary.fates == Texts{"exhausted, not sent", "unavailable, not sent", "done"});
    CHECK(aviary.status().degraded);
    CHECK(aviary.call(Say<Urgency::Normal, true>{"query"}) == "done");
    CHECK(aviary.call(Say<Urgency::Overtakes>{"urgent"}) == "done");
    aviary.bird.reset();
    CHECK(aviary.call(Plain{"d"}) == "done");
}

TEST_CASE("no reset brings back a resident that has terminated") {
    Aviary<> aviary{{.supervision = {.on_defect = Response::Terminate}}};
    aviary.call(Fail{Trouble::Defect});
    aviary.bird.reset();
    CHECK(aviary.sim.settle(aviary.start(Plain{"x"})).error().message == "resident 'keeper' is stopped: on purpose");
    CHECK(aviary.sim.booted());
}

TEST_CASE("an escalation goes to the supervisor") {
    Texts told;
    const auto supervisor = [&](const DeviceError& error) {
        told.push_back(error.message);
        return Response::Quarantine;
    };
    Aviary<> aviary{{.supervision = {.on_defect = Response::Escalate, .supervisor = supervisor}}};
    aviary.call(Fail{Trouble::Defect});
    CHECK(told == Texts{"on purpose"});
    CHECK(aviary.status().health == Health::Quarantined);
}

TEST_CASE("an escalation with no supervisor stops the runtime, and cleanups run") {
    bool tidied = false;
    Aviary<> aviary{{.supervision = {.on_defect = Response::Escalate}}};
    auto bystander = aviary.sim.submit(task(sleeps(1min), [&](Scope& scope) {
        tidied = true;
        return scope.sleep(1s);
    }));
    aviary.call(Fail{Trouble::Defect});
    aviary.sim.advance(2s);
    CHECK(bystander.take() == refused(Refusal::Cancelled));
    CHECK(tidied);
    CHECK_FALSE(aviary.sim.booted());
}

TEST_CASE("a resynchronisation that fails is followed by a new driver") {
    Aviary<> aviary;
    aviary.sim.inject({.kind = FaultKind::DropReply, .when = {.match = "long"}, .lasts = Lasting::until_reconnect()});
    CHECK(aviary.call(Plain{"long"}) == silence);
    CHECK(aviary.call(Plain{"queued"}) == "timed out, not sent");
    CHECK(aviary.call(Plain{"long"}) == "done");
    CHECK(aviary.log == Texts{"set up", "resynchronise", "set up"});
}

TEST_CASE("a job can watch the status") {
    Aviary<> aviary;
    auto watcher = aviary.sim.submit(task([&](Scope& scope) {
        return aviary.bird.status().until(scope,
                                          [](const ResidentStatus& status) { return status.health != Health::Ready; });
    }));
    aviary.call(Plain{"fine"});
    CHECK_FALSE(watcher.done());
    aviary.call(Fail{Trouble::WorkerLost});
    const ResidentStatus seen = aviary.sim.settle(watcher).value();
    CHECK(seen.health == Health::Quarantined);
    CHECK(seen.trouble.value().trouble == Trouble::WorkerLost);
    CHECK(texts_of(aviary.rig.events, EventKind::StatusChanged) == Texts{"ready", "quarantined: on purpose"});
}

}  // namespace sluice::testing::supervision
