#include <sluice/models/laser.hpp>
#include <sluice/models/registers.hpp>
#include <sluice/models/sensor.hpp>
#include <sluice/models/stage.hpp>

#include "support/wire.hpp"

namespace sluice::testing::devices {

using namespace std::string_literals;

TEST_CASE("a request and its reply each take the link's latency") {
    Wire wire;
    CHECK(wire.say("hello") == "hello");
    CHECK(wire.sim.now() == at(13ms));
    wire.port.set_latency(100ms);
    CHECK(wire.say("again") == "again");
    CHECK(wire.sim.now() == at(223ms));
    CHECK_THROWS_AS(wire.port.set_latency(-1ms), Misuse);
}

TEST_CASE("bytes keep their order under any schedule, however the host cuts them") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Wire wire{{.seed = seed, .strategy = Strategy::Random}};
        for (const char* const part : {"o", "ne\ntw", "o\n"}) {
            wire.send(part);
        }
        wire.sim.advance(1s);
        CHECK(texts_of(wire.events, EventKind::DeviceReceived) == Texts{"one", "two"});
    }
}

TEST_CASE("a power cycle drops the device's timers and its unread input") {
    Wire wire;
    wire.send("long\nhal");
    wire.sim.advance(1s);
    device_named(wire.sim, "bird").power_cycle();
    CHECK(wire.say("f") == "f");
    wire.sim.advance(1min);
    CHECK(wire.bird.done == Texts{"f"});
    CHECK(wire.bird.power_cycles == 1);
}

TEST_CASE("mistakes in setting up devices are named") {
    Wire wire;
    CHECK_THROWS_AS(wire.sim.device<Parrot>("bird"), Misuse);
    CHECK_THROWS_WITH(device_named(wire.sim, "brid"), "there is no device 'brid'; did you mean 'bird'?");
    const auto connected = wire.run([&](Scope& scope) { return wire.sim.link("empty").connect(scope); });
    CHECK(connected.error().message.starts_with("port 'empty': no simulated device is on this link"));
    wire.expected = Verdict::ScriptUnmet;
    CHECK(wire.sim.finish().message == "no device is on the link 'empty'; known names: bird");
}

struct Thrower {
    static void receive(Device& /*device*/, std::string_view /*line*/) {
        throw std::runtime_error("a bug in the model");
    }
};

TEST_CASE("an exception out of a model is the verdict") {
    Wire wire;
    wire.sim.device<Thrower>({"thrower", "bird"});
    CHECK(wire.say("x") == "x");
    wire.expected = Verdict::Panicked;
    CHECK(wire.sim.finish().message == "thrower threw: a bug in the model");
}

// One model on the link "it".
template <class Model>
struct Bench : Rig {
    Bench() {
        CHECK(run([&](Scope& scope) { return port.connect(scope); }).has_value());
    }

    std::string say(const std::string& request) {
        const auto reply = run([&](Scope& scope) { return ask(scope, port, request, 1min); });
        return reply ? *reply : fate(reply);
    }

    Model& model = sim.device<Model>("it");
    Link& port = sim.link("it");
};

TEST_CASE("the stage moves at its speed, goes on after a crash, and keeps its position through a power cycle") {
    Bench<models::Stage> bench;
    CHECK(bench.say("SPEED 1000") == "OK");
    CHECK(bench.say("STEP -2500") == "DONE");
    CHECK(bench.sim.now() == at(2505ms));
    CHECK(bench.say("MOVE 500") == "OK");
    bench.sim.advance(1s);
    CHECK(bench.say("STATUS") == "MOVING -1500");
    for (const char* const nonsense : {"SPEED 0", "MOVE", "MOVE 1x", "STEP 99999999999", ""}) {
        CHECK(bench.say(nonsense) == "ERR");
    }
    bench.sim.crash();
    bench.sim.advance(1min);
    device_named(bench.sim, "it").power_cycle();
    CHECK(bench.model.position == 500);
    CHECK(bench.model.travelled == 5500);
    CHECK(bench.model.speed == models::Stage::default_speed);
    const Texts states = texts_of(bench.events, EventKind::DeviceState);
    REQUIRE(states.size() > 2);
    CHECK(states[0] == "position = 0, speed = 10000, motion = at rest, travelled = 0, aborts = 0");
    CHECK(std::ranges::count(states, "position = -100, speed = 1000, motion = moving, travelled = 100, aborts = 0") ==
          1);
    CHECK(states.back() == "position = 500, speed = 10000, motion = at rest, travelled = 5500, aborts = 0");
    CHECK(std::ranges::adjacent_find(states) == states.end());
}

