// Contract T7 and T8, case by case. tests/core/properties/devices_test.cpp tries them on generated trees.
#include <sluice/blocking.hpp>
#include <sluice/host_model.hpp>

#include "aviary.hpp"

namespace sluice::testing::doubt {

template <bool Idempotent>
struct Asker {
    using lanes = Lanes;
    static constexpr auto policy = Policy{.timeout = 1h, .retries = 2};
    static constexpr bool idempotent = Idempotent;

    Port* port;
    bool through_child = false;

    DeviceResult<std::string> attempt(Scope& scope) {
        const auto talk = [this](Scope& inner) { return ask(inner, *port, "long"); };
        return through_child ? scope.submit(task(talk)).await() : talk(scope);
    }
};

TEST_CASE("T7: an attempt in doubt, itself or through a descendant, is retried only if the job is idempotent") {
    for (const bool through_child : {false, true}) {
        Wire wire;
        auto careful = wire.sim.submit(Asker<false>{&wire.port, through_child});
        CHECK(fate(wire.sim.settle(careful)) == silence);
        CHECK(careful.in_doubt());
        CHECK(wire.events.count(EventKind::Sent) == 1);
        CHECK(fate(wire.sim.settle(wire.sim.submit(Asker<true>{&wire.port, through_child}))) == silence);
        CHECK(wire.events.count(EventKind::Sent) == 4);
    }
}

TEST_CASE("T7: neither an echo nor another job's write takes the doubt away") {
    Wire wire;
    auto mover = wire.sim.submit(task([&](Scope& scope) {
        CHECK(ask(scope, wire.port, "echo\nlong move") == "echo");
        return wire.port.read(scope, Framing::delimited(), 1s);
    }));
    wire.sim.advance(5ms);
    wire.send("long other\n");
    CHECK(fate(wire.sim.settle(mover)) == silence);
    CHECK(mover.in_doubt());
}

TEST_CASE("T7: a request that was never sent leaves no doubt") {
    Wire wire;
    wire.port.disconnect();
    auto asker = wire.sim.submit(Asker<false>{&wire.port});
    CHECK(fate(wire.sim.settle(asker)) == "device lost, not sent");
    CHECK_FALSE(asker.in_doubt());
    CHECK(wire.events.of(EventKind::AttemptStarted).back().value == 3);
}

// How a job that may be tried three times ends, in the form "attempts: fate, doubt".
template <class Body>
std::string story_of(Rig& rig, Body body, Policy policy = {.timeout = 1s, .retries = 2}) {
    std::uint64_t attempts = 0;
    auto handle = rig.sim.submit(job(task([&](Scope& scope) {
                                     attempts = scope.attempt_number();
                                     return body(scope);
                                 })).under(policy));
    const std::string answer = fate(rig.sim.settle(handle));
    return std::to_string(attempts) + ": " + answer + (handle.in_doubt() ? ", in doubt" : "");
}

DeviceResult<> hang(Scope& scope) {
    SLUICE_TRY(scope.sleep(1h));
    return {};
}

const std::string once_in_doubt = "1: timed out, outcome unknown, in doubt";

TEST_CASE_FIXTURE(Wire, "T7: an attempt that returns Unknown is in doubt, whatever holds the error") {
    CHECK(story_of(*this, [](Scope&) -> DeviceResult<> { return garbled("0K"); }) ==
          "1: defect, outcome unknown, in doubt");

    struct Wrapped : DeviceError {
        using DeviceError::DeviceError;
    };
    struct Own {
        Own(Refusal /*refusal*/) {}
        explicit Own(Effect its_effect) : effect(its_effect) {}
        Effect effect = Effect::NotSent;
    };
    const auto is_in_doubt = [&]<class E>(E error) {
        auto handle = sim.submit(task([&](Scope&) -> Result<void, E> { return std::unexpected(error); }));
        CHECK_FALSE(sim.settle(handle).has_value());
        return handle.in_doubt();
    };
    using Inner = std::variant<int, DeviceError>;
    CHECK(is_in_doubt(std::variant<Refusal, DeviceError>{garbled("0K").error()}));
    CHECK(is_in_doubt(std::variant<Refusal, Inner>{Inner{garbled("0K").error()}}));
    CHECK(is_in_doubt(Wrapped{Trouble::Defect, Effect::Unknown, "0K"}));
    CHECK(is_in_doubt(Own{Effect::Unknown}));
    CHECK_FALSE(is_in_doubt(Own{Effect::Rejected}));
    CHECK_FALSE(is_in_doubt(std::variant<Refusal, Inner>{Inner{7}}));
}

TEST_CASE_FIXTURE(Wire, "T7: an attempt that ends between a write and its reply is in doubt, however it ends") {
    const auto writes = [&](Scope& scope) { return port.write(scope, "dose\n"); };
    const auto writes_and_hangs = [&](Scope& scope) -> DeviceResult<> {
        SLUICE_TRY(writes(scope));
        return hang(scope);
    };
    CHECK(story_of(*this, writes_and_hangs) == once_in_doubt);
    CHECK(story_of(*this, writes_and_hangs, {.timeout = 1h, .retries = 2, .total = 1s}) == once_in_doubt);
    CHECK(story_of(*this, [&](Scope& scope) { return scope.within(100ms, writes_and_hangs); }) == once_in_doubt);
    CHECK(story_of(*this, [&](Scope& scope) { return scope.uninterrupted(100ms, writes_and_hangs); }) == once_in_doubt);
    CHECK(story_of(*this, [&](Scope& scope) { return scope.submit(task(writes_and_hangs)).await(); }) == once_in_doubt);
    CHECK(story_of(*this, [&](Scope& scope) -> DeviceResult<> {
              SLUICE_TRY(scope.submit(task(writes)).await());
              return rejected("the door is open");
          }) == "1: rejected, refused by the device, in doubt");
    CHECK(story_of(*this, [&](Scope& scope) -> DeviceResult<> {
              SLUICE_TRY(ask(scope, port, "prime"));
              return writes_and_hangs(scope);
          }) == once_in_doubt);
    CHECK(story_of(*this, writes) == "1: done");
}

TEST_CASE_FIXTURE(Wire, "T7: a cleanup's exchange does not answer for the body, and one that fails may leave doubt") {
    auto timed_out = sim.submit(job(task(
                                        [&](Scope& scope) -> DeviceResult<> {
                                            SLUICE_TRY(port.write(scope, "dose\n"));
                                            return hang(scope);
                                        },
                                        [&](Scope& scope) -> DeviceResult<> {
                                            SLUICE_TRY(ask(scope, port, "stop"));
                                            return {};
                                        }))
                                    .under({.timeout = 1s, .retries = 2}));
    CHECK(fate(sim.settle(timed_out)) == silence);
    CHECK(bird.done == Texts{"dose"});

    auto untidy = sim.submit(task([&](Scope& scope) { return port.write(scope, "dose\n"); },
                                  [](Scope&) -> DeviceResult<> { return rejected("no"); }));
    CHECK(sim.settle(untidy) == refused(Refusal::CleanupFailed));
    CHECK(untidy.in_doubt());
}

TEST_CASE_FIXTURE(Wire, "T8: a failure after an answered request is retried, but does not say NotSent") {
    const auto asks_and_hangs = [&](Scope& scope) -> DeviceResult<> {
        SLUICE_TRY(ask(scope, port, "dose"));
        return hang(scope);
    };
    CHECK(story_of(*this, asks_and_hangs) == "3: " + silence);
    CHECK(story_of(*this, [&](Scope& scope) { return scope.within(100ms, asks_and_hangs); }) == "3: " + silence);
    CHECK(story_of(*this, hang) == "3: timed out, not sent");
    CHECK(story_of(*this, [](Scope& scope) { return scope.submit(task(hang)).await(); }) == "3: timed out, not sent");
}

struct OnlyIfUnsent {
    using lanes = Lanes;
    static constexpr auto policy = Policy{.timeout = 1s, .retries = 2};

