#include <sluice/mutex.hpp>

#include "aviary.hpp"

namespace sluice::testing::residents {

using Plain = Say<>;
using Query = Say<Urgency::Normal, true>;

TEST_CASE("calls are served one whole exchange at a time, under any schedule") {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Aviary<> aviary{{}, {.seed = seed, .strategy = Strategy::Random}};
        std::vector<Handle<std::string, DeviceError>> callers;
        for (const char* const word : {"a", "b", "c"}) {
            callers.push_back(
                aviary.sim.submit(task([&, word](Scope& scope) { return aviary.bird.call(scope, Plain{word}); })));
        }
        CHECK(aviary.sim.settle(callers[0]) == "a");
        CHECK(aviary.sim.settle(callers[1]) == "b");
        CHECK(aviary.sim.settle(callers[2]) == "c");
        CHECK(aviary.sim.now() == at(37ms));
    }
}

TEST_CASE("a call tells apart done, refused by the device, not sent and unknown") {
    Aviary<> aviary;
    CHECK(aviary.call(Plain{"yes"}) == "done");
    CHECK(aviary.call(Plain{"no"}) == "rejected, refused by the device");
    CHECK(aviary.log == Texts{"set up"});

    auto first = aviary.start(Plain{"long", 1s});
    auto queued = aviary.start(Plain{"never"});
    queued.cancel();
    CHECK(aviary.sim.settle(queued) == refused(Refusal::Cancelled));
    CHECK(aviary.fates.back() == "cancelled, not sent");
    CHECK_FALSE(queued.in_doubt());
    CHECK(fate(aviary.sim.settle(first)) == silence);
    CHECK(first.in_doubt());
    aviary.sim.advance(1min);
    CHECK(aviary.parrot.done == Texts{"yes", "no", "long", "long mark"});
}

TEST_CASE("a query with no known outcome leaves no doubt") {
    Aviary<> aviary;
    auto query = aviary.start(Query{"long", 1s});
    CHECK(fate(aviary.sim.settle(query)) == silence);
    CHECK_FALSE(query.in_doubt());
}

TEST_CASE("a call that is cancelled after its turn has come still sends nothing") {
    Aviary<> aviary;
    Canceller next;
    aviary.sim.submit(task([&](Scope& scope) {
        auto reply = aviary.bird.call(scope, Plain{"first"});
        next.cancel();
        return reply;
    }));
    next = aviary.start(Plain{"second"}).canceller();
    aviary.start(Plain{"third"});
    aviary.sim.advance(1s);
    CHECK(aviary.fates == Texts{"cancelled, not sent", "done"});
    CHECK(aviary.parrot.done == Texts{"first", "third"});
    CHECK(aviary.log == Texts{"set up"});
}

TEST_CASE("after an abandoned exchange the resident resynchronises, so the late reply reaches nobody") {
    Aviary<> aviary;
    auto first = aviary.start(Plain{"long"});
    aviary.sim.advance(1s);
    first.cancel();
    auto second = aviary.start(Plain{"long again"});
    CHECK(aviary.fates == Texts{"cancelled, outcome unknown"});
    CHECK(first.in_doubt());
    CHECK(aviary.status().health == Health::Resynchronising);
    CHECK(aviary.sim.settle(second) == "long again");
    CHECK(aviary.log == Texts{"set up", "resynchronise"});
}

struct Hasty {
    std::string text;
};

struct HastyDriver : ParrotDriver {
    using ParrotDriver::serve;
    DeviceResult<std::string> serve(Scope& scope, const Hasty& call) const { return serve(scope, Plain{call.text}); }
};

TEST_CASE("a call without a timeout of its own has the resident's, which leaves out the queueing") {
    Aviary<HastyDriver> aviary{{.call_timeout = 2s}};
    aviary.start(Plain{"long"});
    CHECK(aviary.call(Hasty{"quick"}) == "done");
    const Instant before = aviary.sim.now();
    const auto late = aviary.sim.settle(aviary.start(Hasty{"long"}));
    CHECK(fate(late) == silence);
    CHECK(late.error().message == "resident 'keeper' did not finish within 2 s");
    CHECK(aviary.sim.now() - before == 2s);
}

TEST_CASE("the mailbox is bounded, but a full one does not turn an urgent call away") {
    Aviary<> aviary{{.mailbox = 1}};
    aviary.start(Plain{"a"});
    aviary.start(Plain{"b"});
    CHECK(aviary.call(Plain{"c"}) == "exhausted, not sent");
    aviary.start(Say<Urgency::Overtakes>{"urgent"});
    aviary.sim.advance(1s);
    CHECK(aviary.parrot.done == Texts{"a", "urgent", "b"});
}

