// Guarded stacks, kept per thread and across runs: a pooled one costs nanoseconds, and a fresh mapping microseconds.
#pragma once

#include <cstddef>

namespace sluice::detail {

// Lives at the top of the mapping that it describes. Below it come the usable bytes, and then the guard.
struct alignas(64) Stack {
    Stack* next_free;
    std::byte* bottom;  // the lowest usable byte
    std::size_t size;   // as asked for
    std::size_t mapped;

    static constexpr std::size_t guard_size = std::size_t{64} * 1024;

    [[nodiscard]] std::byte* top() { return reinterpret_cast<std::byte*>(this); }
    [[nodiscard]] std::size_t usable() { return static_cast<std::size_t>(top() - bottom); }
};

// Null when the system cannot map one or cannot guard it.
Stack* acquire_stack(std::size_t size);

// The stack stays mapped and untouched until this thread next acquires or trims, so its last fiber may still be on it.
void release_stack(Stack& stack);

// Frees pooled stacks, but keeps enough for an ordinary run, or for another run with that many jobs.
void trim_stacks(std::size_t jobs);

// How many stacks this thread has pooled, and a way to free all but `count` of them.
std::size_t spare_stacks();
void keep_spare_stacks(std::size_t count);

}  // namespace sluice::detail
