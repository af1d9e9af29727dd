// Defines functions of the C library for the whole program. A guest's call is simulated, and any other goes on.
#pragma once

#include <algorithm>
#include <cerrno>

#include "process/next_definition.hpp"
#include "requests.hpp"

// `real_SYMBOL` calls the next definition, which is a sanitizer's if there is one.
// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists
#define SLUICE_DECLARE_REAL(symbol, Returned, parameters, arguments)                                          \
    [[gnu::weak, gnu::visibility("default")]] Returned sanitized_##symbol parameters __asm__(                 \
        "__interceptor_" #symbol);                                                                            \
    static Returned real_##symbol parameters {                                                                \
        static constinit std::atomic<void*> known = nullptr;                                                  \
        return (sanitized_##symbol != nullptr ? sanitized_##symbol                                            \
                                              : runner::next_definition<Returned parameters>(known, #symbol)) \
            arguments;                                                                                        \
    }

#define SLUICE_INTERPOSE(symbol, Returned, parameters, arguments, ...)                       \
    SLUICE_DECLARE_REAL(symbol, Returned, parameters, arguments)                             \
    [[gnu::visibility("default")]] Returned interposed_##symbol parameters __asm__(#symbol); \
    Returned interposed_##symbol parameters {                                                \
        if (!own_thread.is_guest) {                                                          \
            return real_##symbol arguments;                                                  \
        }                                                                                    \
        note_caller(__builtin_return_address(0), __builtin_frame_address(0));                \
        return __VA_ARGS__;                                                                  \
    }

// For a function that the runner's guard defines too. In a scenario, the guard hands a guest's calls to this one.
#ifdef SLUICE_PRELOAD
#define SLUICE_INTERPOSE_GUARDED SLUICE_INTERPOSE
#else
#define SLUICE_INTERPOSE_GUARDED(symbol, Returned, parameters, arguments, ...)                               \
    [[gnu::visibility("default")]] Returned interposed_##symbol parameters __asm__("sluice_guest_" #symbol); \
    Returned interposed_##symbol parameters {                                                                \
        note_caller(__builtin_return_address(0), __builtin_frame_address(0));                                \
        return __VA_ARGS__;                                                                                  \
    }
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace sluice::posix {

// As the functions of pthreads report an error.
inline int as_error_number(long outcome) { return static_cast<int>(-outcome); }

// As the other functions do.
inline long with_errno(long outcome) {
    if (outcome < 0) {
        errno = static_cast<int>(-outcome);
    }
    return std::max(outcome, -1L);
}

inline int as_status(long outcome) { return static_cast<int>(with_errno(outcome)); }

}  // namespace sluice::posix