TEST_CASE("an interrupting call ends a long exchange, and goes before the resynchronisation") {
    Aviary<> aviary;
    auto slow = aviary.start(Plain{"long"});
    auto queued = aviary.start(Plain{"later"});
    aviary.sim.advance(1s);
    CHECK(aviary.sim.settle(aviary.start(Say<Urgency::Interrupts>{"stop"})) == "stop");
    CHECK(aviary.sim.now() == at(1013ms));
    CHECK(slow.in_doubt());
    CHECK(slow.take().error().message == "resident 'keeper' was interrupted by an urgent call");

    aviary.sim.advance(1s);
    CHECK(aviary.call(Say<Urgency::Interrupts>{"stop again"}) == "done");
    CHECK(aviary.sim.now() == at(2025ms));
    aviary.sim.advance(0s);
    CHECK(aviary.log == Texts{"set up", "resynchronise", "resynchronise"});
    CHECK_FALSE(queued.done());
}

TEST_CASE("one interrupting call does not interrupt another") {
    Aviary<> aviary;
    aviary.start(Say<Urgency::Interrupts>{"long"});
    aviary.start(Say<Urgency::Interrupts>{"second"});
    aviary.sim.advance(1min);
    CHECK(aviary.fates == Texts{"done", "done"});
}

TEST_CASE("a latch fails queued and later calls until a reset, but lets queries and urgent calls through") {
    Aviary<> aviary;
    aviary.start(Plain{"long"});
    aviary.start(Plain{"queued"});
    auto query = aviary.start(Query{"where"});
    CHECK(aviary.call(Say<Urgency::Latches>{"halt"}) == "done");
    CHECK(aviary.fates == Texts{"latched, not sent", "cancelled, outcome unknown", "done"});
    CHECK(aviary.sim.settle(query) == "where");
    CHECK(aviary.status().latched);
    CHECK(aviary.call(Plain{"refused"}) == "latched, not sent");
    CHECK(aviary.call(Say<Urgency::Overtakes>{"urgent"}) == "done");
    aviary.bird.reset();
    CHECK(aviary.call(Plain{"again"}) == "done");
}

TEST_CASE("an outage fails all queued callers together, and a reconnect sets the device up again") {
    Aviary<> aviary;
    aviary.start(Plain{"long"});
    aviary.start(Plain{"b"});
    aviary.start(Plain{"c"});
    aviary.sim.inject({.kind = FaultKind::Disconnect, .lasts = Lasting::window(250ms)});
    aviary.sim.advance(0s);
    CHECK(aviary.fates == Texts{"device lost, outcome unknown", "device lost, not sent", "device lost, not sent"});
    CHECK(aviary.status().health == Health::Restarting);
    CHECK(aviary.call(Plain{"during"}) == "device lost, not sent");
    aviary.sim.advance(200ms);
    CHECK(aviary.call(Plain{"after"}) == "done");
    CHECK(aviary.log == Texts(4, "set up"));
}

struct Listener : ParrotDriver {
    DeviceResult<> listen(Scope& scope) const {
        log->push_back(SLUICE_TRY(port->read(scope, Framing::delimited(), 1s)));
        return {};
    }
};

TEST_CASE("an idle resident listens, gives way to calls, and notices a lost device by itself") {
    Aviary<Listener> aviary;
    aviary.sim.advance(5s);
    device_named(aviary.sim, "bird").reply("alarm\n");
    aviary.sim.advance(1ms);
    CHECK(aviary.sim.settle(aviary.start(Plain{"hello"})) == "hello");
    CHECK(aviary.sim.now() == at(5014ms));
    aviary.sim.inject({.kind = FaultKind::Disconnect});
    aviary.sim.advance(1s);
    CHECK(aviary.log == Texts{"set up", "alarm", "set up"});
    CHECK(aviary.status().health == Health::Ready);
}

struct Pinger : ParrotDriver {
    DeviceResult<> listen(Scope& scope) const {
        SLUICE_TRY(ask(scope, *port, "ping"));
        return {};
    }
};

TEST_CASE("a keep-alive that a call cuts short is followed by a resynchronisation") {
    Aviary<Pinger> aviary;
    aviary.sim.advance(5ms);
    CHECK(aviary.sim.settle(aviary.start(Plain{"hello"})) == "hello");
    CHECK(aviary.log == Texts{"set up", "resynchronise"});
}

struct Insist {
    bool swallows;
};

// It ignores its refusals.
struct Stubborn : ParrotDriver {
    using ParrotDriver::serve;

    DeviceResult<> serve(Scope& scope, Insist call) const {
        for (;;) {
            try {
                static_cast<void>(ask(scope, *port, "long"));
            } catch (...) {
                if (!call.swallows) {
                    throw;
                }
            }
        }
    }

    DeviceResult<> listen(Scope& scope) const {
        while (!port->read(scope, Framing::delimited(), 1h)) {
        }
        return {};
    }
};

TEST_CASE("C6: a driver that is unwound or abandoned leaves doubt, and a resident that still serves") {
    for (const bool swallows : {false, true}) {
        Aviary<Stubborn> aviary;
        aviary.sim.expect_panic();
        auto caller = aviary.sim.submit(job(task([&](Scope& scope) {
                                            return aviary.bird.call(scope, Insist{swallows});
                                        })).under({.timeout = 500ms, .retries = 1}));
        CHECK(aviary.sim.settle(caller) == refused(swallows ? Refusal::Panicked : Refusal::TimedOut));
        CHECK(caller.in_doubt());
        CHECK(aviary.sent() == Texts{"long\n"});
        CHECK(aviary.sim.settle(aviary.start(Say<Urgency::Interrupts>{"stop"})) == "stop");
    }
}

