// Clocks and timers, and the times of files.
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include <array>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

#include "probe.hpp"

namespace plain {

PLAIN_CASE("a time whose fraction is a second or more is refused, and so is a clock that cannot be waited on", false) {
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    sigset_t none{};
    sigemptyset(&none);
    for (const timespec& bad : {timespec{0, 1'500'000'000}, timespec{0, -1}, timespec{-1, 0}}) {
        const itimerspec setting{{}, bad};
        NOTE(timerfd_settime(timer, 0, &setting, nullptr));
        NOTE(ppoll(nullptr, 0, &bad, nullptr));
        NOTE(pselect(0, nullptr, nullptr, nullptr, &bad, nullptr));
        NOTE(sigtimedwait(&none, nullptr, &bad));
    }
    const itimerval too_long{{}, {0, 1'500'000}};
    NOTE(setitimer(ITIMER_REAL, &too_long, nullptr));
    const int own = socket(AF_INET, SOCK_DGRAM, 0);
    NOTE(setsockopt(own, SOL_SOCKET, SO_RCVTIMEO, &too_long.it_value, sizeof too_long.it_value));
    const timespec brief{0, 1000};
    for (const clockid_t clock : {CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC_COARSE, CLOCK_REALTIME_COARSE}) {
        timer_t made{};
        NOTE(timerfd_create(clock, 0));
        NOTE(clock_nanosleep(clock, 0, &brief, nullptr));
        NOTE(timer_create(clock, nullptr, &made));
    }
    close(own);
    close(timer);
}

PLAIN_CASE("processor time passes in a loop, and not in a sleep", false) {
    const auto used = [] {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
    };
    const auto before = used();
    std::this_thread::sleep_for(100ms);
    NOTE(used() - before < 50ms ? 1 : 0);
    const auto began = std::chrono::steady_clock::now();
    for (const auto end = used() + 2ms; used() < end;) {
    }
    NOTE(std::chrono::steady_clock::now() - began >= 1ms ? 1 : 0);
}

PLAIN_CASE("a periodic timer that starts in the past sends one signal, and counts the rest", false) {
    static volatile std::sig_atomic_t handled = 0;
    handled = 0;
    const auto earlier = std::signal(SIGUSR2, [](int) { handled = handled + 1; });
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGUSR2;
    timer_t timer{};
    NOTE(timer_create(CLOCK_REALTIME, &event, &timer));
    const itimerspec hourly{.it_interval = {3600, 0}, .it_value = {std::time(nullptr) - (10 * 3600L) - 60, 0}};
    NOTE(timer_settime(timer, TIMER_ABSTIME, &hourly, nullptr));
    for (int waits = 0; waits < 5 || (handled == 0 && waits < long_enough); ++waits) {
        std::this_thread::sleep_for(1ms);
    }
    NOTE(handled);
    NOTE(timer_getoverrun(timer));
    NOTE(timer_delete(timer));
    std::signal(SIGUSR2, earlier);
}

PLAIN_CASE("a file's time follows its writes, and can be set", false) {
    namespace fs = std::filesystem;
    const std::string log = probe.folder + "/timed";
    const auto age_of = [](const std::string& path) {
        return fs::file_time_type::clock::now() - fs::last_write_time(path);
    };
    NOTE(mkdir((log + "s").c_str(), 0700));
    NOTE(age_of(log + "s") < 1h ? 1 : 0);
    const int file = open(log.c_str(), O_WRONLY | O_CREAT, 0600);
    const auto moves_with = [&](const auto& change) {
        const auto before = fs::last_write_time(log);
        std::this_thread::sleep_for(30ms);
        change();
        return fs::last_write_time(log) > before ? 1 : 0;
    };
    NOTE(moves_with([&] { NOTE(write(file, "a", 1)); }));
    NOTE(moves_with([&] { NOTE(pwrite(file, "b", 1, 0)); }));
    NOTE(moves_with([&] { NOTE(ftruncate(file, 9)); }));
    NOTE(moves_with([&] { close(open(log.c_str(), O_WRONLY)); }));
    NOTE(moves_with([&] { close(open(log.c_str(), O_WRONLY | O_TRUNC)); }));
    struct stat status{};
    for (const std::string& path : {log, log + "s"}) {
        const std::array times{timespec{4, 0}, timespec{5, 6}};
        NOTE(utimensat(AT_FDCWD, path.c_str(), times.data(), 0) + stat(path.c_str(), &status));
        NOTE((status.st_mtim.tv_sec * 10) + status.st_mtim.tv_nsec);
    }
    NOTE(futimens(file, nullptr) + close(file));
    NOTE(age_of(log) < 1h ? 1 : 0);
    NOTE(unlink(log.c_str()) + rmdir((log + "s").c_str()));
}

}  // namespace plain
