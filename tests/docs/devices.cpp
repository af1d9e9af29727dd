// devices.md, links.md, faults.md and incidents.md
#include <deque>

#include "context.hpp"

namespace manual::devices {

sluice::DeviceResult<> exchange(sluice::Scope& scope, sluice::Port& port) {
#include "devices-1.inc"
    return {};
}

#include "devices-2.inc"
#include "devices-3.inc"
#include "devices-4.inc"

struct ReadMeter : AnyJob<> {
    static sluice::DeviceResult<std::string> attempt(sluice::Scope& scope) {
        return scope.resources<Lab>().meter.call(scope, Measure{.channel = 3});
    }
};

struct Parrot {
    static void receive(sluice::Device& device, std::string_view line) { device.reply(std::string{line} + "\n"); }
};

TEST_CASE("The manual's driver gets in step with a meter, and reads it") {
    sluice::Simulation sim;
    sim.device<Parrot>("meter");
    sim.device<LaserModel>("laser");
    sim.boot(lab(sim.link("meter"))).value();
    CHECK(sim.settle(sim.submit(ReadMeter{})).value() == "READ 3");
}

void inject(sluice::Simulation& sim) {
#include "faults-1.inc"
}

void make_links(sluice::Simulation& sim) {
#include "links-1.inc"
}

using Survey = AnyJob<>;

void record(sluice::Port& port) {
#include "incidents-1.inc"
}

#include "incidents-2.inc"

}  // namespace manual::devices
