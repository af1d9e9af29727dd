// Thread-local storage for a guest's thread. It is borrowed from a real thread that sleeps for ever, so the C library
// has set it up as it does for any other.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

namespace sluice::posix {

// It lies at the bottom of its thread's stack.
struct Lender {
    static constexpr std::size_t stack_size = std::size_t{4} << 20U;

    pthread_t id{};
    std::uintptr_t storage = 0;  // the base of its FS segment
    Lender* next_free = nullptr;
};

// Null if the system gives no thread.
Lender* borrow_lender();
void return_lender(Lender& lender);

// The compiler may keep the address of a thread-local across these, so use none between a switch and the switch back.
std::uintptr_t current_storage();
void switch_storage(std::uintptr_t storage);

// Gives every thread-local its first value again, but for those of the C library. Call it with the
// borrowed storage.
void reset_thread_locals();

}  // namespace sluice::posix
