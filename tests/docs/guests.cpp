// guests.md
#include <sluice/blocking.hpp>
#include <sluice/posix.hpp>

namespace manual::guests {

void serve_operators() {}

void mix(sluice::Simulation& sim) {
#include "guests-1.inc"
}

}  // namespace manual::guests
