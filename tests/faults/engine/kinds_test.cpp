// Each kind of fault is tried twice on the same experiment: switched off, and switched on.
#include <bit>
#include <functional>

#include <sluice/fault_point.hpp>
#include <sluice/models/sensor.hpp>
#include <sluice/models/stage.hpp>

#include "support/wire.hpp"

namespace sluice::testing::kinds {

using enum FaultKind;

using Experiment = std::function<std::string(Wire&)>;

struct Case {
    Fault fault;
    Experiment experiment;
    std::string off;
    std::string on;
};

std::string joined(const Texts& texts) {
    std::string all;
    for (const std::string& text : texts) {
        all += "[" + text + "]";
    }
    return all;
}

std::string milliseconds(Instant time) { return std::to_string(time.time_since_epoch() / 1ms); }

// Sends "one" at 1 ms and "two" at 51 ms. Gives what the device did, and then what arrived when, up to 1 s.
std::string two_requests(Wire& wire) {
    wire.send("one\n");
    wire.sim.advance(50ms);
    static_cast<void>(wire.run([&](Scope& scope) { return wire.port.write(scope, "two\n"); }));
    wire.sim.advance(949ms);
    std::string story = joined(wire.bird.done) + std::string(static_cast<std::size_t>(wire.bird.power_cycles), '~');
    for (Seen seen : wire.events.of(EventKind::Arrived)) {
        std::ranges::replace(seen.text, '\n', '/');
        story += " " + seen.text + "@" + milliseconds(seen.time);
    }
    return story + (wire.port.connected() ? "" : " closed");
}

const std::string undisturbed = "[one][two] one/@13 two/@63";

Case on_the_wire(Fault fault, std::string on) { return {std::move(fault), two_requests, undisturbed, std::move(on)}; }

// A reply that is cut at a place which the seed picks.
std::string pieces(Wire& wire) {
    wire.send("a-reply-of-some-length\n");
    wire.sim.advance(1s);
    const std::vector<Seen> arrived = wire.events.of(EventKind::Arrived);
    const std::string all = arrived.front().text + (arrived.size() > 1 ? arrived.back().text : "");
    CHECK(std::string_view{"a-reply-of-some-length\n"}.starts_with(all));
    return std::to_string(arrived.size()) + (all.ends_with('\n') ? " whole @" : " short @") +
           milliseconds(arrived.back().time);
}

auto asker(Wire& wire) {
    CHECK(wire.run([&](Scope& scope) { return wire.sim.link("it").connect(scope); }).has_value());
    return [&](const std::string& request) {
        return wire.run([&](Scope& scope) { return ask(scope, wire.sim.link("it"), request, 1min); }).value_or("");
    };
}

// The truth is 10, 20, 30 and 40, read a second apart.
std::string four_readings(Wire& wire) {
    wire.sim.device<models::Sensor>("it", [truth = 0](std::int64_t) mutable { return truth += 10; });
    const auto ask_it = asker(wire);
    Texts readings;
    for (int reading = 0; reading < 4; ++reading) {
        readings.push_back(ask_it("READ 0"));
        wire.sim.advance(998ms);
    }
    return joined(readings);
}

std::string one_step(Wire& wire) {
    const auto& stage = wire.sim.device<models::Stage>("it");
    const std::string reply = asker(wire)("STEP 4000");
    return reply + " at " + std::to_string(stage.position);
}

std::string reconnects(Wire& wire) {
    const std::string first = fate(wire.connect());
    return first + "; " + fate(wire.connect());
}

std::string passes_a_point(Wire& wire) {
    bool failed = false;
    static_cast<void>(wire.run_under({.timeout = 1s}, [&](Scope& scope) -> Result<void> {
        failed = fault_point(scope, "save");
        return {};
    }));
    return (failed ? "failed @" : "passed @") + milliseconds(wire.sim.now());
}

// A job that sleeps 100 ms while the device does something else.
std::string sleeps_beside_the_device(Wire& wire) {
    wire.send("one\n");
    const auto answer = wire.run(sleeps(100ms));
    const std::string story =
        std::string{answer ? "woke" : to_string(answer.error())} + " @" + milliseconds(wire.sim.now());
    wire.sim.advance(1s);
    return story + ", device @" + milliseconds(wire.events.of(EventKind::DeviceReplied).at(0).time);
}

std::string presses(Wire& wire) {
    auto& times = wire.sim.make<Texts>();
    wire.sim.on_abort("button", [&] { times.push_back(milliseconds(wire.sim.now())); });
    wire.sim.advance(1s);
    return joined(times);
}

std::vector<Case> cases() {
    const Trigger at_5ms{.time = 4ms};
    const std::string slept = "woke @101, device @12";
    const std::string true_readings = "[10][20][30][40]";
    return {
        on_the_wire({.kind = DropRequest}, "[two] two/@63"),
        on_the_wire({.kind = HoldRequest, .length = 100ms}, "[one][two] one/@113 two/@113"),
        on_the_wire({.kind = DuplicateRequest}, "[one][one][two] one/@13 one/@13 two/@63"),
        on_the_wire({.kind = CorruptRequest, .text = "onx"}, "[onx][two] onx/@13 two/@63"),
        on_the_wire({.kind = LateReply, .length = 100ms}, "[one][two] one/@113 two/@113"),
        on_the_wire({.kind = DropReply}, "[one][two] two/@63"),
        on_the_wire({.kind = DuplicateReply}, "[one][two] one/one/@13 two/@63"),
        on_the_wire({.kind = CorruptReply, .text = "#\n"}, "[one][two] #/@13 two/@63"),
        on_the_wire({.kind = Unsolicited, .when = at_5ms, .text = "!\n"}, "[one][two] !/@6 one/@13 two/@63"),
        on_the_wire({.kind = Unsolicited, .when = {.time = 29ms}}, "[one][two] one/@13 one/@31 two/@63"),
        {{.kind = CutFrame}, pieces, "1 whole @13", "1 short @13"},
        {{.kind = SplitFrame, .length = 20ms}, pieces, "1 whole @13", "2 whole @33"},
        on_the_wire({.kind = MergeFrames, .length = 100ms}, "[one][two] one/two/@63"),
        on_the_wire({.kind = MergeFrames, .length = 20ms}, "[one][two] one/@33 two/@63"),
        on_the_wire({.kind = Trickle, .length = 300ms}, "[one][two] o@13 n@313 e@613 o@913"),
        on_the_wire({.kind = SlowExecution, .length = 100ms}, "[two][one] two/@63 one/@113"),
        on_the_wire({.kind = ExecutionError}, "[two] ERR/@3 two/@63"),
        on_the_wire({.kind = NoEffect}, "[two] one/@13 two/@63"),
        {{.kind = NoEffect}, one_step, "DONE at 4000", "DONE at 0"},
        {{.kind = PartialEffect, .amount = 0.25}, one_step, "DONE at 4000", "DONE at 1000"},
        on_the_wire({.kind = Hang}, "[two] two/@63"),
        {{.kind = StaleReading, .when = {.nth = 2}}, four_readings, true_readings, "[10][10][30][40]"},
        {{.kind = StaleReading}, four_readings, true_readings, "[0][20][30][40]"},
        {{.kind = StuckReading, .when = {.nth = 2}, .length = 1500ms},
         four_readings,
         true_readings,
         "[10][10][10][40]"},
        {{.kind = Drift, .length = 2500ms, .amount = 100}, four_readings, true_readings, "[10][120][230][40]"},
        {{.kind = Spike, .when = {.nth = 3}, .amount = -5}, four_readings, true_readings, "[10][20][25][40]"},
        on_the_wire({.kind = Reset, .when = at_5ms}, "[two]~ two/@63"),
        on_the_wire({.kind = Reset, .when = at_5ms, .lasts = Lasting::window(100ms)}, "~"),
        on_the_wire({.kind = ResetAndDisconnect, .when = at_5ms}, "~ closed"),
        on_the_wire({.kind = Wedge, .when = at_5ms}, "[one]"),
        on_the_wire({.kind = DropOutage, .when = at_5ms, .length = 20ms}, "[one][two] two/@63"),
        on_the_wire({.kind = HoldOutage, .when = at_5ms, .length = 100ms}, "[one][two] one/@105 two/@116"),
        on_the_wire({.kind = Disconnect, .when = at_5ms}, "[one] closed"),
        {{.kind = RefuseConnect}, reconnects, "done; done", "device lost, not sent; done"},
        {{.kind = CallError, .at = "save"}, passes_a_point, "passed @1", "failed @1"},
        {{.kind = SlowCall, .at = "save", .length = 200ms}, passes_a_point, "passed @1", "passed @201"},
        {{.kind = HungCall, .at = "save"}, passes_a_point, "passed @1", "failed @1001"},
        {{.kind = Stall, .when = at_5ms, .length = 500ms}, sleeps_beside_the_device, slept, "woke @505, device @12"},
        {{.kind = LateTimer, .length = 7ms}, sleeps_beside_the_device, slept, "woke @108, device @12"},
        {{.kind = PowerLoss, .when = at_5ms}, sleeps_beside_the_device, slept, "Unavailable @5, device @12"},
        {{.kind = Abort, .at = "task", .when = at_5ms}, sleeps_beside_the_device, slept, "Cancelled @5, device @12"},
        {{.kind = Abort, .at = "button", .when = at_5ms}, presses, "", "[5]"},
        {{.kind = AbortAgain, .at = "button", .when = at_5ms, .length = 20ms}, presses, "", "[5][25]"},
    };
}

TEST_CASE("every kind of fault has its effect, and none when it is off") {
    for (const Case& one : cases()) {
        CAPTURE(std::string{to_string(one.fault.kind)});
        Wire quiet;
        CHECK(one.experiment(quiet) == one.off);
        CHECK(quiet.sim.finish().faults == 0);

        Wire faulty;
        faulty.sim.inject(one.fault);
        CHECK(one.experiment(faulty) == one.on);
        const Report report = faulty.sim.finish();
        CHECK(report.faults == 1);
        CHECK(std::ranges::count(report.tallies,
                                 Tally{Tally::Kind::Fault, std::string{to_string(one.fault.kind)}, 1, 1}) == 1);
    }
}

TEST_CASE("the cases leave out no kind, but those that are tested with the disk, the wall clock and the wires") {
    const std::vector<Case> all = cases();
    for (const FaultKind kind : all_fault_kinds()) {
        const bool elsewhere =
            kind >= FaultKind::CutRequest || kind == ClockStep || (kind >= DiskError && kind <= FlipBit);
        CHECK(std::ranges::any_of(all, [&](const Case& one) { return one.fault.kind == kind; }) != elsewhere);
    }
}

TEST_CASE("without a text, corruption flips exactly one bit") {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        Wire wire{{.seed = seed}};
        wire.sim.inject({.kind = CorruptReply});
        wire.send("word\n");
        wire.sim.advance(1s);
        int flipped = 0;
        for (std::size_t at = 0; at < 5; ++at) {
            flipped += std::popcount(static_cast<unsigned char>(wire.arrived().at(0).at(at) ^ "word\n"[at]));
        }
        CHECK(flipped == 1);
    }
}

TEST_CASE("a slow command that replies at once is slow too") {
    Wire wire;
    wire.sim.inject({.kind = SlowExecution, .length = 300ms});
    wire.sim.device<models::Sensor>("it");
    CHECK(asker(wire)("READ 0\nECHO after") == "0");
    CHECK(wire.sim.now() == at(304ms));
}

}  // namespace sluice::testing::kinds
