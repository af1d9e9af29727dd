// What a pty cannot show of a serial line: time, buffers, control lines and garbage.
#include <algorithm>

#include "line.hpp"

namespace sluice::testing::serial_links {

// Ten bits take a millisecond.
constexpr std::uint32_t one_byte_a_ms = 10'000;

TEST_CASE("serial: each frame arrives when its own last byte does, by rate, parity and stop bits") {
    Line line;
    const auto& device = line.sim.device<Puppet>("plotter", says_nothing);
    SerialSettings settings{.baud = one_byte_a_ms};
    Duration byte = 1ms;
    SUBCASE("8N1") {}
    SUBCASE("8E2") {
        settings = {.baud = one_byte_a_ms, .parity = Parity::Even, .stop_bits = 2};
        byte = 1200us;
    }
    REQUIRE(line.connect(line.sim.serial_link("plotter", settings)) == "done");
    line.send("a\nbcd\n");
    line.send("e\n");
    line.sim.advance(1s);
    CHECK(device.times == std::vector{at(byte * 2), at(byte * 6), at(byte * 8)});
}

TEST_CASE("serial: the host has just the bytes that have come, whenever it looks") {
    Line line;
    line.sim.device<Puppet>("plotter", [](Device& device, std::string_view) { device.reply("one\ntwo\nthree\n"); });
    REQUIRE(line.connect(line.sim.serial_link("plotter", {.baud = one_byte_a_ms})) == "done");
    CHECK(line.say("") == "one");
    CHECK(line.sim.now() == at(5ms));
    line.sim.advance(2500us);
    CHECK(line.port->discard() == 2);
    CHECK(line.read_all() == Texts{"o", "three"});
}

TEST_CASE(
    "serial: a megabyte costs steps for its buffers and not for its bytes, unless the model takes it byte by byte") {
    const auto steps_for = [](std::size_t bytes, const Framing& frames) {
        Line line;
        line.sim.device<Puppet>(
            "plotter", Puppet{.on_request = [](Device& device, std::string_view request) { device.reply(request); },
                              .frames = frames});
        REQUIRE(line.connect(line.sim.serial_link("plotter", {.baud = 921'600})) == "done");
        line.send(std::string(bytes, 'x'));
        CHECK(line.read_all(1min, Framing::fixed(bytes)).size() == 1);
        return line.sim.finish().steps;
    };
    CHECK(steps_for(1'000'000, Framing::fixed(1'000'000)) < 1'000);
    CHECK(steps_for(1'000, Framing::fixed(1)) > 1'000);
}

TEST_CASE("serial: a write returns when the last 4,096 bytes are in the buffer, and a stop waits for those") {
    Line line;
    const auto& device = line.sim.device<Puppet>("plotter", says_nothing);
    REQUIRE(line.connect(line.sim.serial_link("plotter", {.baud = one_byte_a_ms})) == "done");
    line.send(std::string(4'999, 'x') + "\n");
    CHECK(line.sim.now() == at(3840ms));
    SUBCASE("a stop") {
        line.sim.stop();
        CHECK(device.heard.size() == 1);
    }
    SUBCASE("a power loss, or a reconnect, drops them") {
        SUBCASE("power loss") { line.sim.crash(); }
        SUBCASE("reconnect") { CHECK(line.connect(*line.port) == "done"); }
        line.sim.advance(10s);
        CHECK(device.heard.empty());
    }
}

TEST_CASE("serial: a stop that cannot send its last bytes is not clean") {
    Line line;
    line.expected = Verdict::CleanupFailed;
    line.sim.device<Puppet>("laser");
    REQUIRE(line.connect(line.sim.serial_link("laser", {.flow_control = FlowControl::XonXoff})) == "done");
    line.sim.inject({.kind = FaultKind::Unsolicited, .text = "\x13"});
    line.sim.advance(1s);
    line.send("OFF\n");
    CHECK(line.sim.finish().message.contains("4 bytes that were written had not reached"));
}

// It takes a line every 50 ms, and the rest wait in its buffer of 32 bytes.
struct Slow {
    Device::Interface interface{.buffer = 32, .real_time_bytes = "!"};
    Texts done{};
    std::optional<Instant> held_at{};

    void start(Device& device) const { device.configure(interface); }
    static bool waits_its_turn(std::string_view /*line*/) { return true; }

    void receive(Device& device, std::string_view line) {
        if (line == "!") {
            held_at = device.now();
        } else {
            device.after(50ms, [this, text = std::string{line}] { done.push_back(text); });
        }
    }
};

TEST_CASE("serial: a full buffer overruns, unless both ends use the same flow control") {
    Texts lines;
    std::string program;
    for (int number = 100; number < 140; ++number) {
        program += lines.emplace_back("G" + std::to_string(number)) + "\n";
    }
    const auto run_with = [&](FlowControl host, FlowControl own) {
        Line line;
        Slow model;
        model.interface.serial = {.baud = one_byte_a_ms, .flow_control = own};
        const auto& device = line.sim.device<Slow>("mill", model);
        REQUIRE(line.connect(line.sim.serial_link("mill", {.baud = one_byte_a_ms, .flow_control = host})) == "done");
        line.send(program);
        line.sim.advance(10s);
        CHECK(line.troubles().contains("the buffer of mill overruns") ==
              (device.done != lines && !device.done.empty()));
        line.port->disconnect();
        line.sim.advance(10s);
        return device.done;
    };
    using enum FlowControl;
    CHECK(run_with(RtsCts, RtsCts) == lines);
    CHECK(run_with(XonXoff, XonXoff) == lines);
    CHECK(run_with(None, None).size() < lines.size() / 2);
    CHECK(run_with(None, XonXoff).size() < lines.size() / 2);
    CHECK(run_with(RtsCts, None).empty());
}

TEST_CASE("serial: the buffer holds exactly its size, and a real-time byte passes a full one") {
    Line line;
    const auto& device = line.sim.device<Slow>("mill");
    REQUIRE(line.connect(line.sim.serial_link("mill", {.baud = 1'000'000})) == "done");
    const std::string fits = std::string(15, 'a') + "\n" + std::string(15, 'b') + "\n";
    line.send("first\n" + fits + "lo!st\n");
    line.sim.advance(1s);
    line.send("next\n");
    line.sim.advance(1s);
    CHECK(device.done == Texts{"first", std::string(15, 'a'), std::string(15, 'b'), "next"});
    CHECK(device.held_at == at(410us));
}

TEST_CASE("serial: no line waits for a real-time byte's timers, and a model can empty its buffer") {
    struct Resettable : Slow {
        void receive(Device& device, std::string_view line) {
            if (line == "!") {
                device.discard_input();
                device.after(1h, [] {});
            }
            Slow::receive(device, line);
        }
    };
    Line line;
    const auto& device = line.sim.device<Resettable>("mill");
    REQUIRE(line.connect(line.sim.serial_link("mill", {.baud = 1'000'000})) == "done");
    line.send("first\nwaits\nhal!after\n");
    line.sim.advance(1s);
    CHECK(device.done == Texts{"first", "after"});
}

TEST_CASE("serial: ends whose settings differ hear garbage, as their UARTs would sample it") {
    const auto heard_by = [](const SerialSettings& own, std::string_view sent) {
        Line line;
        const auto& device =
            line.sim.device<Puppet>("meter", says_nothing, configured({.serial = own}), Framing::silence(1s));
        REQUIRE(line.connect(line.sim.serial_link("meter", {.baud = 9600, .data_bits = 7, .parity = Parity::Even})) ==
                "done");
        line.send(sent);
        line.sim.advance(2s);
        CHECK(line.troubles().contains("the host sends at 9600 7E1") == (device.heard.at(0) != sent));
        return device.heard.at(0);
    };
    CHECK(heard_by({.baud = 9700, .data_bits = 7, .parity = Parity::Even, .stop_bits = 2}, "ABC") == "ABC");
    CHECK(heard_by({.baud = 9600}, "ABC") == "AB\xc3");  // the parity bit becomes the eighth
    CHECK(heard_by({.baud = 9600, .data_bits = 7, .parity = Parity::Odd}, "ABC") == std::string(3, '\0'));
    CHECK(heard_by({.baud = 19'200}, "READ?").size() > 5);
    CHECK(heard_by({.baud = 2400}, "READ? READ? READ?").size() < 8);
}

TEST_CASE("serial: a board that resets on DTR does so at each connect, unless a close leaves DTR alone") {
    for (const bool drops : {true, false}) {
        Line line;
        int resets = 0;
        line.sim.device<Puppet>("board", nullptr, [&](Device& device) {
            device.on_line_change([&](ControlLine which, bool asserted) {
                if (which == ControlLine::Dtr && asserted) {
                    ++resets;
                    device.power_cycle();
                }
            });
        });
        Port& port = line.sim.serial_link("board", {.close_drops_dtr = drops});
        REQUIRE(line.connect(port) == "done");
        REQUIRE(line.connect(port) == "done");
        CHECK(resets == (drops ? 2 : 1));
        CHECK(line.run([&](Scope& scope) -> DeviceResult<> {
                      SLUICE_TRY(port.set_line(scope, ControlLine::Dtr, false));
                      return port.set_line(scope, ControlLine::Dtr, true);
                  })
                  .has_value());
        CHECK(line.say("up") == "up");
        CHECK(resets == (drops ? 3 : 2));
    }
}

TEST_CASE("serial: a break follows the bytes before it, and a timeout ends it and leaves doubt") {
    Line line;
    std::vector<Instant> edges;
    line.sim.device<Puppet>("board", says_nothing, [&](Device& device) {
        device.on_line_change([&](ControlLine which, bool /*asserted*/) {
            if (which == ControlLine::Break) {
                edges.push_back(device.now());
            }
        });
    });
    REQUIRE(line.connect(line.sim.serial_link("board", {.baud = one_byte_a_ms})) == "done");
    line.send("four");
    const auto cut_short = line.run_under({.timeout = 100ms, .retries = 1},
                                          [&](Scope& scope) { return line.port->send_break(scope, 1s); });
    line.sim.advance(1s);
    CHECK(fate(cut_short) == silence);
    CHECK(edges == std::vector{at(4ms), at(100ms)});
}

TEST_CASE("serial: an outage takes the bytes that are on the wire then, and a connect does not notice it") {
    Line line;
    const auto& device = line.sim.device<Puppet>("plotter", says_nothing);
    line.sim.inject({.kind = FaultKind::DropOutage, .length = 3ms});
    line.sim.inject({.kind = FaultKind::DropOutage, .when = {.time = 5ms}, .length = 2ms});
    REQUIRE(line.connect(line.sim.serial_link("plotter", {.baud = one_byte_a_ms})) == "done");
    line.send("0123456789\n");
    line.sim.advance(1s);
    CHECK(device.heard == Texts{"34789"});
}

TEST_CASE("serial: the pause of a split frame comes on top of the time that its bytes take") {
    Line line;
    line.sim.device<Puppet>("plotter");
    line.sim.inject({.kind = FaultKind::SplitFrame, .length = 2ms});
    REQUIRE(line.connect(line.sim.serial_link("plotter", {.baud = one_byte_a_ms})) == "done");
    CHECK(line.say(std::string(299, 'x')).size() == 299);
    CHECK(line.sim.now() == at(602ms));
}

TEST_CASE("serial: a link and its device may be made in either order, but a link keeps its medium") {
    for (const bool link_first : {true, false}) {
        Line line;
        if (link_first) {
            line.sim.serial_link("board");
        }
        line.sim.device<Puppet>("board", nullptr, [](Device& device) { device.reply("ready\n"); });
        REQUIRE(line.connect(line.sim.serial_link("board")) == "done");
        CHECK(line.read_all() == Texts{"ready"});
        CHECK(&line.sim.link("board") == line.port);
        CHECK_THROWS_WITH_AS(line.sim.tcp_link("board"), doctest::Contains("in use as a serial_link()"), Misuse);
    }
}

// It frames by silence, and answers what is addressed to it after its delay.
Puppet unit(char address, Duration delay) {
    return {.on_request =
                [=](Device& device, std::string_view frame) {
                    if (frame.starts_with(address)) {
                        device.after(delay,
                                     [&device, address] { device.reply(std::string{"reply of "} + address + "\n"); });
                    }
                },
            .frames = Framing::silence(3500us)};
}

struct Bus : Line {
    explicit Bus(std::optional<Rs485Settings> rs485 = {}) {
        REQUIRE(connect(sim.serial_link("bus", {.baud = one_byte_a_ms, .rs485 = rs485})) == "done");
    }

    Puppet& quick = sim.device<Puppet>({"quick", "bus"}, unit('1', 0ms));
    Puppet& slow = sim.device<Puppet>({"slow", "bus"}, unit('2', 50ms));
};

TEST_CASE("bus: units overhear each other, and a silence ends a frame but a shorter pause does not") {
    Bus bus;
    bus.send("1 one");
    bus.sim.advance(8ms);
    bus.send(" frame");
    CHECK(bus.read_all() == Texts{"reply of 1"});
    CHECK(bus.slow.heard == Texts{"1 one frame", "reply of 1\n"});
    CHECK(bus.quick.heard == Texts{"1 one frame"});
    CHECK(bus.quick.times == std::vector{at(17500us)});
}

TEST_CASE("bus: replies that overlap collide, and those that only follow each other do not") {
    for (const Duration pause : {Duration{45ms}, Duration{30ms}}) {
        Bus bus;
        bus.send("2");
        bus.sim.advance(pause);
        bus.send("1");
        const bool overlap = pause == 45ms;
        CHECK((bus.read_all() == Texts{"reply of 1", "reply of 2"}) != overlap);
        CHECK(bus.troubles().contains("quick and slow have been sending at once") == overlap);
    }
}

TEST_CASE("bus: an RS-485 host may hear itself, and drowns a reply if it lets go of the bus too late") {
    Bus echoing{Rs485Settings{.hears_itself = true}};
    echoing.send("1\n");
    CHECK(echoing.read_all() == Texts{"1", "reply of 1"});

    Bus late{Rs485Settings{.before_sending = 2ms, .after_sending = 6ms}};
    late.send("1");
    const std::string reply = late.read_all().at(0);
    CHECK(late.quick.times == std::vector{at(6500us)});
    CHECK((reply.ends_with("ly of 1") && !reply.contains("rep")));
}

}  // namespace sluice::testing::serial_links
