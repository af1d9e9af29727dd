// Joining, cancelling and ending threads. linked/ and preload/ each start them in their own way.
#include <sys/syscall.h>

#include <cstdio>

#include "interpose.hpp"

namespace sluice::posix {

namespace {

int join(pthread_t thread, void** result, bool waits, clockid_t clock = CLOCK_REALTIME,
         const timespec* time = nullptr) {
    const long outcome = call(Operation::Join, thread, result, waits, clock, time);
    if (outcome == 0) {
        let_go_of_thread(thread, true);
    }
    return as_error_number(outcome);
}

int detach(pthread_t thread) {
    const long outcome = call(Operation::Detach, thread);
    if (outcome == 0) {
        let_go_of_thread(thread, false);
    }
    return as_error_number(outcome);
}

int set_cancel_state(int state, int* old) {
    if (state != PTHREAD_CANCEL_ENABLE && state != PTHREAD_CANCEL_DISABLE) {
        return EINVAL;
    }
    const bool was_enabled = call(Operation::SetCancellable, state == PTHREAD_CANCEL_ENABLE) != 0;
    if (old != nullptr) {
        *old = was_enabled ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE;
    }
    return 0;
}

}  // namespace

SLUICE_INTERPOSE(pthread_join, int, (pthread_t thread, void** result), (thread, result), join(thread, result, true))
SLUICE_INTERPOSE(pthread_tryjoin_np, int, (pthread_t thread, void** result), (thread, result),
                 join(thread, result, false))
SLUICE_INTERPOSE(pthread_timedjoin_np, int, (pthread_t thread, void** result, const timespec* time),
                 (thread, result, time), join(thread, result, true, CLOCK_REALTIME, time))
SLUICE_INTERPOSE(pthread_clockjoin_np, int, (pthread_t thread, void** result, clockid_t clock, const timespec* time),
                 (thread, result, clock, time), join(thread, result, true, clock, time))
SLUICE_INTERPOSE(pthread_detach, int, (pthread_t thread), (thread), detach(thread))
SLUICE_INTERPOSE(pthread_cancel, int, (pthread_t thread), (thread), as_error_number(call(Operation::Cancel, thread)))
SLUICE_INTERPOSE(pthread_setcancelstate, int, (int state, int* old), (state, old), set_cancel_state(state, old))
SLUICE_INTERPOSE(pthread_testcancel, void, (), (), static_cast<void>(call(Operation::TestCancel)))
SLUICE_INTERPOSE(pthread_kill, int, (pthread_t thread, int signal), (thread, signal),
                 as_error_number(call(Operation::SignalThread, thread, signal)))
SLUICE_INTERPOSE(pthread_exit, void, (void* result), (result), leave_thread(result))

// The C library would write another thread's name to a file in /proc, under that thread's real id.
SLUICE_INTERPOSE(pthread_setname_np, int, (pthread_t thread, const char* name), (thread, name), 0)

// These take the C library's own locks before their system call, so a guest must not be killed there.
SLUICE_INTERPOSE(fork, pid_t, (), (), as_status(call(SYS_fork, "fork", SYS_fork)))
SLUICE_INTERPOSE(system, int, (const char* command), (command), as_status(call(SYS_fork, "system", SYS_fork)))
SLUICE_INTERPOSE(popen, FILE*, (const char* command, const char* mode), (command, mode),
                 (call(SYS_fork, "popen", SYS_fork), nullptr))

void leave_thread(void* result) {
    own_thread.result = result;
    call(Operation::SetCancellable, false);
    real_pthread_exit(result);
    __builtin_unreachable();
}

}  // namespace sluice::posix
