// The runtime's own threads.
#pragma once

#include <pthread.h>

#include <csignal>
#include <initializer_list>
#include <thread>
#include <utility>

namespace sluice::detail {

// For a thread that runs none of the user's code, and so should take none of the application's signals.
inline sigset_t all_signals_but_faults() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
        sigdelset(&blocked, fault);
    }
    return blocked;
}

// For a thread that runs blocking calls. A process that such a call starts inherits the mask, so it blocks only the two
// signals by which a failed write would end this process.
inline sigset_t signals_of_failed_writes() {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    return blocked;
}

// It blocks these signals beside those that the calling thread does. `name` has at most 15 characters.
std::thread start_quiet_thread(const char* name, const sigset_t& blocked, auto body) {
    struct Blocking {
        explicit Blocking(const sigset_t& more) { pthread_sigmask(SIG_BLOCK, &more, &before); }
        ~Blocking() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
        sigset_t before{};
    } const inherited{blocked};
    return std::thread{[name, kept = std::move(body)]() mutable {
        pthread_setname_np(pthread_self(), name);
        kept();
    }};
}

}  // namespace sluice::detail
