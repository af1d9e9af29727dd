// Finds the C library's definition of a function that the program defines too.
#pragma once

#include <dlfcn.h>

#include <atomic>

namespace sluice::runner {

// Not a guarded static, because a sanitizer may call these while it starts.
template <class Function>
Function* next_definition(std::atomic<void*>& known, const char* symbol) {
    if (known.load(std::memory_order_relaxed) == nullptr) {
        known.store(::dlsym(RTLD_NEXT, symbol), std::memory_order_relaxed);
    }
    return reinterpret_cast<Function*>(known.load(std::memory_order_relaxed));
}

}  // namespace sluice::runner
