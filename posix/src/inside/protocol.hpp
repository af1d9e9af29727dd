// What a guest's thread asks of the simulation, and what it is answered. This folder is the code that runs inside a
// guest. It is linked into scenarios and preloaded into whole programs, so it uses nothing of the C++ library's that is
// not in a header.
#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>
#include <optional>

namespace sluice::posix {

using Arguments = std::array<long, 6>;

// The requests that are no system calls. Each gives a negative error, as those do. A time is null for no limit.
enum class Operation : std::uint16_t {
    Yield = 10'000,   //
    Lock,             // address, LockKind, whether it waits, clock, time
    Unlock,           // address, LockKind
    NewLock,          // address
    AwaitCondition,   // condition, mutex, LockKind, clock, time
    AwaitPost,        // semaphore, clock, time
    Notify,           // condition or semaphore, whether all wake
    Spawn,            // the new thread's id or where to put it, whether it is detached, function, argument
    Join,             // thread, where to put its result, whether it waits, clock, time
    Detach,           // thread
    Cancel,           // thread
    SetCancellable,   // whether it is
    TestCancel,       //
    SignalThread,     // thread, signal
    HandlerReturned,  // `Reply::mask`
    LookUp,           // a host's name; gives its IPv4 address
    RealDescriptor,   // descriptor; gives twice the simulation's own, plus one if the guest may write to it
    Frames,           // return addresses, how many
    Crashed,          // signal
    Ended,            // the thread's result
    Run,              // a `std::function<void()>`, from a guest that is linked into the scenario
    Started,          // the id of a program's process, its first thread, whether its calls are trapped
    EndStartUp,       // of a program, which is about to do what a fork would not copy
    Died,             // the status of a program's process, which has gone without a word
};

enum class LockKind : std::uint8_t {
    // The same as the C library's kinds of mutex.
    Normal,
    Recursive,
    Checked,
    Adaptive,
    // A read-write lock.
    Reading,
    Writing,
};

// Added to the kind of a mutex that tells when its holder has ended.
inline constexpr long robust_mutex = 16;

struct Request {
    [[nodiscard]] bool is(Operation operation) const { return number == static_cast<long>(operation); }

    long number = 0;
    Arguments arguments{};
    std::uint64_t site = 0;  // equal for calls from one place in the guest's code
};

// As the kernel lays it out.
struct SignalAction {
    static constexpr std::uintptr_t by_default = 0;
    static constexpr std::uintptr_t ignore = 1;

    std::uintptr_t handler = by_default;
    unsigned long flags = 0;
    std::uintptr_t restorer = 0;
    std::uint64_t mask = 0;
};

// A call that gives this is made again, after the signal's handler if there is one.
inline constexpr long repeat_call = -513;

// `AwaitCondition` gives this when it has not locked the mutex again, so that a handler can run first.
inline constexpr long still_unlocked = -514;

struct Reply {
    enum class Then : std::uint8_t { Return, RunHandler, Cancel, ShowFrames };

    long value = 0;
    Then then = Then::Return;
    int signal = 0;
    std::uintptr_t handler = 0;
    std::uint64_t mask = 0;  // of blocked signals, for after the handler
    std::optional<long> timer_value{};
};

// An address that has been passed as a number.
template <class Pointee>
Pointee* pointer(long argument) {
    return reinterpret_cast<Pointee*>(argument);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace sluice::posix
