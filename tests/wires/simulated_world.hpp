// The simulated side of the conformance suite. real_world.hpp has the same members, on the kernel's ptys and sockets.
//
// The peer of either sends each line back, apart from these: "SLOW" is answered "LATE" after 300 ms, "BYE" closes the
// connection after its answer, "RESET" resets it, "DEAF" is answered and stops the reading until `listen_again`, "XOFF"
// and "XON" are answered with those bytes, "TWO" with "one" and "two", and a line of x's with its length.
#pragma once

#include <sluice/sim.hpp>

#include "core/host/executors.hpp"
#include "support/wire.hpp"

namespace sluice::testing {

inline std::vector<std::string> answers_to(std::string_view line) {
    if (line == "TWO") {
        return {"one\n", "two\n"};
    }
    if (line == "XOFF" || line == "XON") {
        return {line == "XOFF" ? "\x13stopped\n" : "\x11going\n"};
    }
    return {(line.starts_with('x') ? std::to_string(line.size()) : std::string{line}) + "\n"};
}

inline constexpr Duration slow_answer = 300ms;

struct PeerModel {
    Texts heard{};
    int closed = 0;

    static Framing framing() { return Framing::delimited().at_most(SIZE_MAX); }

    void start(Device& device) {
        device.on_disconnect([this] { ++closed; });
    }

    void receive(Device& device, std::string_view line) {
        heard.emplace_back(line.substr(0, 10));
        if (line == "SLOW") {
            return device.after(slow_answer, [&device] { device.reply("LATE\n"); });
        }
        for (const std::string& answer : line == "RESET" ? Texts{} : answers_to(line)) {
            device.reply(answer);
        }
        if (line == "BYE") {
            device.close(device.connection());
        }
        if (line == "DEAF") {
            device.set_reading(false);
        }
    }
};

struct SimulatedWorld : Simulated {
    Port& serial(const SerialSettings& settings = {}) { return sim.serial_link("peer", settings); }
    Port& udp() { return sim.udp_link("peer"); }

    Port& tcp(const TcpSettings& settings = {}) {
        sim.inject({.kind = FaultKind::Disconnect, .at = "peer", .when = {.match = "RESET"}, .optional = true});
        return sim.tcp_link("peer", settings);
    }

    // The peer's program ends, or its adapter is pulled out.
    void remove_peer(bool is_udp = false) { inject_now(is_udp ? FaultKind::Reset : FaultKind::Disconnect); }
    void listen_again() { device_named(sim, "peer").set_reading(true); }

    void begin_outage() { inject_now(FaultKind::DropOutage); }
    void end_outage() { sim.heal(); }
    void forget_connections() { device_named(sim, "peer").power_cycle(); }

    [[nodiscard]] Texts heard() const { return peer.heard; }
    [[nodiscard]] int closed() const { return peer.closed; }

    PortListener& listener(const TcpSettings& settings = {}) { return sim.listener("console", settings); }

    SimulatedClient& client() {
        SimulatedClient& made = sim.client("client " + std::to_string(++clients_), "console");
        made.connect();
        sim.advance(10ms);
        return made;
    }

    PeerModel& peer = sim.device<PeerModel>("peer");

private:
    void inject_now(FaultKind kind) {
        sim.inject({.kind = kind, .at = "peer", .lasts = Lasting::window(24h)});
        sim.advance(0s);
    }

    int clients_ = 0;
};

}  // namespace sluice::testing

TYPE_TO_STRING(sluice::testing::SimulatedWorld);
