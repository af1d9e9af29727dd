// Outages and half-open connections. The kernel's side needs a network namespace: run `tools/test --network`.
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>

#include "real_world.hpp"

namespace sluice::testing::wire_outages {

// A network with one other address, which turns each packet round, or drops it. Swapping the two addresses leaves every
// checksum as it is.
class Mirror {
public:
    Mirror() {
        // Only in a new namespace is there nothing but the loopback interface.
        const std::unique_ptr<struct if_nameindex, void (*)(struct if_nameindex*)> interfaces{if_nameindex(),
                                                                                              if_freenameindex};
        REQUIRE_MESSAGE(std::next(interfaces.get())->if_index == 0, "this needs a network namespace of its own");
        const Descriptor control{or_throw(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
        ifreq request{};
        request.ifr_flags = IFF_TUN | IFF_NO_PI;
        or_throw(ioctl(tunnel_.get(), TUNSETIFF, &request), "TUNSETIFF");
        for (const auto& [call, host] : {std::pair{SIOCSIFADDR, own}, {SIOCSIFDSTADDR, other}}) {
            const sockaddr_in address = address_of(host, 0);
            std::memcpy(&request.ifr_addr, &address, sizeof address);
            or_throw(ioctl(control.get(), call, &request), "setting an address");
        }
        request.ifr_flags = IFF_UP;
        or_throw(ioctl(control.get(), SIOCSIFFLAGS, &request), "SIOCSIFFLAGS");
        thread_ = std::jthread{[this](const std::stop_token& stop) { turn_round(stop); }};
    }

    static constexpr const char* own = "192.0.2.1";
    static constexpr const char* other = "192.0.2.2";

    std::atomic<bool> drops = false;

private:
    void turn_round(const std::stop_token& stop) {
        constexpr int source = 12;
        constexpr int destination = 16;
        while (!stop.stop_requested()) {
            std::string packet = readable(tunnel_.get(), 5ms) ? take_from(tunnel_.get()) : "";
            if (!drops && packet.size() >= destination + 4 && packet[0] >> 4 == 4) {
                std::swap_ranges(packet.begin() + source, packet.begin() + destination, packet.begin() + destination);
                give_to(tunnel_.get(), packet);
            }
        }
    }

    Descriptor tunnel_{or_throw(open("/dev/net/tun", O_RDWR | O_CLOEXEC), "/dev/net/tun")};
    std::jthread thread_;
};

struct KernelNetwork : Mirror, RealWorld {
    KernelNetwork() {
        local = own;
        remote = other;
    }

    // Acknowledgements that are still on their way must not be lost in it.
    void begin_outage() {
        runtime.advance(100ms);
        drops = true;
    }
    void end_outage() { drops = false; }
};

}  // namespace sluice::testing::wire_outages

TYPE_TO_STRING(sluice::testing::wire_outages::KernelNetwork);

namespace sluice::testing::wire_outages {

#define ON_BOTH_NETWORKS(name) TEST_CASE_TEMPLATE(name, World, SimulatedWorld, KernelNetwork)

template <class World>
struct Connected : Talk<World> {
    explicit Connected(const TcpSettings& settings = {}) : port(this->tcp(settings)) {
        REQUIRE(this->connect(port) == "done");
        REQUIRE(this->say(port, "hello") == "hello");
        heard_at = this->runtime.now();
    }

    // The kernel's timers are coarse, so this only tells whole seconds apart.
    [[nodiscard]] std::int64_t seconds() {
        return std::chrono::round<std::chrono::seconds>(this->runtime.now() - heard_at).count();
    }

    Port& port;
    Instant heard_at;
};

ON_BOTH_NETWORKS("outage: a short one loses nothing, and bytes then wait for their retransmission") {
    Connected<World> world;
    world.begin_outage();
    CHECK(world.say(world.port, "during", 2s) == silence);
    world.end_outage();
    CHECK(world.read(world.port, 500ms) == nothing_came);
    CHECK(world.read(world.port) == "during");
    CHECK(world.heard() == Texts{"hello", "during"});
}

ON_BOTH_NETWORKS("outage: no connection is made during one, and a connect that goes on succeeds after it") {
    Talk<World> world;
    Port& port = world.tcp();
    world.begin_outage();
    CHECK(world.connect(port, 300ms) == no_connection);
    auto connecting = world.runtime.submit(task([&](Scope& scope) { return port.connect(scope, patience); }));
    world.runtime.advance(500ms);
    world.end_outage();
    world.runtime.advance(200ms);
    CHECK_FALSE(port.connected());
    CHECK(world.runtime.settle(std::move(connecting)).has_value());
}

ON_BOTH_NETWORKS("outage: a long one ends the connection after dead_after, whether it is idle or not") {
    Connected<World> world{{.dead_after = 4s}};
    world.begin_outage();
    SUBCASE("idle") { CHECK(world.read(world.port) == no_connection); }
    SUBCASE("sending") { CHECK(world.say(world.port, "during") == lost_midway); }
    CHECK(world.seconds() >= 4);
    CHECK(world.seconds() <= 5);
}

ON_BOTH_NETWORKS("outage: a request that was given up does not follow those of the next connection") {
    Connected<World> world;
    world.begin_outage();
    CHECK(world.say(world.port, "MOVE", 100ms) == silence);
    world.port.disconnect();
    world.runtime.advance(50ms);
    world.end_outage();
    REQUIRE(world.connect(world.port) == "done");
    CHECK(world.say(world.port, "STOP") == "STOP");
    world.runtime.advance(2s);
    CHECK(world.heard() == Texts{"hello", "STOP"});
    CHECK(world.closed() == 0);  // the reset was lost too, so the peer still has the old connection
}

ON_BOTH_NETWORKS("outage: datagrams are lost for good") {
    Talk<World> world;
    Port& port = world.udp();
    world.begin_outage();
    REQUIRE(world.connect(port) == "done");
    CHECK(world.say(port, "during", 100ms) == silence);
    world.end_outage();
    CHECK(world.say(port, "after") == "after");
    CHECK(world.heard() == Texts{"after"});
}

ON_BOTH_NETWORKS("outage: an accepted connection ends after dead_after too") {
    Talk<World> world;
    PortListener& console = world.listener({.dead_after = 2s});
    REQUIRE(world.run([&](Scope& scope) { return console.listen(scope); }).has_value());
    auto& client = world.client();
    const auto port = world.run([&](Scope& scope) { return console.accept(scope); }).value();
    if constexpr (std::same_as<World, SimulatedWorld>) {
        client.vanish();
    } else {
        world.begin_outage();
    }
    CHECK(world.read(*port, 1s) == nothing_came);
    CHECK(world.read(*port, 3s) == no_connection);
}

ON_BOTH_NETWORKS("half-open: the host learns at its next write that the peer has forgotten the connection") {
    Connected<World> world{{.dead_after = Duration::max()}};
    world.runtime.advance(100ms);
    world.forget_connections();
    CHECK(world.read(world.port, 2s) == nothing_came);
    CHECK(world.say(world.port, "anyone?") == lost_midway);
    CHECK(world.seconds() == 2);
    CHECK(world.heard() == Texts{"hello"});
}

ON_BOTH_NETWORKS("half-open: an idle host learns it from its first probe, after half of dead_after") {
    Connected<World> world{{.dead_after = 6s}};
    world.runtime.advance(100ms);
    world.forget_connections();
    CHECK(world.read(world.port) == no_connection);
    CHECK(world.seconds() == 3);
}

}  // namespace sluice::testing::wire_outages
