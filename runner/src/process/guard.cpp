// The determinism guard: real clocks, sleeps, entropy and threads.
#include "guard.hpp"

#include <pthread.h>
#include <sys/random.h>
#include <sys/time.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

// clang links its sanitizers into the program, where the next definition would bypass them.
extern "C" [[gnu::weak]] int __interceptor_pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);

namespace sluice::runner {
namespace {

constexpr const char* for_clocks = "that is the real clock; use scope.now()";
constexpr const char* for_sleeps = "that sleeps for real; use scope.sleep()";
constexpr const char* for_entropy = "that is the system's entropy; use scope.random()";
constexpr const char* for_threads = "that starts a thread; submit a job, or make a blocking call through the runtime";

}  // namespace

// The assembler name keeps these apart from the headers' declarations, whose exception specifications vary.
// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists
#define SLUICE_GUARD_AS(symbol, shown, instead, Returned, parameters, arguments) \
    SLUICE_DECLARE_GUEST_CALL(symbol, Returned, parameters)                      \
    SLUICE_GUARD_LINKAGE Returned guarded_##symbol parameters __asm__(#symbol);  \
    Returned guarded_##symbol parameters {                                       \
        static constinit std::atomic<void*> known = nullptr;                     \
        SLUICE_GIVE_TO_GUEST(symbol, arguments)                                  \
        forbid(shown, instead);                                                  \
        return next_definition<Returned parameters>(known, #symbol) arguments;   \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define SLUICE_GUARD(symbol, ...) SLUICE_GUARD_AS(symbol, #symbol, __VA_ARGS__)

SLUICE_GUARD_AS(clock_gettime, "clock_gettime (as a std::chrono clock's now() does)", for_clocks, int,
                (clockid_t clock, timespec* time), (clock, time))
SLUICE_GUARD(gettimeofday, for_clocks, int, (timeval * time, void* zone), (time, zone))
SLUICE_GUARD(time, for_clocks, time_t, (time_t* copy), (copy))
SLUICE_GUARD(timespec_get, for_clocks, int, (timespec * time, int base), (time, base))
SLUICE_GUARD(clock, for_clocks, clock_t, (), ())

SLUICE_GUARD_AS(nanosleep, "nanosleep (as std::this_thread::sleep_for does)", for_sleeps, int,
                (const timespec* length, timespec* left), (length, left))
SLUICE_GUARD(clock_nanosleep, for_sleeps, int, (clockid_t clock, int flags, const timespec* length, timespec* left),
             (clock, flags, length, left))
SLUICE_GUARD(usleep, for_sleeps, int, (useconds_t length), (length))
SLUICE_GUARD(sleep, for_sleeps, unsigned, (unsigned length), (length))

SLUICE_GUARD(getrandom, for_entropy, ssize_t, (void* bytes, size_t size, unsigned flags), (bytes, size, flags))
SLUICE_GUARD(getentropy, for_entropy, int, (void* bytes, size_t size), (bytes, size))
SLUICE_GUARD(arc4random, for_entropy, std::uint32_t, (), ())
// libstdc++ may ask the processor, and make no call at all.
SLUICE_GUARD_AS(_ZNSt13random_device9_M_getvalEv, "std::random_device", for_entropy, unsigned, (void* device), (device))

SLUICE_DECLARE_GUEST_CALL(pthread_create, int, (pthread_t*, const pthread_attr_t*, void* (*)(void*), void*))
SLUICE_GUARD_LINKAGE int guarded_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                                void* (*body)(void*), void* argument) __asm__("pthread_create");

int guarded_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument) {
    static constinit std::atomic<void*> known = nullptr;
    SLUICE_GIVE_TO_GUEST(pthread_create, (thread, attributes, body, argument))
    forbid("pthread_create (as std::thread does)", for_threads);
    auto* const create = __interceptor_pthread_create != nullptr
                             ? __interceptor_pthread_create
                             : next_definition<decltype(guarded_pthread_create)>(known, "pthread_create");
    return create(thread, attributes, body, argument);
}

void link_guard() { link_io_guard(); }

}  // namespace sluice::runner
