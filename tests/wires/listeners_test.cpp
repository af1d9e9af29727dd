// Listeners, simulated and real.
#include "real_world.hpp"

namespace sluice::testing::wire_listeners {

template <class World>
struct Serving : Talk<World> {
    Serving() {
        REQUIRE(this->run([&](Scope& scope) { return console.listen(scope); }).has_value());
    }

    DeviceResult<std::shared_ptr<Port>> accept(Duration limit = patience) {
        return this->run([&](Scope& scope) { return console.accept(scope, limit); });
    }

    bool gets(auto& client, std::string_view wanted) {
        std::string got;
        return this->eventually([&] { return (got += client.take()).size() >= wanted.size(); }) && got == wanted;
    }

    PortListener& console = this->listener();
};

IN_BOTH_WORLDS("listener: clients are accepted in order, each with its own bytes, even those sent before") {
    Serving<World> world;
    CHECK(fate(world.accept(10ms)) == nothing_came);
    auto& first = world.client();
    auto& second = world.client();
    first.send("from the first\n");
    second.send("from the second\n");
    const auto one = world.accept().value();
    const auto two = world.accept().value();
    CHECK(two->name() == "console#2");
    CHECK(world.read(*two) == "from the second");
    CHECK(world.read(*one) == "from the first");
    CHECK(world.write(*two, "hello") == "done");
    CHECK(world.gets(second, "hello"));
    CHECK(first.take().empty());
}

IN_BOTH_WORLDS("listener: an accept that waits is woken by a client, and one that is cancelled loses none") {
    Serving<World> world;
    const auto accepts = [&] {
        return world.runtime.submit(task([&](Scope& scope) { return world.console.accept(scope); }));
    };
    auto cancelled = accepts();
    auto waiting = accepts();
    world.runtime.advance(5ms);
    cancelled.cancel();
    world.client().send("here\n");
    CHECK(fate(world.runtime.settle(std::move(cancelled))) == "cancelled, not sent");
    CHECK(world.read(*world.runtime.settle(std::move(waiting)).value()) == "here");
}

IN_BOTH_WORLDS("listener: a client that has finished sending still gets its reply") {
    Serving<World> world;
    auto& client = world.client();
    client.send("STATUS\n");
    client.end_sending();
    const auto port = world.accept().value();
    world.runtime.advance(20ms);
    CHECK(world.read(*port) == "STATUS");
    CHECK(world.write(*port, "IDLE\n") == "done");
    CHECK(world.read(*port) == no_connection);
    CHECK(world.gets(client, "IDLE\n"));
    CHECK(world.eventually([&] { return !client.connected(); }));
    CHECK(world.connect(*port) == no_connection);
}

IN_BOTH_WORLDS("listener: writing to a client that has closed ends the connection") {
    Serving<World> world;
    auto& client = world.client();
    const auto port = world.accept().value();
    client.close();
    CHECK(world.eventually([&] { return world.write(*port, "news\n") != "done"; }));
    CHECK_FALSE(port->connected());
}

IN_BOTH_WORLDS("listener: a client that does not read holds a write up") {
    Serving<World> world;
    world.client().set_reading(false);
    const auto port = world.accept().value();
    const auto held =
        world.run([&](Scope& scope) { return ask(scope, *port, std::string(std::size_t{24} << 20U, 'x'), 300ms); });
    CHECK(held.error().message.contains("bytes could be sent"));
}

IN_BOTH_WORLDS("listener: destroying a port ends its connection, and closing the listener only those that wait") {
    Serving<World> world;
    auto& dropped = world.client();
    auto& kept = world.client();
    auto& waiting = world.client();
    CHECK(world.accept().has_value());
    const auto port = world.accept().value();
    world.console.close();
    CHECK(world.eventually([&] { return !dropped.connected() && !waiting.connected(); }));
    CHECK_FALSE(world.client().connected());
    CHECK(fate(world.accept()) == no_connection);
    kept.send("still here\n");
    CHECK(world.read(*port) == "still here");
}

IN_BOTH_WORLDS("listener: it and its ports end with the boot, and the next boot can listen again") {
    Serving<World> world;
    auto& client = world.client();
    const auto port = world.accept().value();
    world.runtime.stop();
    CHECK_FALSE(world.console.listening());
    CHECK_FALSE(port->connected());
    REQUIRE(world.runtime.boot(application()).has_value());
    CHECK(world.eventually([&] { return !client.connected(); }));
    CHECK(world.run([&](Scope& scope) { return world.console.listen(scope); }).has_value());
    CHECK(world.client().connected());
    CHECK(world.events.count(EventKind::Listening) == 3);
}

TEST_CASE("a real listener needs a numeric address and a free port number, and does not work in a simulation") {
    CHECK_THROWS_WITH_AS(TcpListener("console", "localhost", 0), doctest::Contains("numeric address"), Misuse);
    CHECK_THROWS_AS(TcpListener("console", "127.0.0.1", 65'536), Misuse);
    CHECK_THROWS_WITH_AS(UdpPort("lidar", "127.0.0.1", 1, {.local_port = -1}), doctest::Contains("local_port"), Misuse);

    const Listener taken;
    taken.listen();
    TcpListener console{"console", "127.0.0.1", taken.port()};
    const auto listen = [&](Scope& scope) { return console.listen(scope); };
    CHECK(Production{}.run(listen).error().message.contains("Address already in use"));
    Rig rig;
    CHECK(rig.run(listen).error().message.contains("cannot reach real hardware"));
    CHECK(rig.sim.finish().exercised.back().name == "the port 'console'");
}

}  // namespace sluice::testing::wire_listeners
