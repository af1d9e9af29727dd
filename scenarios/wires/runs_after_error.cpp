// A controller refuses a line, and the streamer sends no more. The lines that it had already sent are run all the same.
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gcode/workshop.hpp"
#include "streaming.hpp"

namespace hazards::runs_after_error {

// Notes whether it is given a line that follows one which it has refused.
struct Controller : gcode::Grbl {
    mutable std::string refused;
    bool ran_on = false;

    std::string error_reply(std::string_view line) const {
        refused = line;
        return Grbl::error_reply(line);
    }

    void receive(sluice::Device& device, std::string_view line) {
        ran_on = ran_on || (!refused.empty() && line.starts_with("G1") && line != refused);
        Grbl::receive(device, line);
    }

    [[nodiscard]] std::string describe() const {
        return Grbl::describe() + ", last refused = " + (refused.empty() ? "none" : refused) +
               ", ran on after it = " + (ran_on ? "yes" : "no");
    }
};

struct Stream {
    static constexpr auto name = "stream";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 5min};

    sluice::Port* port;
    std::vector<std::string> lines;

    DeviceResult<> await_ok(Scope& scope) const {
        const std::string message = SLUICE_TRY(port->read(scope, gcode::messages(), 15s));
        return message == "ok" ? DeviceResult<>{} : sluice::rejected(message);
    }
};

// It keeps five lines in the controller's buffer, and nothing calls those back.
struct SendsAhead : Stream {
    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(await_greeting(scope, *port));
        for (std::size_t sent = 0, acknowledged = 0; acknowledged < lines.size(); ++acknowledged) {
            while (sent < lines.size() && sent < acknowledged + 5) {
                SLUICE_TRY(port->write(scope, lines[sent++]));
            }
            SLUICE_TRY(await_ok(scope));
        }
        return {};
    }
};

// A hold and a reset would shorten the damage. To rule it out, a line has to wait until the one before is accepted.
struct OneAtATime : Stream {
    DeviceResult<> attempt(Scope& scope) const {
        SLUICE_TRY(await_greeting(scope, *port));
        for (const std::string& line : lines) {
            SLUICE_TRY(port->write(scope, line));
            SLUICE_TRY(await_ok(scope));
            // If that `ok` was the copy of an older one, this line's `error:` comes before the report.
            const std::string next =
                SLUICE_TRY(port->exchange(scope, gcode::real_time::report, gcode::messages(), 15s));
            if (!gcode::Report::parse(next)) {
                return sluice::garbled(next);
            }
        }
        return {};
    }
};

template <class Job>
void stream(Simulation& sim) {
    auto& controller = sim.device<Controller>("grbl");
    controller.needs_homing = false;
    sim.inject({.kind = FaultKind::ExecutionError, .when = {.match = "G1", .chance = 0.02}, .at_most = 1});
    sim.always("no line is run after one that was refused", [&] { return !controller.ran_on; });
    boot(sim);
    const auto streamed = sim.settle(sim.submit(Job{{&gcode::grbl_link(sim), gcode::Zigzag{8}.lines()}}));
    sim.advance(1s);
    sluice::sometimes(sim, streamed.has_value(), "every line is accepted");
    sluice::sometimes(sim, !streamed && streamed.error().message == "error:20", "a line is refused");
}

SLUICE_SCENARIO("runs-after-error/buggy", sim) { stream<SendsAhead>(sim); }
SLUICE_SCENARIO("runs-after-error/fixed", sim) { stream<OneAtATime>(sim); }

}  // namespace hazards::runs_after_error
