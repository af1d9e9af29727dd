// A streamer counts characters. When an `ok` is overdue it sends its lines again, into a buffer that still holds them.
#include <cstddef>
#include <string>
#include <vector>

#include "gcode/workshop.hpp"
#include "streaming.hpp"

namespace hazards::resend_overrun {

// Silence does not show that the lines were lost. Their acknowledgements may only be late.
struct TrustsSilence {
    static DeviceResult<bool> buffer_is_empty(Scope& /*scope*/, sluice::Port& /*port*/, std::size_t& /*acknowledged*/) {
        return true;
    }
};

// The report comes after every `ok` that was sent before it, and an idle controller has no line left to read.
struct AsksFirst {
    static DeviceResult<bool> buffer_is_empty(Scope& scope, sluice::Port& port, std::size_t& acknowledged) {
        SLUICE_TRY(port.write(scope, gcode::real_time::report));
        for (;;) {
            const std::string message = SLUICE_TRY(port.read(scope, gcode::messages(), 15s));
            if (const auto report = gcode::Report::parse(message)) {
                return report->idle();
            }
            acknowledged += message == "ok" ? 1 : 0;
        }
    }
};

// This program only positions a stage, so a move may be repeated. A cut may not: see gcode/conversation.hpp.
template <class Recovery>
struct Stream {
    static constexpr auto name = "stream";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 5min};

    sluice::Port* port;
    std::vector<std::string> lines;
    std::size_t sent = 0;
    std::size_t acknowledged = 0;

    [[nodiscard]] bool next_line_fits() const {
        std::size_t bytes = 0;
        for (std::size_t line = acknowledged; line <= sent; ++line) {
            bytes += lines[line].size();
        }
        return bytes <= gcode::buffer_size;
    }

    DeviceResult<> attempt(Scope& scope) {
        SLUICE_TRY(await_greeting(scope, *port));
        while (acknowledged < lines.size()) {
            while (sent < lines.size() && next_line_fits()) {
                SLUICE_TRY(port->write(scope, lines[sent++]));
            }
            const DeviceResult<std::string> message = port->read(scope, gcode::messages(), 300ms);
            if (message) {
                acknowledged += *message == "ok" ? 1 : 0;
                continue;
            }
            const bool resends = SLUICE_TRY(Recovery::buffer_is_empty(scope, *port, acknowledged));
            sluice::sometimes(scope, resends && acknowledged < sent, "lines are sent again");
            sent = resends ? acknowledged : sent;
        }
        return {};
    }
};

template <class Recovery>
void stream(Simulation& sim) {
    sim.device<gcode::Grbl>("grbl").needs_homing = false;
    sim.make<gcode::OverrunCheck>(sim);
    sim.inject({.kind = FaultKind::LateReply, .when = {.match = "G1", .chance = 0.02}, .length = Span{100ms, 1s}});
    sim.inject({.kind = FaultKind::DropReply, .when = {.match = "G1", .chance = 0.01}});
    boot(sim);
    const auto streamed = sim.settle(sim.submit(Stream<Recovery>{&gcode::grbl_link(sim), gcode::Zigzag{24}.lines()}));
    sluice::sometimes(sim, streamed.has_value(), "every line is acknowledged");
}

SLUICE_SCENARIO("resend-overrun/buggy", sim) { stream<TrustsSilence>(sim); }
SLUICE_SCENARIO("resend-overrun/fixed", sim) { stream<AsksFirst>(sim); }

}  // namespace hazards::resend_overrun
