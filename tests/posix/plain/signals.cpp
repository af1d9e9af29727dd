// Handlers, masks and timers.
#include <semaphore.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include <array>
#include <csignal>
#include <thread>

#include "probe.hpp"

namespace plain {

volatile std::sig_atomic_t signals_seen = 0;

PLAIN_CASE("signals: handlers, masks, alarm, EINTR and SIGPIPE", false) {
    signals_seen = 0;
    struct sigaction counting{};
    struct sigaction old_alarm{};
    struct sigaction old_pipe{};
    counting.sa_handler = [](int) { signals_seen = signals_seen + 1; };
    sigaction(SIGALRM, &counting, &old_alarm);
    sigaction(SIGPIPE, &counting, &old_pipe);
    std::array<int, 2> ends{};
    NOTE(pipe(ends.data()));
    NOTE(alarm(9));
    NOTE(alarm(1) > 0);
    char byte = 0;
    NOTE(read(ends[0], &byte, 1));
    close(ends[0]);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGPIPE);
    NOTE(pthread_sigmask(SIG_BLOCK, &mask, nullptr));
    NOTE(write(ends[1], "x", 1));
    NOTE(signals_seen);
    NOTE(pthread_sigmask(SIG_UNBLOCK, &mask, nullptr));
    NOTE(raise(SIGALRM));
    NOTE(signals_seen);
    close(ends[1]);
    sigaction(SIGALRM, &old_alarm, nullptr);
    sigaction(SIGPIPE, &old_pipe, nullptr);
}

// Each case has only one thread when a signal is sent to the process, apart from those that block it.
class Handled {
public:
    Handled(int signal, void (*handler)(int), int flags = 0) : signal_(signal) {
        struct sigaction action{};
        action.sa_handler = handler;
        action.sa_flags = flags;
        sigaction(signal, &action, &old_);
        sigemptyset(&only);
        sigaddset(&only, signal);
        signals_seen = 0;
    }
    Handled(const Handled&) = delete;
    Handled& operator=(const Handled&) = delete;
    ~Handled() {
        pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
        sigaction(signal_, &old_, nullptr);
    }

    sigset_t only{};

private:
    int signal_;
    struct sigaction old_{};
};

void count_signal(int /*signal*/) { signals_seen = signals_seen + 1; }

PLAIN_CASE("waiting for a signal that is blocked: sigwait, signalfd, ppoll and sigsuspend", false) {
    const Handled handled{SIGUSR1, count_signal};
    sigset_t none;
    sigemptyset(&none);
    const timespec brief{0, 1'000'000};
    NOTE(pthread_sigmask(SIG_BLOCK, &handled.only, nullptr));
    NOTE(sigtimedwait(&handled.only, nullptr, &brief));
    sigset_t pending;
    NOTE(raise(SIGUSR1) + sigpending(&pending) + sigismember(&pending, SIGUSR1));
    NOTE(sigtimedwait(&handled.only, nullptr, &brief));

    const int file = signalfd(-1, &handled.only, SFD_NONBLOCK);
    signalfd_siginfo information{};
    NOTE(read(file, &information, sizeof information));
    raise(SIGUSR1);
    probe.note_events(file, POLLIN, long_enough);
    NOTE(read(file, &information, sizeof information) + information.ssi_signo + close(file));

    raise(SIGUSR1);
    NOTE(ppoll(nullptr, 0, &brief, &handled.only));
    NOTE(ppoll(nullptr, 0, nullptr, &none));
    raise(SIGUSR1);
    NOTE(signals_seen);
    NOTE(sigsuspend(&none));
    NOTE(signals_seen);
}

PLAIN_CASE("interval timers, and a sleep that a signal ends", false) {
    const Handled handled{SIGALRM, count_signal, SA_RESTART};
    itimerval period{{0, 20'000}, {0, 20'000}};
    NOTE(setitimer(ITIMER_REAL, &period, nullptr));
    const timespec long_sleep{30, 0};
    timespec left{};
    NOTE(nanosleep(&long_sleep, &left));
    NOTE(left.tv_sec > 20);
    NOTE(pause());
    const itimerval off{};
    NOTE(setitimer(ITIMER_REAL, &off, &period) + period.it_interval.tv_usec);
    timer_t timer{};
    const itimerspec soon{{}, {0, 20'000'000}};
    NOTE(timer_create(CLOCK_MONOTONIC, nullptr, &timer) + timer_settime(timer, 0, &soon, nullptr));
    NOTE(nanosleep(&long_sleep, nullptr));
    NOTE(timer_delete(timer));
}

sem_t handler_ran;

PLAIN_CASE("a handler runs while its thread waits for a mutex, a condition or another thread", false) {
    const Handled handled{SIGUSR2, [](int) { sem_post(&handler_ran); }};
    sem_init(&handler_ran, 0, 0);
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    int stage = 0;
    const auto interrupt = [waiter = pthread_self()] {
        std::this_thread::sleep_for(5ms);
        pthread_kill(waiter, SIGUSR2);
        sem_wait(&handler_ran);
    };
    pthread_mutex_lock(&mutex);
    std::jthread other{[&] {
        interrupt();
        pthread_mutex_lock(&mutex);
        stage = 1;
        pthread_cond_signal(&changed);
        interrupt();
        pthread_mutex_unlock(&mutex);
        interrupt();
    }};
    while (stage == 0) {
        pthread_cond_wait(&changed, &mutex);
    }
    NOTE(pthread_mutex_unlock(&mutex));
    other.join();
    NOTE(sem_trywait(&handler_ran));
}

PLAIN_CASE("a timer's handler gets its value, and its post ends a wait that is restarted", false) {
    struct sigaction posting{};
    struct sigaction before{};
    posting.sa_flags = SA_SIGINFO | SA_RESTART;
    posting.sa_sigaction = [](int, siginfo_t* information, void*) {
        signals_seen = information->si_code;
        sem_post(static_cast<sem_t*>(information->si_value.sival_ptr));
    };
    sigaction(SIGUSR2, &posting, &before);
    sem_t posted;
    sem_init(&posted, 0, 0);
    sigevent event{};
    event.sigev_signo = SIGUSR2;
    event.sigev_value.sival_ptr = &posted;
    timer_t timer{};
    const itimerspec soon{{}, {0, 20'000'000}};
    NOTE(timer_create(CLOCK_MONOTONIC, &event, &timer));
    NOTE(timer_settime(timer, 0, &soon, nullptr));
    NOTE(sem_wait(&posted));
    NOTE(static_cast<long>(signals_seen == SI_TIMER) + timer_delete(timer));
    sigaction(SIGUSR2, &before, nullptr);
}

PLAIN_CASE("a ppoll that finds a descriptor ready leaves a signal pending, and ignoring it discards it", false) {
    static volatile std::sig_atomic_t handled = 0;
    handled = 0;
    sigset_t only{};
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    sigset_t before{};
    pthread_sigmask(SIG_BLOCK, &only, &before);
    const auto earlier = std::signal(SIGUSR1, [](int) { handled = 1; });
    NOTE(raise(SIGUSR1));
    std::array<int, 2> ends{};
    NOTE(pipe(ends.data()));
    pollfd writable{ends[1], POLLOUT, 0};
    NOTE(ppoll(&writable, 1, nullptr, &before));
    NOTE(handled);
    std::signal(SIGUSR1, SIG_IGN);
    sigset_t pending{};
    sigpending(&pending);
    NOTE(sigismember(&pending, SIGUSR1));
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    std::signal(SIGUSR1, earlier);
    close(ends[0]);
    close(ends[1]);
}

}  // namespace plain