TEST_CASE("a request that waits its turn is answered in order, and one that does not overtakes it") {
    Bench<models::Stage> bench;
    CHECK(bench.say("STEP 100000\nECHO 1\nABORT") == "ABORTED");
    bench.sim.advance(1s);
    CHECK(texts_of(bench.events, EventKind::DeviceReplied) == Texts{"ABORTED\n", "HALTED\n", "ECHO 1\n"});
}

TEST_CASE("several devices share a link, and a fault at one leaves the others alone") {
    Bench<models::Stage> bench;
    bench.model.address = "X";
    const auto& second = bench.sim.device<models::Stage>({"second", "it"}, "Y");
    CHECK(bench.say("Y STEP 300") == "DONE");
    CHECK(second.position == 300);
    CHECK(bench.model.position == 0);
    bench.sim.inject({.kind = FaultKind::Wedge, .at = "second"});
    CHECK(bench.say("Y STATUS") == silence);
    CHECK(bench.say("X STATUS") == "IDLE 0");
}

struct Resettable {
    static bool waits_its_turn(std::string_view /*line*/) { return true; }

    static void receive(Device& device, std::string_view line) {
        if (line == "*RST") {
            device.power_cycle();
        }
        device.after(100ms, [&device] { device.reply("OK\n"); });
    }
};

TEST_CASE("a model that cycles its own power goes on taking requests in turn") {
    Bench<Resettable> bench;
    CHECK(bench.say("*RST") == "OK");
    CHECK(bench.say("next") == "OK");
}

TEST_CASE("the laser's shutter takes 8 ms, its power goes in steps, and a power cycle makes it safe") {
    Bench<models::Laser> bench;
    CHECK(bench.say("PWR 50") == "ERR");
    CHECK(bench.say("PWR 25") == "OK");
    const Instant before = bench.sim.now();
    CHECK(bench.say("SH 1") == "SH 1");
    CHECK(bench.sim.now() - before == 10ms);
    CHECK(bench.model.lit());
    device_named(bench.sim, "it").power_cycle();
    CHECK(bench.say("STATUS") == "CLOSED 0");
    CHECK(bench.model.openings == 1);
    CHECK(bench.model.describe() == "shutter = closed, power = 0%, openings = 1");
}

TEST_CASE("the sensor reports the truth at the end of its integration, and can stream it") {
    Bench<models::Sensor> bench;
    bench.model.integration = 100ms;
    bench.model.truth = [&](std::int64_t channel) { return channel + (bench.sim.now().time_since_epoch() / 1ms); };
    CHECK(bench.say("READ 7") == "109");
    CHECK(bench.say("STREAM 1000") == "OK");
    bench.sim.advance(2500ms);
    CHECK(texts_of(bench.events, EventKind::Arrived) == Texts{"109\n", "OK\n", "! 1104\n", "! 2104\n"});
    device_named(bench.sim, "it").power_cycle();
    CHECK(texts_of(bench.events, EventKind::DeviceState) ==
          Texts{"stream = off, measurements = 0", "stream = off, measurements = 1", "stream = every 1 s",
                "stream = off, measurements = 3"});
}

TEST_CASE("the register device speaks Modbus RTU") {
    namespace rtu = models::rtu;
    CHECK(rtu::checksum("123456789") == 0x4b37);
    Bench<models::Registers> bench;
    const auto reply_to = [&](const std::string& frame) {
        const std::size_t before = bench.events.count(EventKind::Arrived);
        CHECK(bench.run([&](Scope& scope) { return bench.port.write(scope, frame); }).has_value());
        bench.sim.advance(1s);
        return bench.events.count(EventKind::Arrived) > before ? bench.events.of(EventKind::Arrived).back().text : "";
    };
    CHECK(reply_to(rtu::frame(1, 16, "\0\x1f\0\2\4\x12\x34\xab\xcd"s)) == rtu::frame(1, 16, "\0\x1f\0\2"s));
    CHECK(reply_to(rtu::frame(1, 3, "\0\x1f\0\2"s)) == rtu::frame(1, 3, "\4\x12\x34\xab\xcd"));
    device_named(bench.sim, "it").power_cycle();
    CHECK(reply_to(rtu::frame(1, 3, "\0\x1f\0\2"s)) == rtu::frame(1, 3, "\4\0\0\xab\xcd"s));
    CHECK(reply_to(rtu::frame(1, 6, "\0\x40\0\1"s)) == rtu::frame(1, 0x86, "\2"));
    CHECK(reply_to(rtu::frame(1, 3, "\0\0\0\0"s)) == rtu::frame(1, 0x83, "\3"));
    CHECK(reply_to(rtu::frame(1, 100, "")) == rtu::frame(1, 0xe4, "\1"));
    CHECK(reply_to(rtu::frame(2, 6, "\0\0\0\1"s)).empty());
    CHECK(reply_to("\1\6\0\0\0\1\0\0"s).empty());
    CHECK(bench.model.values[0] == 0);
    CHECK(bench.model.describe() == "holding-32 = 43981, other values = 0");
}

