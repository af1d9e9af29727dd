// Stops every system call of a guest before it reaches the kernel, even those that the C library makes from within
// itself. It uses Syscall User Dispatch (Linux 5.11), which one byte of memory switches on and off.
#pragma once

#include <csignal>
#include <string_view>

#include "protocol.hpp"

namespace sluice::posix {

// Never trapped, and it leaves errno alone. An error is its negative number.
long real_call(long number, const Arguments& arguments = {});

// Prepares the calling thread, and gives its switch: calls are trapped while that is 1. Null if the kernel lacks this.
volatile char* prepare_trap();

inline constexpr std::string_view needs_a_later_kernel =
    "a guest needs Syscall User Dispatch, which came with Linux 5.11, to keep it from real hardware";

// A child of `fork` has to prepare again.
void forget_trap();

// Installs a real handler whose return is not trapped.
void catch_real_signal(int signal, void (*handler)(int, siginfo_t*, void*));

}  // namespace sluice::posix
