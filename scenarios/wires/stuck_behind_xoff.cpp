// Noise on a line with software flow control looks like XOFF. No XON follows, so the command that turns a heater off
// stays in the host's own buffer, although its write has succeeded.
#include <string>
#include <string_view>

#include "devices/rig.hpp"

namespace hazards::stuck_behind_xoff {

struct Heater {
    bool on = false;

    void receive(sluice::Device& device, std::string_view line) {
        const bool known = line == "ON" || line == "OFF";
        on = known ? line == "ON" : on;
        device.reply(known ? std::string{line} + "\n" : "ERR\n");
    }

    [[nodiscard]] std::string describe() const { return on ? "heat = on" : "heat = off"; }
};

// Each repeat joins the queue behind the first.
struct AsksAgain {
    static void recover(sluice::Port& port) { port.discard(); }
};

// A new connection drops the bytes that wait, and forgets the XOFF.
struct Reopens {
    static void recover(sluice::Port& port) { port.disconnect(); }
};

template <class Recovery>
struct Bake {
    static constexpr auto name = "bake";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1min};
    static constexpr auto cleanup_timeout = 1min;

    sluice::Port* port;

    // The limit has to be longer than any pause that the device asks for in earnest.
    DeviceResult<> command(Scope& scope, const std::string& word) const {
        SLUICE_TRY(port->connect(scope));
        const std::string echo = SLUICE_TRY(port->exchange(scope, word + "\n", sluice::Framing::delimited(), 2s));
        return echo == word ? DeviceResult<>{} : sluice::garbled(echo);
    }

    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(command(scope, "ON"));
        SLUICE_TRY(scope.sleep(5s));
        return {};
    }

    DeviceResult<> cleanup(Scope& scope) const {
        while (!command(scope, "OFF")) {
            SLUICE_TRY(scope.sleep(100ms));
            Recovery::recover(*port);
        }
        return {};
    }
};

template <class Recovery>
void bake(Simulation& sim) {
    sluice::Port& port = sim.serial_link("heater", {.flow_control = sluice::FlowControl::XonXoff});
    const auto& heater = sim.device<Heater>("heater");
    sim.inject(
        {.kind = FaultKind::Unsolicited, .when = {.chance = 0.1, .delay = Span{0s, 6s}}, .text = "\x13", .at_most = 1});
    sim.never_for(30s, "the heater stays on", [&] { return heater.on; });
    boot(sim);
    const auto baked = sim.settle(sim.submit(Bake<Recovery>{&port}));
    sluice::sometimes(sim, baked && sim.now() > sluice::Instant{7s}, "the heater goes off after an XOFF");
}

SLUICE_SCENARIO("stuck-behind-xoff/buggy", sim) { bake<AsksAgain>(sim); }
SLUICE_SCENARIO("stuck-behind-xoff/fixed", sim) { bake<Reopens>(sim); }

}  // namespace hazards::stuck_behind_xoff
