// The same jobs and the same expectations, against simulated links and against the kernel.
#include "real_world.hpp"

namespace sluice::testing::wire_ports {

// More than the kernel's buffers grow to.
const std::string flood(std::size_t{24} << 20U, 'x');

IN_BOTH_WORLDS("tcp: it connects, exchanges frames, and the peer learns of a close") {
    Talk<World> world;
    Port& port = world.tcp();
    CHECK(world.say(port, "early") == no_connection);
    REQUIRE(world.connect(port) == "done");
    CHECK(world.say(port, "TWO") == "one");
    CHECK(world.read(port) == "two");
    CHECK(world.closed() == 0);
    port.disconnect();
    CHECK(world.eventually([&] { return world.closed() == 1; }));
}

IN_BOTH_WORLDS("tcp: a connection is refused where nothing listens") {
    Talk<World> world;
    Port& port = world.tcp();
    world.remove_peer();
    CHECK(world.connect(port) == no_connection);
}

IN_BOTH_WORLDS("tcp: what the peer sent before it closed can still be read") {
    Talk<World> world;
    Port& port = world.tcp();
    REQUIRE(world.connect(port) == "done");
    CHECK(world.write(port, "BYE\n") == "done");
    CHECK(world.eventually([&] { return !port.connected(); }));
    CHECK(world.read(port) == "BYE");
    CHECK(world.read(port) == no_connection);
    CHECK(world.write(port, "more\n") == no_connection);
}

IN_BOTH_WORLDS("tcp: a reset ends the exchange in doubt, and a new connection works") {
    Talk<World> world;
    Port& port = world.tcp();
    REQUIRE(world.connect(port) == "done");
    CHECK(world.say(port, "RESET") == lost_midway);
    REQUIRE(world.connect(port) == "done");
    CHECK(world.say(port, "again") == "again");
}

IN_BOTH_WORLDS("tcp: a peer that does not read holds a write up, and loses nothing") {
    Talk<World> world;
    Port& port = world.tcp();
    REQUIRE(world.connect(port) == "done");
    REQUIRE(world.say(port, "DEAF") == "DEAF");
    auto writing = world.runtime.submit(task([&](Scope& scope) { return ask(scope, port, flood, patience); }));
    world.runtime.advance(500ms);
    std::size_t sent = 0;
    for (const Seen& seen : world.events.of(EventKind::Sent)) {
        sent += seen.text.size();
    }
    CHECK(sent < flood.size() / 2);
    world.listen_again();
    CHECK(world.runtime.settle(std::move(writing)) == std::to_string(flood.size()));
}

IN_BOTH_WORLDS("tcp: dead_after also ends a connection whose peer leaves its buffer full") {
    Talk<World> world;
    Port& port = world.tcp({.dead_after = 2s});
    REQUIRE(world.connect(port) == "done");
    REQUIRE(world.say(port, "DEAF") == "DEAF");
    CHECK(world.write(port, flood) == lost_midway);
}

IN_BOTH_WORLDS("tcp: the bytes that are written just before a stop arrive") {
    Talk<World> world;
    Port& port = world.tcp();
    REQUIRE(world.connect(port) == "done");
    CHECK(world.write(port, "last\n") == "done");
    world.runtime.stop();
    CHECK(soon([&] { return world.heard() == Texts{"last"}; }));
}

IN_BOTH_WORLDS("a reply to an old connection reaches the new one on a serial line, and not on TCP or UDP") {
    Talk<World> world;
    Port* port = nullptr;
    std::string expected = nothing_came;
    SUBCASE("tcp") { port = &world.tcp(); }
    SUBCASE("udp") { port = &world.udp(); }
    SUBCASE("serial") {
        port = &world.serial();
        expected = "LATE";
    }
    REQUIRE(world.connect(*port) == "done");
    CHECK(world.write(*port, "SLOW\n") == "done");
    REQUIRE(world.eventually([&] { return !world.heard().empty(); }));
    REQUIRE(world.connect(*port) == "done");
    CHECK(world.read(*port, expected == "LATE" ? patience : slow_answer * 2) == expected);
}

IN_BOTH_WORLDS("serial: it exchanges frames, until its adapter is pulled out") {
    Talk<World> world;
    Port& port = world.serial({.baud = 115'200, .parity = Parity::Even});
    REQUIRE(world.connect(port) == "done");
    CHECK(world.say(port, std::string(20'000, 'x')) == "20000");
    CHECK(world.write(port, "TWO\n") == "done");
    CHECK(world.read(port, patience, Framing::silence(500ms)) == "one\ntwo\n");
    world.remove_peer();
    CHECK(world.read(port) == no_connection);
    CHECK(world.connect(port) == no_connection);
}

IN_BOTH_WORLDS("serial: XOFF holds a write up and is no data, and a new connection forgets it") {
    Talk<World> world;
    Port& port = world.serial({.baud = 115'200, .flow_control = FlowControl::XonXoff});
    REQUIRE(world.connect(port) == "done");
    CHECK(world.say(port, "XOFF") == "stopped");
    const auto held = world.run([&](Scope& scope) { return ask(scope, port, std::string(100'000, 'x'), 300ms); });
    CHECK(held.error().trouble == Trouble::TimedOut);
    CHECK(held.error().message.contains("bytes could be sent"));
    CHECK(world.heard() == Texts{"XOFF"});
    REQUIRE(world.connect(port) == "done");
    CHECK(world.say(port, "again") == "again");
}

IN_BOTH_WORLDS("control lines: a break can be sent on a serial port, and other ports have no lines") {
    Talk<World> world;
    Port* port = nullptr;
    std::string expected = "done";
    SUBCASE("serial") { port = &world.serial(); }
    SUBCASE("tcp") {
        port = &world.tcp();
        expected = "rejected, not sent";
    }
    const auto send_break = [&] {
        return fate(world.run([&](Scope& scope) { return port->send_break(scope, 10ms); }));
    };
    CHECK(send_break() == no_connection);
    REQUIRE(world.connect(*port) == "done");
    CHECK(send_break() == expected);
    CHECK(texts_of(world.events, EventKind::LineChanged) ==
          (expected == "done" ? Texts{"a break begins", "the break ends"} : Texts{}));
    CHECK(world.say(*port, "after") == "after");
}

IN_BOTH_WORLDS("udp: datagrams keep their ends, up to the largest") {
    Talk<World> world;
    Port& port = world.udp();
    REQUIRE(world.connect(port) == "done");
    CHECK(world.write(port, "TWO") == "done");
    CHECK(world.write(port, std::string(65'507, 'x')) == "done");
    CHECK(world.write(port, std::string(65'508, 'x')) == "rejected, not sent");
    CHECK(world.eventually([&] { return world.events.count(EventKind::Arrived) == 3; }));
    CHECK(world.read(port, patience, Framing::datagram()) == "one\n");
    CHECK(world.read(port, patience, Framing::datagram().at_most(3)) == "defect, not sent");
    CHECK(world.read(port, patience, Framing::datagram()) == "65507\n");
}

IN_BOTH_WORLDS("udp: a later datagram overtakes a slow one") {
    Talk<World> world;
    Port& port = world.udp();
    REQUIRE(world.connect(port) == "done");
    CHECK(world.run([&](Scope& scope) -> DeviceResult<std::string> {
        SLUICE_TRY(port.write(scope, "SLOW"));
        return ask(scope, port, "quick", patience);
    }) == "quick");
    CHECK(world.read(port) == "LATE");
}

IN_BOTH_WORLDS("udp: a peer that is absent is only silence") {
    Talk<World> world;
    Port& port = world.udp();
    world.remove_peer(true);
    REQUIRE(world.connect(port) == "done");
    for (int times = 0; times < 3; ++times) {
        CHECK(world.write(port, "anyone?") == "done");
    }
    CHECK(world.say(port, "anyone?", 50ms) == silence);
    CHECK(port.connected());
}

IN_BOTH_WORLDS("settings that no link could have are refused") {
    World world;
    CHECK_THROWS_WITH_AS(world.tcp({.dead_after = 1s}), doctest::Contains("dead_after"), Misuse);
    CHECK_THROWS_WITH_AS(world.listener({.dead_after = 0s}), doctest::Contains("dead_after"), Misuse);
    for (const SerialSettings& settings :
         std::vector<SerialSettings>{{.baud = 0},
                                     {.data_bits = 9},
                                     {.stop_bits = 0},
                                     {.flow_control = FlowControl::RtsCts, .rs485 = Rs485Settings{}},
                                     {.rs485 = Rs485Settings{.after_sending = 101ms}},
                                     {.rs485 = Rs485Settings{.before_sending = 500us}}}) {
        CHECK_THROWS_WITH_AS(world.serial(settings), doctest::Contains("'peer'"), Misuse);
    }
}

}  // namespace sluice::testing::wire_ports
