// What models see of TCP and UDP, and how faults act there. tests/wires/ compares the host's side with the kernel.
#include <set>

#include "line.hpp"

namespace sluice::testing::network_links {

void says_its_connection(Device& device, std::string_view /*request*/) {
    device.after(10ms, [&device] { device.reply(std::to_string(device.connection()) + "\n"); });
}

TEST_CASE("tcp: a model knows each connection, answers on the one that asked, and pushes to all") {
    Line line;
    Port& monitor = line.sim.tcp_link("monitor", {}, "plc");
    line.sim.device<Puppet>("plc", says_its_connection);
    Port& control = line.sim.tcp_link("plc");
    REQUIRE(line.connect(monitor) == "done");
    REQUIRE(line.connect(control) == "done");
    CHECK(line.say("who") == "2");
    device_named(line.sim, "plc").push("alarm\n");
    device_named(line.sim, "plc").push("for the first\n", 1);
    CHECK(line.read_all() == Texts{"alarm"});
    line.port = &monitor;
    CHECK(line.read_all() == Texts{"alarm", "for the first"});

    line.sim.inject({.kind = FaultKind::Disconnect, .at = "monitor", .when = {.nth = 1}});
    line.port = &control;
    CHECK(line.say("not this one") == "2");
    line.port = &monitor;
    CHECK(line.say("cut") == "device lost, outcome unknown");
    CHECK(control.connected());
}

TEST_CASE(
    "tcp: a connection that a crashed host has left takes the device's only place, until the device sends on it") {
    Line line;
    std::vector<std::uint64_t> ended;
    line.sim.device<Puppet>("plc", says_its_connection, [&](Device& device) {
        device.configure({.connections = 1});
        device.on_disconnect([&] { ended.push_back(device.connection()); });
    });
    Port& port = line.sim.tcp_link("plc");
    REQUIRE(line.connect(port) == "done");
    REQUIRE(line.connect(port) == "done");
    REQUIRE(line.sim.reboot().has_value());
    line.sim.advance(1h);
    CHECK(line.connect(port) == "device lost, not sent");
    CHECK(ended == std::vector<std::uint64_t>{1});
    device_named(line.sim, "plc").push("anyone?\n");
    line.sim.advance(1s);
    CHECK(line.connect(port) == "done");
    CHECK(line.say("who") == "3");
}

TEST_CASE("tcp: a model that paces its reading gets all that the host sent before it closed") {
    Line line;
    const auto& device = line.sim.device<Puppet>("plc", [](Device& own, std::string_view) {
        own.set_reading(false);
        own.after(1s, [&own] { own.set_reading(true); });
    });
    REQUIRE(line.connect(line.sim.tcp_link("plc")) == "done");
    line.send("A\nB\nOFF\n");
    line.sim.stop();
    line.sim.advance(1min);
    CHECK(device.heard == Texts{"A", "B", "OFF"});
}

TEST_CASE("a stop is not clean if its last bytes are lost while it waits for them") {
    Line line;
    line.expected = Verdict::CleanupFailed;
    line.sim.device<Puppet>("laser");
    SUBCASE("to a device that has forgotten the connection") {
        REQUIRE(line.connect(line.sim.tcp_link("laser")) == "done");
        device_named(line.sim, "laser").power_cycle();
    }
    SUBCASE("with the adapter") {
        REQUIRE(line.connect(line.sim.serial_link("laser")) == "done");
        line.sim.inject({.kind = FaultKind::Disconnect, .when = {.time = 1ms}});
    }
    line.send("OFF\n");
    CHECK(line.sim.finish().message.contains("4 bytes that were written had not reached"));
}

TEST_CASE("tcp: a request that is held on a closed connection does not survive a power cycle") {
    Line line;
    const auto& device = line.sim.device<Puppet>("plc");
    line.sim.inject({.kind = FaultKind::HoldRequest, .length = 5s});
    REQUIRE(line.connect(line.sim.tcp_link("plc")) == "done");
    line.send("MOVE\n");
    line.port->disconnect();
    line.sim.advance(1s);
    device_named(line.sim, "plc").power_cycle();
    line.sim.advance(1min);
    CHECK(device.heard.empty());
}

TEST_CASE("tcp: half a request does not carry over to the next connection") {
    Line line;
    line.sim.device<Puppet>("plc");
    REQUIRE(line.connect(line.sim.tcp_link("plc")) == "done");
    line.send("MOVE 1");
    REQUIRE(line.connect(*line.port) == "done");
    CHECK(line.say("STOP") == "STOP");
}

TEST_CASE("tcp: held bytes go on as soon as the outage ends, and a wedged device keeps what it has not read") {
    Line line;
    line.sim.device<Puppet>("plc");
    REQUIRE(line.connect(line.sim.tcp_link("plc")) == "done");
    SUBCASE("held") { line.sim.inject({.kind = FaultKind::HoldOutage, .length = 5s}); }
    SUBCASE("wedged") { line.sim.inject({.kind = FaultKind::Wedge, .lasts = Lasting::window(5s)}); }
    CHECK(line.say("ping", 10s) == "ping");
    CHECK(line.sim.now() == at(5003ms));
}

TEST_CASE("tcp: a device that is off answers no connect, and an idle connection costs no steps") {
    Line line;
    line.sim.device<Puppet>("plc");
    line.sim.inject({.kind = FaultKind::Reset, .lasts = Lasting::window(2s)});
    REQUIRE(line.connect(line.sim.tcp_link("plc")) == "done");
    CHECK(line.sim.now() == at(3002ms));
    line.sim.advance(24h);
    CHECK(line.say("ping") == "ping");
    CHECK(line.sim.finish().steps < 30);
}

TEST_CASE("a chaos of all kinds garbles serial lines but not TCP, and cuts requests on no plain link") {
    const auto kinds_fired = [](const std::function<Port&(Simulation&)>& link, const Chaos& chaos) {
        const Findings findings = explore(
            [&](Simulation& sim) {
                sim.chaos(chaos);
                sim.device<Puppet>("plc");
                Port& port = link(sim);
                sim.boot(application()).value();
                for (int times = 0; times < 10; ++times) {
                    std::ignore = sim.settle(sim.submit(task([&](Scope& scope) -> DeviceResult<std::string> {
                        SLUICE_TRY(port.connect(scope));
                        return ask(scope, port, "ping");
                    })));
                }
                sim.heal();
            },
            200);
        CHECK_MESSAGE(findings.passed(), findings.summary());
        std::set<std::string> fired;
        for (const Tally& tally : findings.tallies) {
            fired.insert(tally.hit > 0 ? tally.name : "");
        }
        return fired;
    };
    const auto tcp = [](Simulation& sim) -> Port& { return sim.tcp_link("plc"); };
    const auto serial = kinds_fired([](Simulation& sim) -> Port& { return sim.serial_link("plc"); }, {});
    CHECK((serial.contains("corrupt-reply") && serial.contains("cut-request")));
    CHECK_FALSE(kinds_fired([](Simulation& sim) -> Port& { return sim.link("plc"); }, {}).contains("cut-request"));
    const auto over_tcp = kinds_fired(tcp, {});
    CHECK(
        (over_tcp.contains("late-reply") && !over_tcp.contains("corrupt-reply") && !over_tcp.contains("cut-request")));
    CHECK(kinds_fired(tcp, {.kinds = {FaultKind::CorruptReply}}).contains("corrupt-reply"));
}

TEST_CASE("udp: faults lose, repeat, shorten and reorder whole datagrams") {
    const auto after = [](Fault fault) {
        Line line;
        line.sim.device<Puppet>(
            "lidar", [](Device& device, std::string_view request) { device.reply(request); }, nullptr,
            Framing::datagram());
        fault.when.nth = 1;
        line.sim.inject(fault);
        REQUIRE(line.connect(line.sim.udp_link("lidar")) == "done");
        line.send("a\n");
        line.send("b\n");
        return line.read_all(1s, Framing::datagram());
    };
    using enum FaultKind;
    CHECK(after({.kind = DropRequest}) == Texts{"b\n"});
    CHECK(after({.kind = DuplicateReply}) == Texts{"a\n", "a\n", "b\n"});
    CHECK(after({.kind = DuplicateRequest}) == Texts{"a\n", "a\n", "b\n"});
    CHECK(after({.kind = LateReply, .length = 5ms}) == Texts{"b\n", "a\n"});
    CHECK(after({.kind = HoldRequest, .length = 5ms}) == Texts{"b\n", "a\n"});
    CHECK(after({.kind = CutRequest}) == Texts{"a", "b\n"});
}

TEST_CASE("udp: a device can push to a fixed port number, but to any other only after it has heard from it") {
    for (const int local_port : {2368, 0}) {
        Line line;
        line.sim.device<Puppet>("lidar");
        REQUIRE(line.connect(line.sim.udp_link("lidar", {.local_port = local_port})) == "done");
        device_named(line.sim, "lidar").push("scan\n");
        CHECK(line.read_all().size() == (local_port != 0 ? 1 : 0));
    }
}

TEST_CASE("a stream has no datagrams, and says so") {
    Line line;
    line.sim.expect_panic("Framing::datagram()");
    line.sim.device<Puppet>("plc");
    REQUIRE(line.connect(line.sim.tcp_link("plc")) == "done");
    CHECK(line.read_all(1s, Framing::datagram()).empty());
    CHECK(line.events.count(EventKind::Threw) == 1);
}

TEST_CASE("a client's faults are at its name, and a misspelt listener fails the run") {
    Line line;
    line.expected = Verdict::ScriptUnmet;
    PortListener& console = line.sim.listener("console");
    SimulatedClient& alice = line.sim.client("alice", "console");
    line.sim.inject({.kind = FaultKind::Disconnect, .at = "alice", .when = {.reply = "QUIT"}});
    alice.connect();
    alice.send("hello\n");
    const auto port = line.run([&](Scope& scope) -> DeviceResult<std::shared_ptr<Port>> {
                              SLUICE_TRY(console.listen(scope));
                              return console.accept(scope);
                          })
                          .value();
    line.port = port.get();
    CHECK(line.read_all() == Texts{"hello"});
    alice.send("QUIT\n");
    CHECK(line.read_all().empty());
    CHECK_FALSE((alice.connected() || port->connected()));
    line.sim.client("bob", "consol");
    CHECK(line.sim.finish().message.contains("did you mean 'console'?"));
    CHECK(line.sim.finish().exercised.back().cause == "it never connects");
    CHECK_THROWS_AS(line.sim.listener("console", {.dead_after = 5s}), Misuse);
}

}  // namespace sluice::testing::network_links
