// The cases of plain/, on the real kernel and as a guest. Their peer is that of tests/wires/.
#include <sluice/posix.hpp>

#include "plain/probe.hpp"
#include "wires/real_world.hpp"

namespace sluice::testing::differential {

using plain::Probe;

void agree(const plain::Case& one) {
    const auto code = one.code;
    const Folder folder;
    Probe real{folder.path};
    if (!one.needs_peer) {
        code(real);
    } else {
        Pty pty{real.path};
        RealPeer peer;
        Listener listener;
        listener.listen();
        real.tcp_port = listener.port();
        Descriptor datagrams{socket(AF_INET, SOCK_DGRAM, 0)};
        sockaddr_in address = address_of("127.0.0.1", 0);
        socklen_t size = sizeof address;
        or_throw(bind(datagrams.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
        getsockname(datagrams.get(), reinterpret_cast<sockaddr*>(&address), &size);
        real.udp_port = ntohs(address.sin_port);
        peer.add(RealPeer::Kind::Stream, std::move(pty.master));
        peer.add(RealPeer::Kind::Listener, std::move(listener.socket));
        peer.add(RealPeer::Kind::Datagrams, std::move(datagrams));
        code(real);
    }
    REQUIRE(!real.notes.empty());
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        Probe simulated{.folder = folder.path, .tcp_port = 1, .udp_port = 2};
        Rig rig{{.seed = seed}};
        for (const char* const name : {"serial", "tcp", "udp"}) {
            rig.sim.device<PeerModel>(name);
        }
        rig.sim.inject({.kind = FaultKind::Disconnect, .when = {.match = "RESET"}, .optional = true});
        Guest& program = guest(rig.sim, "program");
        program.attach(simulated.path, rig.sim.serial_link("serial", {.baud = 115'200}));
        program.attach("127.0.0.1:1", rig.sim.tcp_link("tcp"));
        program.attach("127.0.0.1:2", rig.sim.udp_link("udp"));
        CHECK_NOTHROW(program.run([&] { code(simulated); }));
        INFO(rig.sim.finish().message);
        const auto [ours, theirs] = std::ranges::mismatch(simulated.notes, real.notes);
        INFO("note ", ours - simulated.notes.begin());
        REQUIRE((ours != simulated.notes.end() ? *ours : "") == (theirs != real.notes.end() ? *theirs : ""));
    }
}

TEST_CASE("plain POSIX code notes the same on the kernel and as a guest") {
    CHECK(plain::cases().size() > 10);
    for (const auto& [name, one] : plain::cases()) {
        SUBCASE(name.c_str()) { agree(one); }
    }
}

}  // namespace sluice::testing::differential
