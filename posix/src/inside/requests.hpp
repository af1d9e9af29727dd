// How code inside a guest makes its requests.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "protocol.hpp"

namespace sluice::posix {

struct OwnThread {
    bool is_guest = false;
    std::uintptr_t stack_bottom = 0;
    std::uintptr_t stack_top = UINTPTR_MAX;
    std::uintptr_t first_frame = 0;
    std::uintptr_t caller = 0;  // the instruction after the latest call into Sluice
    std::uintptr_t depth = 0;   // of the stack at that call
    void* result = nullptr;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local OwnThread own_thread;

inline void note_caller(const void* instruction, const void* frame) {
    own_thread.caller = reinterpret_cast<std::uintptr_t>(instruction);
    own_thread.depth = own_thread.first_frame - reinterpret_cast<std::uintptr_t>(frame);
}

// Gives the outcome, once any signal handlers have run. It does not return if the thread is cancelled or killed.
long request(long number, const Arguments& arguments);

template <class Value>
long as_argument(Value value) {
    if constexpr (std::is_null_pointer_v<Value>) {
        return 0;
    } else if constexpr (std::is_pointer_v<Value>) {
        return reinterpret_cast<long>(value);
    } else {
        return static_cast<long>(value);
    }
}

long call(auto number, auto... arguments) { return request(as_argument(number), {as_argument(arguments)...}); }

// Unwinds the thread, as `pthread_exit` does.
[[noreturn]] void leave_thread(void* result);

// linked/ and preload/ each define the rest.

// Gives control to the simulation, and returns when it is this thread's turn again.
Reply ask(const Request& request);

// Makes the `mmap` of a descriptor that belongs to the simulation's process.
long map_real_file(Arguments arguments, bool is_writable);

// The simulation has joined or detached that thread.
void let_go_of_thread(pthread_t thread, bool is_joined);

}  // namespace sluice::posix
