// streaming.md
#include "../../scenarios/gcode/streamer.hpp"
#include "context.hpp"

namespace manual::streaming {

using namespace gcode;

DeviceResult<> converse(Scope& scope, Machine* machine, Window& window) {
#include "streaming-1.inc"
}

DeviceResult<> admit(Scope& scope, Machine* machine, sluice::PortListener& listener) {
#include "streaming-2.inc"
}

#include "streaming-3.inc"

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
