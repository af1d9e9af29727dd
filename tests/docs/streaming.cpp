// streaming.md
#include "../../scenarios/gcode/streamer.hpp"
#include "context.hpp"

namespace manual::streaming {

using namespace gcode;

void serve(const std::string& path, const std::string& text) {
#include "streaming-1.inc"
}

DeviceResult<> converse(Scope& scope, Machine* machine, Window& window) {
#include "streaming-2.inc"
}

DeviceResult<> send(Scope& scope, sluice::Port& port, Window& window, const Program& program) {
#include "streaming-3.inc"
    return {};
}

DeviceResult<> admit(Scope& scope, Machine* machine, sluice::PortListener& listener) {
#include "streaming-4.inc"
}

#include "streaming-5.inc"

struct Flood : AnyJob<> {
    sluice::Port* port;

    DeviceResult<std::string> attempt(Scope& scope) const {
        SLUICE_TRY(port->connect(scope));
        return port->exchange(scope, "A\nB\n?", sluice::Framing::fixed(10), 1s);
    }
};

TEST_CASE("The manual's streaming model answers a real-time byte ahead of its lines") {
    sluice::Simulation sim;
    sim.device<Plotter>("plotter");
    sim.boot(sluice::Builder<>{}.declare(sluice::lanes<manual::Lanes>())).value();
    CHECK(sim.settle(sim.submit(Flood{{}, &sim.serial_link("plotter")})).value() == "<0>\nok\nok\n");
}

}  // namespace manual::streaming
