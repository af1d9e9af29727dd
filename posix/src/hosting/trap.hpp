// Stops every system call of a guest before it reaches the kernel, even those that the C library makes from within
// itself. It uses Syscall User Dispatch (Linux 5.11), which one byte of memory switches on and off.
#pragma once

#include <array>

namespace sluice::posix {

using Arguments = std::array<long, 6>;

// Never trapped, and it leaves errno alone. An error is its negative number.
long real_call(long number, const Arguments& arguments = {});

// Prepares the calling thread, and gives its switch: calls are trapped while that is 1. Null if the kernel lacks this.
volatile char* prepare_trap();

}  // namespace sluice::posix
