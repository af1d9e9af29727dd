// Clocks, sleeps and futexes.
#include <linux/futex.h>

#include <algorithm>

#include "calls.hpp"

namespace sluice::posix {

namespace {

constexpr std::int64_t nanoseconds_a_second = 1'000'000'000;

// Programs take a time near zero for "unset" or "long ago", as they may on any machine that has booted.
constexpr Duration uptime = std::chrono::seconds{1000};

bool is_wall_clock(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

}  // namespace

Duration length_of(const timespec& time) {
    return time.tv_sec >= INT64_MAX / nanoseconds_a_second
               ? Duration::max()
               : Duration{(time.tv_sec * nanoseconds_a_second) + time.tv_nsec};
}

timespec timespec_of(Duration length) {
    return {length.count() / nanoseconds_a_second, length.count() % nanoseconds_a_second};
}

Instant Calls::instant_at(clockid_t clock, const timespec& time) const {
    const Duration shown = length_of(time);
    if (shown == Duration::max()) {
        return Instant::max();
    }
    return is_wall_clock(clock) ? now() + (shown - process_.executor.wall_time().since_1970) : Instant{shown - uptime};
}

long Calls::clock_gettime(clockid_t clock, timespec* time) {
    if (clock > CLOCK_TAI) {
        return -EINVAL;
    }
    thread_.note_poll();
    *time = timespec_of(is_wall_clock(clock) ? process_.executor.wall_time().since_1970
                                             : now().time_since_epoch() + uptime);
    return 0;
}

long Calls::clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= nanoseconds_a_second) {
        return -EINVAL;
    }
    const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
    const Instant until = is_absolute ? instant_at(clock, *time) : now() + length_of(*time);
    if (until <= now()) {
        thread_.yield();
    }
    while (now() < until) {
        if (thread_.wait({.what = "a sleep to end", .until = until}) == Woke::ByASignal) {
            if (left != nullptr && !is_absolute) {
                *left = timespec_of(std::max(until - now(), Duration{}));
            }
            return -EINTR;
        }
    }
    return 0;
}

// Semaphores, read-write locks, barriers, futures and the guards of statics all come down to this.
long Calls::futex(std::uint32_t* word, int operation, std::uint32_t value, const timespec* limit) {
    auto& locks = process_.machine.locks;
    const int command = operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
        long woken = 0;
        for (auto found = locks.find(word); found != locks.end() && woken < value && !found->second.waiters.empty();
             ++woken) {
            auto& waiters = found->second.waiters;
            const auto chosen = waiters.begin() +
                                static_cast<std::ptrdiff_t>(
                                    value < waiters.size() ? thread_.choose(waiters.size(), "which waiter wakes") : 0);
            (*chosen)->wake();
            waiters.erase(chosen);
        }
        // The first use of a `once` wakes nobody, and must not make the first run differ from later ones.
        if (woken > 0) {
            thread_.yield();
        }
        return woken;
    }
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
        process_.refuse(thread_, "futex operation " + std::to_string(command));
    }
    Instant until = Instant::max();
    if (limit != nullptr) {
        until = command == FUTEX_WAIT
                    ? now() + length_of(*limit)
                    : instant_at((operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, *limit);
    }
    thread_.yield();
    if (*word != value) {
        return -EAGAIN;
    }
    locks[word].waiters.push_back(&thread_);
    const Woke woke =
        thread_.wait({.what = "a futex, as in a semaphore, a read-write lock or a future", .until = until});
    const bool was_woken = std::erase(locks[word].waiters, &thread_) == 0;
    if (locks[word].waiters.empty()) {
        locks.erase(word);
    }
    return was_woken ? 0 : woke == Woke::ByASignal ? restart_call : -ETIMEDOUT;
}

}  // namespace sluice::posix