// The verdict when the laser is lit from 10 ms for this long, with the invariant that `add` gives.
Report lit_for(Duration length, auto add) {
    Simulation sim;
    bool& lit = sim.make<bool>();
    sim.after(10ms, [&] { lit = true; });
    sim.after(10ms + length, [&] { lit = false; });
    add(sim, lit);
    sim.advance(20ms);
    return sim.finish();
}

TEST_CASE("invariants on true state: always, never for longer than a limit, and eventually") {
    const auto never_for = [](Simulation& sim, bool& lit) { sim.never_for(250ms, "lit", [&] { return lit; }); };
    CHECK(lit_for(250ms, never_for).verdict == Verdict::Passed);
    CHECK(lit_for(251ms, never_for).message == "\"lit\" was true for longer than 250 ms");
    CHECK(lit_for(1ms, [](Simulation& sim, bool& lit) { sim.always("dark", [&] { return !lit; }); }).property ==
          "dark");
    const auto dark_again = [](Simulation& sim, bool& lit) {
        sim.advance(15ms);
        sim.eventually(1s, "dark again", [&] { return !lit; });
    };
    CHECK(lit_for(1005ms, dark_again).verdict == Verdict::Passed);
    CHECK(lit_for(1006ms, dark_again).verdict == Verdict::PropertyFailed);
}

struct Lamp {
    Duration lit_for;
    bool lit = false;

    void receive(Device& /*device*/, std::string_view /*line*/) {}

    void start(Device& device) {
        device.after(10ms, [this] { lit = true; });
        device.after(10ms + lit_for, [this] { lit = false; });
    }
};

TEST_CASE("an invariant that names its device is looked at after that device's steps, and seldom after others'") {
    const auto failure_of = [](Duration lit_for, auto add) {
        Simulation sim;
        add(sim, sim.device<Lamp>("lamp", lit_for));
        sim.advance(1s);
        return sim.finish().property;
    };
    const auto always_dark = [](Simulation& sim, Lamp& lamp) { sim.always("dark", [&] { return !lamp.lit; }, "lamp"); };
    const auto brief = [](Simulation& sim, Lamp& lamp) {
        sim.never_for(250ms, "lit", [&] { return lamp.lit; }, "lamp");
    };
    const auto lights = [](Simulation& sim, Lamp& lamp) {
        sim.eventually(10ms, "on", [&] { return lamp.lit; }, "lamp");
    };
    CHECK(failure_of(1ns, always_dark) == "dark");
    CHECK(failure_of(250ms, brief).empty());
    CHECK(failure_of(251ms, brief) == "lit");
    CHECK(failure_of(1ns, lights).empty());

    const auto by_hand = [](Simulation& sim, Lamp& lamp) {
        sim.after(100ms, [&] { lamp.lit = true; });
        sim.never_for(1h, "lit", [&] { return lamp.lit; }, "lamp");
    };
    CHECK(failure_of(1ns, by_hand) == "lit");

    // These break the rule that a condition reads only its device.
    const auto by_the_clock = [](Simulation& sim, Lamp& /*lamp*/) {
        sim.device<Lamp>("other", 500ms);
        sim.always("early", [&] { return sim.now() != Instant{510ms}; }, "lamp");
    };
    CHECK(failure_of(1ns, by_the_clock) == "early");
    const auto misnamed = [](Simulation& sim, Lamp& /*lamp*/) {
        sim.advance(10ms);
        const Lamp& other = sim.device<Lamp>("other", 100ms);
        for (int more = 0; more < 7; ++more) {
            sim.always("idle", [] { return true; }, "lamp");
        }
        sim.always("dark", [&] { return !other.lit; }, "lamp");
    };
    CHECK(failure_of(1ns, misnamed) == "dark");

    int looks = 0;
    Simulation sim;
    sim.device<Lamp>("lamp", 1s);
    for (int more = 0; more < 1000; ++more) {
        sim.always("it is counted", [&] { return ++looks > 0; }, "lamp");
    }
    for (int other = 0; other < 50; ++other) {
        sim.device<Lamp>("other " + std::to_string(other), other * 1ms);
    }
    sim.advance(2s);
    CHECK(looks >= 4000);
    CHECK(looks < 4500);
    CHECK_THROWS_WITH_AS(
        sim.always("typo", [] { return true; }, "lmap"), doctest::Contains("there is no device 'lmap'"), Misuse);
}

}  // namespace sluice::testing::devices
