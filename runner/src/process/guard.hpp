// What the parts of the determinism guard share. A definition in the program comes before the C library's, also for
// calls that other libraries make, so each guard sees its call, and passes it on unless a simulated job made it.
#pragma once

#include <dlfcn.h>

#include <atomic>

#include "base/sanitizers.hpp"
#include "probe.hpp"

// The guards are weak symbols, so that a program may define its own. But clang's sanitizers define weak ones too, which
// would take precedence.
#if SLUICE_ASAN || SLUICE_TSAN
#define SLUICE_GUARD_LINKAGE [[gnu::visibility("default")]]
#else
#define SLUICE_GUARD_LINKAGE [[gnu::weak, gnu::visibility("default")]]
#endif

namespace sluice::runner {

// Not a guarded static, because a sanitizer may call these while it starts.
template <class Function>
Function* next_definition(std::atomic<void*>& known, const char* symbol) {
    if (known.load(std::memory_order_relaxed) == nullptr) {
        known.store(::dlsym(RTLD_NEXT, symbol), std::memory_order_relaxed);
    }
    return reinterpret_cast<Function*>(known.load(std::memory_order_relaxed));
}

// As `link_guard`, for guard_io.cpp.
void link_io_guard();

}  // namespace sluice::runner
