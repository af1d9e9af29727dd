#include "requests.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unwind.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "trap.hpp"

namespace sluice::posix {

namespace {

// It touches nothing but the process's own memory, or reads what does not change, so it goes to the kernel as it is.
bool is_harmless(long number, const Arguments& arguments) {
    switch (number) {
        case SYS_sigaltstack: return arguments[0] == 0;  // AddressSanitizer asks at each throw
        case SYS_brk:
        case SYS_munmap:
        case SYS_mremap:
        case SYS_mprotect:
        case SYS_madvise:
        case SYS_msync:
        case SYS_getuid:
        case SYS_geteuid:
        case SYS_getgid:
        case SYS_getegid:
        case SYS_getresuid:
        case SYS_getresgid:
        case SYS_getgroups:
        case SYS_clock_getres:
        case SYS_sched_get_priority_min:
        case SYS_sched_get_priority_max: return true;
        default: return false;
    }
}

// The guest is about to end, so the unwinder may use real locks.
Reply show_frames() {
    struct Frames {
        std::array<std::uintptr_t, 48> addresses{};
        std::size_t count = 0;
    } frames;
    own_thread.is_guest = false;
    _Unwind_Backtrace(
        [](_Unwind_Context* context, void* erased) {
            auto& found = *static_cast<Frames*>(erased);
            const std::uintptr_t address = _Unwind_GetIP(context);
            found.count = address == own_thread.caller ? 0 : found.count;  // the frames before it are Sluice's
            found.addresses[found.count++] = address;
            return found.count < found.addresses.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
        },
        &frames);
    return ask({as_argument(Operation::Frames), {as_argument(frames.addresses.data()), as_argument(frames.count)}});
}

// Every handler is given three arguments, as the kernel does on this processor.
__attribute__((no_sanitize("undefined"))) void run_handler(const Reply& reply) {
    siginfo_t information{};
    information.si_signo = reply.signal;
    information.si_code = reply.timer_value ? SI_TIMER : SI_USER;
    information.si_value.sival_ptr = pointer<void>(reply.timer_value.value_or(0));
    ucontext_t context{};
    pointer<void(int, siginfo_t*, void*)>(static_cast<long>(reply.handler))(reply.signal, &information, &context);
}

long exchange(const Request& first) {
    for (;;) {
        Reply reply = ask(first);
        const long outcome = reply.value;
        while (reply.then != Reply::Then::Return) {
            if (reply.then == Reply::Then::Cancel) {
                leave_thread(PTHREAD_CANCELED);  // NOLINT(performance-no-int-to-ptr)
            } else if (reply.then == Reply::Then::ShowFrames) {
                reply = show_frames();
            } else {
                run_handler(reply);
                reply = ask({as_argument(Operation::HandlerReturned), {as_argument(reply.mask)}});
            }
        }
        if (outcome != repeat_call) {
            return outcome;
        }
    }
}

long map(Arguments arguments) {
    if ((arguments[3] & MAP_ANONYMOUS) != 0) {
        // A guest cannot fork, so it could share this only with other runs.
        arguments[3] = (arguments[3] & ~MAP_TYPE) | MAP_PRIVATE;
        return real_call(SYS_mmap, arguments);
    }
    const long found = exchange({as_argument(Operation::RealDescriptor), {arguments[4]}});
    const bool is_writable = found % 2 == 1;
    if (found < 0 || (!is_writable && (arguments[3] & MAP_SHARED) != 0 && (arguments[2] & PROT_WRITE) != 0)) {
        return found < 0 ? found : -EACCES;
    }
    arguments[4] = found / 2;
    return map_real_file(arguments, is_writable);
}

}  // namespace

long request(long number, const Arguments& arguments) {
    if (is_harmless(number, arguments)) {
        return real_call(number, arguments);
    }
    if (number == SYS_mmap) {
        return map(arguments);
    }
    if (number == SYS_exit) {
        return exchange({as_argument(Operation::Ended), {as_argument(own_thread.result)}});
    }
    // An address has 47 bits. The depth tells apart the callers of a wrapper that was not inlined.
    return exchange({number, arguments, own_thread.caller ^ (own_thread.depth << 44U)});
}

}  // namespace sluice::posix