TEST_CASE("R2: cleanups can call residents, which then shut down in reverse order") {
    using App = Aviary<ParrotDriver>;
    Texts log;
    Simulation sim;
    const auto driver_for = [&](const char* name) {
        sim.device<Parrot>(name);
        return [&, name] { return ParrotDriver{&sim.link(name), &log}; };
    };
    sim.boot(Builder<App>{}
                 .declare(lanes<Lanes>())
                 .declare(resident("first", &App::Resources::bird, driver_for("a")))
                 .declare(resident("second", &App::Resources::other, driver_for("b"))))
        .value();
    Resident<ParrotDriver> kept;
    sim.submit(task(sleeps(1min), [&](Scope& scope) -> Result<void> {
        kept = scope.resources<App>().other;
        log.push_back(kept.call(scope, Plain{"tidy"}).value());
        return {};
    }));
    sim.advance(1s);
    sim.stop();
    CHECK(log == Texts{"set up", "set up", "tidy", "shut down b", "shut down a"});
    CHECK(kept.status().get().health == Health::Stopped);

    sim.boot(application()).value();
    CHECK(fate(sim.settle(sim.submit(task([&](Scope& scope) { return kept.call(scope, Plain{"old"}); })))) ==
          "unavailable, not sent");
    CHECK(sim.finish().verdict == Verdict::Passed);
}

TEST_CASE("a shut-down that fails is a failed cleanup") {
    Aviary<> aviary;
    aviary.sim.inject({.kind = FaultKind::Disconnect, .lasts = Lasting::window(1h)});
    aviary.sim.advance(1s);
    aviary.rig.expected = Verdict::CleanupFailed;
    CHECK(aviary.sim.finish().message == "the resident 'keeper' could not shut its device down");
}

TEST_CASE("V7: a crash in mid-exchange shuts nothing down, the device goes on, and a reboot sets it up again") {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
        Aviary<> aviary{{}, {.seed = seed, .strategy = Strategy::Random}};
        auto caller = aviary.start(Plain{"long"});
        aviary.start(Plain{"queued"});
        aviary.sim.advance(1s);
        aviary.sim.crash();
        CHECK(caller.take() == refused(Refusal::Unavailable));
        aviary.sim.advance(1min);
        CHECK(aviary.parrot.done == Texts{"long"});
        aviary.sim.reboot().value();
        aviary.sim.advance(1s);
        CHECK(aviary.call(Plain{"again"}) == "done");
        CHECK(aviary.log == Texts{"set up", "set up"});
    }
}

struct WithLock {
    Mutex* mutex;
};

struct LockingDriver : ParrotDriver {
    using ParrotDriver::serve;
    static DeviceResult<> serve(Scope& scope, WithLock call) {
        SLUICE_TRY(scope.sleep(1s));
        const auto held = SLUICE_TRY(call.mutex->lock(scope));
        return {};
    }
};

TEST_CASE("V2: a deadlock through a resident names it and its holder") {
    Mutex mutex{"table"};
    Aviary<LockingDriver> aviary;
    aviary.start(WithLock{&mutex});
    CHECK(aviary.rig.run([&](Scope& scope) {
        const auto held = mutex.lock(scope);
        return aviary.bird.call(scope, Plain{"x"});
    }) == "x");
    aviary.rig.expected = Verdict::Deadlock;
    CHECK(aviary.sim.finish().message.contains("waits for 'keeper', held by task#2"));
}

TEST_CASE("a bad declaration refuses the boot and is named, and a resident that was not declared is unavailable") {
    using App = Aviary<ParrotDriver>;
    const auto declared = [](const char* name, ResidentOptions options = {}) {
        return resident(name, &App::Resources::bird, [] { return ParrotDriver{}; }, std::move(options));
    };
    const auto refusal_of = [](Builder<App> builder) { return Simulation{}.boot(std::move(builder)).error().message; };
    CHECK(refusal_of(Builder<App>{}.declare(declared("a")).declare(declared("a"))).contains("'a' is a duplicate"));
    CHECK(refusal_of(Builder<App>{}.declare(declared("a", {.mailbox = 0}))).contains("mailbox"));
    CHECK(refusal_of(Builder<App>{}.declare(declared(""))).contains("empty name"));
    CHECK(refusal_of(Builder<App>{}.declare(declared("a", {.call_timeout = 0s}))).contains("positive timeouts"));
    CHECK(refusal_of(Builder<App>{}.declare(declared("a", {.supervision = {.budget = -1}}))).contains("budget"));
    CHECK(refusal_of(Builder<App>{}.declare(declared("a", {.supervision = {.when_spent = Response::Restart}})))
              .contains("when_spent"));
    CHECK(fate(Rig{}.run([](Scope& scope) { return Resident<ParrotDriver>{}.call(scope, Plain{"x"}); })) ==
          "unavailable, not sent");
}

}  // namespace sluice::testing::residents
