// What the parts of the determinism guard share. A definition in the program comes before the C library's, also for
// calls that other libraries make, so each guard sees its call, and passes it on unless a simulated job made it.
#pragma once

#include "base/sanitizers.hpp"
#include "next_definition.hpp"
#include "probe.hpp"

// The guards are weak symbols, so that a program may define its own. But clang's sanitizers define weak ones too, which
// would take precedence.
#if SLUICE_ASAN || SLUICE_TSAN
#define SLUICE_GUARD_LINKAGE [[gnu::visibility("default")]]
#else
#define SLUICE_GUARD_LINKAGE [[gnu::weak, gnu::visibility("default")]]
#endif

// sluice-posix defines this, and `sluice_guest_SYMBOL` for the calls that it takes from a guest at once. A guest's
// other calls go on to the C library, whose system calls it traps.
extern "C" [[gnu::weak]] bool sluice_runs_guest();

// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists
#define SLUICE_DECLARE_GUEST_CALL(symbol, Returned, parameters) \
    [[gnu::weak]] Returned guests_##symbol parameters __asm__("sluice_guest_" #symbol);
#define SLUICE_GIVE_TO_GUEST(symbol, arguments)              \
    if (guests_##symbol != nullptr && sluice_runs_guest()) { \
        return guests_##symbol arguments;                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

namespace sluice::runner {

// As `link_guard`, for guard_io.cpp.
void link_io_guard();

}  // namespace sluice::runner
