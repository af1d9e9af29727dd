// A server has two places. A laptop that leaves the network never closes its connection, and so keeps one for ever.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "devices/rig.hpp"

namespace hazards::dead_clients {

struct Session {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = Duration::max()};

    std::shared_ptr<sluice::Port> client;
    Duration idle_limit;

    DeviceResult<> attempt(Scope& scope) const {
        for (;;) {
            SLUICE_TRY(client->read(scope, sluice::Framing::delimited(), idle_limit));
            SLUICE_TRY(scope.within(5s, [this](Scope& inner) { return client->write(inner, "IDLE\n"); }));
        }
    }
};

struct Server {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = Duration::max()};

    sluice::PortListener* listener;
    Duration idle_limit;

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(listener->listen(scope));
        std::vector<sluice::HandleOf<Session>> sessions;
        for (;;) {
            std::shared_ptr<sluice::Port> client = SLUICE_TRY(listener->accept(scope));
            std::erase_if(sessions, [](const auto& session) { return session.done(); });
            if (sessions.size() < 2) {
                sessions.push_back(scope.submit(Session{std::move(client), idle_limit}));
            }
        }
    }
};

bool is_served(Simulation& sim, sluice::SimulatedClient& client) {
    client.connect();
    client.send("STATUS\n");
    sim.advance(5s);
    return client.take().starts_with("IDLE\n");
}

void serve(Simulation& sim, Duration idle_limit) {
    // As with a plain socket, nothing probes an idle connection. The default `dead_after` would be a second cure.
    sluice::PortListener& listener = sim.listener("console", {.dead_after = Duration::max()});
    sluice::SimulatedClient& laptop = sim.client("laptop", "console");
    sim.on_abort("the laptop's lid", [&] { laptop.vanish(); });
    sim.inject({.kind = FaultKind::Abort, .at = "the laptop's lid", .when = {.every = 20s}});
    boot(sim);
    sim.submit(Server{&listener, idle_limit});
    for (int visit = 0; visit < 5; ++visit) {
        sluice::sometimes(sim, !is_served(sim, laptop), "a client is turned away");
        laptop.close();
        sim.advance(1s);
    }

    sim.heal();
    sim.advance(2min);
    sluice::always(sim, is_served(sim, sim.client("operator", "console")), "an operator is served when all have left");
}

SLUICE_SCENARIO("dead-clients/buggy", sim) { serve(sim, Duration::max()); }
SLUICE_SCENARIO("dead-clients/fixed", sim) { serve(sim, 1min); }

}  // namespace hazards::dead_clients
