#include <algorithm>
#include <set>

#include <sluice/fault_point.hpp>
#include <sluice/scenario.hpp>

#include "support/wire.hpp"

namespace sluice::testing::triggers {

using enum FaultKind;

// One letter for each request, 100 ms apart: its own if it was answered, and "-" if not.
std::string answers(Wire& wire, std::string_view requests) {
    std::string heard;
    for (const char letter : requests) {
        const Instant start = wire.sim.now();
        const std::string reply = wire.say({letter}, 50ms);
        heard += reply.size() == 1 ? reply : "-";
        wire.sim.advance(start + 100ms - wire.sim.now());
    }
    return heard;
}

std::string answers_under(const Fault& fault, std::string_view requests) {
    Wire wire;
    wire.sim.inject(fault);
    return answers(wire, requests);
}

TEST_CASE("a fault is triggered by a time, or by the n-th matching command") {
    CHECK(answers_under({.kind = DropReply, .when = {.time = 150ms}}, "abcd") == "ab-d");
    CHECK(answers_under({.kind = DropReply, .when = {.match = "m", .nth = 3}}, "mamamam") == "mama-am");
    CHECK(answers_under({.kind = DropRequest, .when = {.time = 150ms, .nth = 2}}, "abcde") == "abc-e");
    CHECK(answers_under({.kind = Wedge, .when = {.match = "c"}}, "abcd") == "ab--");
    CHECK(answers_under({.kind = Wedge, .when = {.nth = 1, .delay = 150ms}}, "abcd") == "ab--");
}

TEST_CASE("the reply to the third command is that command's, even if an earlier one had none") {
    Wire wire;
    wire.sim.inject({.kind = DropRequest, .when = {.nth = 1}});
    wire.sim.inject({.kind = DropReply, .when = {.nth = 3}});
    CHECK(answers(wire, "abcd") == "-b-d");
}

TEST_CASE("a fault is triggered by a named event") {
    const std::array<std::function<void(Scope&)>, 3> ways{
        [](Scope& scope) { scope.note("homed"); }, [](Scope& scope) { sometimes(scope, true, "homed"); },
        [](Scope& scope) { CHECK_FALSE(fault_point(scope, "homed")); }};
    for (const auto& happen : ways) {
        Wire wire;
        wire.sim.inject({.kind = DropReply, .when = {.event = "homed"}});
        sometimes(wire.sim, false, "homed");
        CHECK(answers(wire, "ab") == "ab");
        CHECK(wire.run([&](Scope& scope) {
                      happen(scope);
                      return scope.yield();
                  })
                  .has_value());
        CHECK(answers(wire, "cd") == "-d");
    }
}

TEST_CASE("a chance fires about that often, and at most as often as it may") {
    const std::string many(400, 'a');
    const auto lost = std::ranges::count(answers_under({.kind = DropReply, .when = {.chance = 0.25}}, many), '-');
    CHECK(lost > 70);
    CHECK(lost < 130);
    CHECK(answers_under({.kind = DropReply, .when = {.chance = 1}, .at_most = 2}, "abcd") == "--cd");
    CHECK(answers_under({.kind = DropReply, .when = {.chance = 0}}, "abcd") == "abcd");
}

TEST_CASE("a fault lasts once, for a window, until a reconnect, or until a power cycle") {
    const auto story = [](FaultKind kind, Lasting lasts) {
        Wire wire;
        wire.sim.inject({.kind = kind, .at = "bird", .when = {.nth = 2}, .lasts = lasts});
        std::string heard = answers(wire, "abcde");
        CHECK(wire.connect().has_value());
        heard += answers(wire, "f");
        device_named(wire.sim, "bird").power_cycle();
        return heard + answers(wire, "g");
    };
    CHECK(story(DropReply, Lasting::once()) == "a-cdefg");
    for (const FaultKind kind : {DropReply, DropRequest, DropOutage, Wedge}) {
        CHECK(story(kind, Lasting::window(150ms)) == "a--defg");
        CHECK(story(kind, Lasting::until_reconnect()) == "a----fg");
        CHECK(story(kind, Lasting::until_power_cycle()) == "a-----g");
    }
    CHECK(story(Wedge, Lasting::once()) == "a-----g");
    CHECK(story(Trickle, Lasting::once()) == "a----fg");
}

TEST_CASE("heal ends every fault, and disarms those that have yet to fire") {
    for (const FaultKind kind : {DropReply, Trickle, Wedge, Reset, DropOutage, HoldOutage, Stall}) {
        CAPTURE(std::string{to_string(kind)});
        Wire wire;
        wire.sim.inject({.kind = kind, .when = {.time = 5ms}, .lasts = Lasting::window(1h)});
        wire.sim.inject({.kind = Disconnect, .when = {.time = 2s}, .optional = true});
        wire.send("x\n");
        wire.sim.advance(1s);
        wire.sim.heal();
        wire.sim.inject({.kind = DropRequest, .when = {.match = "b"}});
        wire.sim.advance(2s);
        wire.port.discard();
        CHECK(answers(wire, "abc") == "a-c");
        CHECK(wire.sim.now() == at(3301ms));
    }
}

TEST_CASE("a job is cancelled at its fifth wait") {
    Wire wire;
    int waits = 0;
    wire.sim.inject({.kind = Abort, .at = "task", .when = {.nth = 5}});
    CHECK(wire.run([&](Scope& scope) -> Result<void> {
        for (;;) {
            ++waits;
            SLUICE_TRY(scope.sleep(1s));
        }
    }) == refused(Refusal::Cancelled));
    CHECK(waits == 5);
    CHECK(wire.sim.now() == at(4001ms));
}

TEST_CASE("the power goes between a command and its reply") {
    Wire wire;
    wire.sim.inject({.kind = PowerLoss, .when = {.match = "dose"}});
    CHECK(wire.say("look") == "look");
    CHECK(wire.say("dose") == "unavailable, outcome unknown");
    wire.sim.advance(1s);
    CHECK(wire.bird.done == Texts{"look", "dose"});
}

TEST_CASE("a scripted fault that never fires fails the run, unless it is optional") {
    const auto report_of = [](const Fault& fault) {
        Simulation sim;
        sim.device<Parrot>("bird");
        sim.inject(fault);
        return sim.finish();
    };
    CHECK(report_of({.kind = DropReply, .when = {.nth = 3}}).verdict == Verdict::ScriptUnmet);
    CHECK(report_of({.kind = Disconnect, .when = {.time = 1s}}).verdict == Verdict::ScriptUnmet);
    CHECK(report_of({.kind = Abort, .at = "nobody"}).verdict == Verdict::ScriptUnmet);
    CHECK(report_of({.kind = DropReply, .when = {.nth = 3}, .optional = true}).verdict == Verdict::Passed);
    CHECK(report_of({.kind = DropReply, .at = "bird", .when = {.chance = 0.5}}).verdict == Verdict::Passed);
    CHECK(
        report_of({.kind = DropReply, .at = "brd", .when = {.chance = 0.5}}).message.ends_with("did you mean 'bird'?"));
}

TEST_CASE("a fault that contradicts itself is refused") {
    Simulation sim;
    for (const Fault& fault : std::vector<Fault>{{.when = {.chance = 1.5}},
                                                 {.when = {.nth = 1, .chance = 0.5}},
                                                 {.when = {.delay = 1s}},
                                                 {.length = 1s},
                                                 {.amount = 1},
                                                 {.text = "x"},
                                                 {.at_most = 1},
                                                 {.kind = LateReply, .length = Span{2s, 1s}},
                                                 {.kind = LateReply, .length = 0s},
                                                 {.kind = RefuseConnect, .lasts = Lasting::until_reconnect()},
                                                 {.kind = PowerLoss, .lasts = Lasting::window(1s)},
                                                 {.kind = Abort}}) {
        CHECK_THROWS_AS(sim.inject(fault), Misuse);
    }
    CHECK_THROWS_AS(sim.chaos({.chance = -1}), Misuse);
}

const Scenario chaotic{"chaotic", [](Simulation& sim) {
                           sim.device<Parrot>("bird");
                           sim.chaos({.except = {Wedge}, .chance = 0.3, .longest = 200ms});
                           sim.boot(application()).value();
                           sim.settle(sim.submit(task([&](Scope& scope) -> Result<void> {
                                  for (int round = 0; round < 10; ++round) {
                                      static_cast<void>(sim.link("bird").connect(scope));
                                      static_cast<void>(ask(scope, sim.link("bird"), "hello", 50ms));
                                  }
                                  return {};
                              })))
                               .value();
                       }};

TEST_CASE("under chaos each seed has its own kinds, and each run replays exactly") {
    std::set<std::set<std::string>> armed_sets;
    std::set<std::string> fired;
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        const Trace trace = record(chaotic, {.seed = seed, .strategy = Strategy::Random});
        CHECK(trace.report.verdict == Verdict::Passed);
        CHECK_FALSE(replay(chaotic, trace).value().diverged_at.has_value());
        std::set<std::string> armed;
        for (const Tally& tally : trace.report.tallies) {
            CHECK(tally.seen == 1);
            armed.insert(tally.name);
            if (tally.hit > 0) {
                fired.insert(tally.name);
            }
        }
        armed_sets.insert(armed);
    }
    CHECK(armed_sets.size() == 60);
    CHECK(fired.size() >= 20);
    CHECK_FALSE(fired.contains("wedge"));
}

TEST_CASE("a fault that is taken out of a trace does not fire") {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        Trace trace = record(chaotic, {.seed = seed, .strategy = Strategy::Fifo});
        CHECK(trace.report.faults <= trace.choices.size());
        trace.choices.clear();
        CHECK(replay(chaotic, trace).value().trace.report.faults == 0);
    }
}

}  // namespace sluice::testing::triggers
