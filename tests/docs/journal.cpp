#include "context.hpp"

namespace manual::journal {

struct Hardware {};

#include "journal-1.inc"

void declare(sluice::Builder<Dispenser>& builder) {
#include "journal-2.inc"
}

sluice::Result<void> dose(sluice::Scope& scope) {
#include "journal-3.inc"
    return {};
}

namespace commands {

#include "journal-4.inc"

}  // namespace commands
}  // namespace manual::journal
