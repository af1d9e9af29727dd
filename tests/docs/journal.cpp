#include "context.hpp"

namespace manual::journal {

struct Hardware {};

#include "journal-1.inc"

void declare(sluice::Builder<Dispenser>& builder) {
#include "journal-2.inc"
#include "journal-7.inc"
}

struct SetSpeed {
    int axis;
};
using Dispense = WellJob<>;

sluice::Result<void> dose(sluice::Scope& scope) {
#include "journal-3.inc"
#include "journal-4.inc"
    return {};
}

namespace commands {

#include "journal-5.inc"

sluice::Result<void> dose(const sluice::Journal<Dispenser>& journal) {
#include "journal-6.inc"
    return {};
}

}  // namespace commands
}  // namespace manual::journal