    Port* port;

    DeviceResult<> attempt(Scope& scope) const {
        if (scope.attempt_number() == 2) {
            SLUICE_TRY(ask(scope, *port, "dose"));
        }
        return hang(scope);
    }
    static bool repeatable(const DeviceError& error) { return error.effect == Effect::NotSent; }
};

TEST_CASE_FIXTURE(Wire, "T8: repeatable is told whether the attempt had sent something") {
    CHECK(fate(sim.settle(sim.submit(OnlyIfUnsent{&port}))) == silence);
    CHECK(events.of(EventKind::AttemptStarted).back().value == 2);
}

TEST_CASE_FIXTURE(Wire, "T8: a refused await allows for a child that has sent, or still can") {
    const auto awaited = [&](auto child_body) {
        return fate(run([&](Scope& scope) {
            auto child = scope.submit(task(child_body));
            return scope.within(100ms, [&](Scope&) { return child.await(); });
        }));
    };
    CHECK(awaited([&](Scope& scope) { return ask(scope, port, "long", 1h); }) == silence);
    CHECK(run([&](Scope& scope) -> Result<void> {
              auto child = scope.submit(task(hang));
              CHECK(fate(scope.within(100ms, [&](Scope&) { return child.await(); })) == silence);
              return {};
          }).has_value());
}

TEST_CASE_FIXTURE(Wire, "T7: a child that only listens is not put in doubt by its parent's write") {
    CHECK(story_of(*this, [&](Scope& scope) -> DeviceResult<> {
              SLUICE_TRY(port.write(scope, "dose\n"));
              auto listener = scope.submit(task([&](Scope& own) { return port.read(own, Framing::delimited(), 1ms); }));
              CHECK(fate(listener.await()) == silence);
              CHECK_FALSE(listener.in_doubt());
              SLUICE_TRY(port.read(scope, Framing::delimited(), 100ms));
              return {};
          }) == "1: done");
}

TEST_CASE("T7: a query may fail and be retried, by its caller and by that one's parent") {
    Aviary<> aviary;
    const auto queries = [&](Scope& scope) { return aviary.bird.call(scope, Say<Urgency::Normal, true>{"long", 1s}); };
    const Policy patient{.timeout = 1min, .retries = 2};
    CHECK(story_of(aviary.rig, queries, patient) == "3: " + silence);
    CHECK(story_of(
              aviary.rig, [&](Scope& scope) { return scope.submit(task(queries)).await(); }, patient) ==
          "3: " + silence);
}

struct TwoSteps {};

struct TwoStepDriver : ParrotDriver {
    DeviceResult<> serve(Scope& scope, TwoSteps /*call*/) const {
        SLUICE_TRY(ask(scope, *port, "first"));
        port->disconnect();
        return port->write(scope, "second\n");
    }
};

TEST_CASE("T8: a call that is half done is in doubt, though its driver's error says NotSent") {
    Aviary<TwoStepDriver> aviary;
    auto caller = aviary.start(TwoSteps{});
    CHECK_FALSE(aviary.sim.settle(caller).has_value());
    CHECK(aviary.fates == Texts{"device lost, outcome unknown"});
    CHECK(caller.in_doubt());
}

TEST_CASE("T8: a blocking call that has begun counts as sent") {
    Rig rig;
    const Boundary sdk{"sdk", OnCancel::StopBeforeDispatch};
    CHECK(story_of(rig, [&](Scope& scope) -> DeviceResult<> {
              SLUICE_TRY(sdk.call(scope, "dose", [&] { block_for(rig.sim, 2s); }));
              return hang(scope);
          }) == "3: " + silence);
}

}  // namespace sluice::testing::doubt
