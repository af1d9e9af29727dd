// The runtime's own threads.
#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace sluice::detail {

// It takes none of the application's signals, so they interrupt no SDK. `name` has at most 15 characters.
std::thread start_quiet_thread(const char* name, auto body) {
    struct Blocked {
        Blocked() {
            sigset_t all;
            sigfillset(&all);
            for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
                sigdelset(&all, fault);
            }
            pthread_sigmask(SIG_BLOCK, &all, &before);
        }
        ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
        sigset_t before{};
    } const inherited;
    return std::thread{[name, kept = std::move(body)]() mutable {
        pthread_setname_np(pthread_self(), name);
        kept();
    }};
}

}  // namespace sluice::detail
