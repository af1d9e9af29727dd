// Defines a function of the C library for the whole program. A guest's call is simulated, and any other goes on.
#pragma once

#include "process/guard.hpp"
#include "thread.hpp"

// A sanitizer's own definition comes next, if there is one.
// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists
#define SLUICE_INTERPOSE(symbol, Returned, parameters, arguments, for_a_guest)                                \
    [[gnu::weak, gnu::visibility("default")]] Returned sanitized_##symbol parameters __asm__(                 \
        "__interceptor_" #symbol);                                                                            \
    [[gnu::visibility("default")]] Returned interposed_##symbol parameters __asm__(#symbol);                  \
    Returned interposed_##symbol parameters {                                                                 \
        static constinit std::atomic<void*> known = nullptr;                                                  \
        if (Thread* const self = Thread::current()) {                                                         \
            return for_a_guest;                                                                               \
        }                                                                                                     \
        return (sanitized_##symbol != nullptr ? sanitized_##symbol                                            \
                                              : runner::next_definition<Returned parameters>(known, #symbol)) \
            arguments;                                                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

namespace sluice::posix {

// Runs the function at home, and gives what it returns.
inline int at_home(Thread& thread, const auto& function) {
    int outcome = 0;
    thread.at_home([&] { outcome = function(); });
    return outcome;
}

}  // namespace sluice::posix
