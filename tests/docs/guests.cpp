// guests.md and rigs.md
#include <sluice/blocking.hpp>
#include <sluice/posix.hpp>
#include <sluice/rig.hpp>

namespace manual::guests {

int log_registers(const char* /*path*/) { return 0; }
void serve_operators() {}

void attach(sluice::Simulation& sim) {
#include "guests-1.inc"
}

void mix(sluice::Simulation& sim) {
#include "guests-2.inc"
}

struct Pump {
    bool running = false;
    void receive(sluice::Device& /*device*/, std::string_view line) { running = line == "RUN"; }
};

#include "rigs-1.inc"

}  // namespace manual::guests
