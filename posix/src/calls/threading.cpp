// Threads, and the locks and conditions between them.
#include <linux/futex.h>
#include <sys/wait.h>

#include <algorithm>
#include <functional>

#include "calls.hpp"

namespace sluice::posix {

namespace {

LockKind plain_kind(long kind) { return static_cast<LockKind>(kind & ~robust_mutex); }

bool holds(const Lock& lock, const Thread& thread) { return std::ranges::count(lock.holders, &thread) > 0; }

bool is_free_for(const Lock& lock, const Thread& thread, LockKind kind) {
    return lock.holders.empty() || (kind == LockKind::Reading && lock.is_shared) ||
           (kind == LockKind::Recursive && holds(lock, thread));
}

}  // namespace

long Calls::operate() {
    const auto [a, b, c, d, e, f] = arguments();
    const auto with_time = [this](Argument clock, const timespec* time, const auto& call) {
        return time != nullptr && (time->tv_nsec < 0 || time->tv_nsec > 999'999'999) ? -EINVAL
                                                                                     : call(limit_at(clock, time));
    };
    const Argument first = a;
    const Argument second = b;
    const Argument third = c;
    switch (static_cast<Operation>(request_.number)) {
        case Operation::Yield: thread_.yield(); return 0;
        case Operation::Lock:
            thread_.yield();
            return with_time(d, e, [&](const Limit& until) { return lock(first, second, third, until); });
        case Operation::Unlock: return unlock(a, b);
        case Operation::NewLock: process_.machine.lock_at(a) = {}; return 0;
        case Operation::AwaitCondition:
            return with_time(d, e, [&](const Limit& until) { return await_condition(first, second, third, until); });
        case Operation::AwaitPost: return with_time(b, c, [&](const Limit& until) { return await_post(first, until); });
        case Operation::Notify: return notify(a, b);
        case Operation::Spawn: return spawn(b);
        case Operation::Join:
            return with_time(
                d, e, [&](const Limit& until) { return join(process_.thread_with(first), second, third, until); });
        case Operation::Detach: return detach(process_.thread_with(a));
        case Operation::Cancel:
            thread_.yield();
            if (Thread* const other = process_.thread_with(a)) {
                other->is_cancelled = true;
                other->interrupt();
                return 0;
            }
            return -ESRCH;
        case Operation::SetCancellable: return std::exchange(thread_.is_cancellable, bool{a}) ? 1 : 0;
        case Operation::TestCancel: thread_.yield(); return thread_.is_cancel_due() ? -EINTR : 0;
        case Operation::SignalThread:
            return process_.thread_with(a) != nullptr ? kill(true, process_.thread_with(a), b) : -ESRCH;
        case Operation::HandlerReturned: thread_.blocked_signals = a; return 0;
        case Operation::LookUp: {
            const std::optional<std::uint32_t> host = process_.attached.host_named(a.text());
            return host ? long{*host} : (process_.missed("the host " + a.text()), -ENOENT);
        }
        case Operation::RealDescriptor: {
            const std::shared_ptr<File> found = file(int{a});
            return !found              ? -EBADF
                   : found->real() < 0 ? -ENODEV
                                       : (found->real() * 2L) + ((found->flags & O_ACCMODE) == O_RDWR ? 1 : 0);
        }
        case Operation::EndStartUp: return 0;
        case Operation::Crashed: process_.die_of(a, &thread_); throw Killed{};
        case Operation::Died:
            WIFSIGNALED(int{a}) ? process_.die_of(WTERMSIG(int{a}), nullptr) : process_.exit(WEXITSTATUS(int{a}));
            throw Killed{};
        case Operation::Run:
            if (thread_.side->process() == 0) {
                a.one<const std::function<void()>>()();
                return 0;
            }
            break;
        default: break;
    }
    refuse_request();
}

// Every waiter wakes when the lock is free, so the schedule decides who gets it.
long Calls::lock(long address, long kind, bool waits, const Limit& until, bool is_interruptible) {
    const LockKind plain = plain_kind(kind);
    for (Machine& machine = process_.machine;;) {
        Lock& lock = machine.lock_at(address);
        if (is_free_for(lock, thread_, plain)) {
            lock.holders.push_back(&thread_);
            lock.is_shared = plain == LockKind::Reading;
            lock.is_robust = (kind & robust_mutex) != 0;
            return std::exchange(lock.is_abandoned, false) ? -EOWNERDEAD : 0;
        }
        const bool is_checked = plain == LockKind::Checked || plain >= LockKind::Reading;
        if (!waits || (is_checked && !lock.is_shared && holds(lock, thread_))) {
            return waits ? -EDEADLK : -EBUSY;
        }
        if (thread_.has_passed(until)) {
            return -ETIMEDOUT;
        }
        lock.waiters.push_back(&thread_);
        const Woke woke = thread_.wait({.what = plain >= LockKind::Reading ? "a read-write lock" : "a mutex",
                                        .until = until,
                                        .interruptible = is_interruptible,
                                        .holder = lock.holders.front()});
        std::erase(machine.lock_at(address).waiters, &thread_);
        if (woke == Woke::ByASignal) {
            return repeat_call;
        }
    }
}

long Calls::unlock(long address, long kind) {
    Lock& lock = process_.machine.lock_at(address);
    const auto own = std::ranges::find(lock.holders, &thread_);
    if (own == lock.holders.end() && kind != static_cast<long>(LockKind::Normal) &&
        kind != static_cast<long>(LockKind::Adaptive)) {
        return -EPERM;
    }
    if (!lock.holders.empty()) {
        lock.holders.erase(own != lock.holders.end() ? own : lock.holders.begin());
    }
    // Those that wait for a reader that has left now wait for another.
    if (lock.holders.empty() || lock.is_shared) {
        std::ranges::for_each(lock.waiters, &Thread::wake);
        lock.waiters.clear();
    }
    return 0;
}

long Calls::await_condition(long condition, long mutex, long kind, const Limit& until) {
    // They are hashed when this is compiled.
    static constexpr Name spurious{"whether a wake-up is spurious"};
    static constexpr Name a_condition{"a condition"};
    Machine& machine = process_.machine;
    thread_.yield();
    if (const long error = unlock(mutex, kind); error != 0) {
        return error;
    }
    Woke woke = Woke::ByAnother;
    bool was_notified = true;
    if (thread_.chooses_the_unusual(spurious)) {
        thread_.yield();
    } else {
        machine.lock_at(condition).waiters.push_back(&thread_);
        thread_.relocks = mutex;
        woke = thread_.wait({.what = a_condition, .until = until});
        was_notified = std::erase(machine.lock_at(condition).waiters, &thread_) == 0;
        std::erase(machine.lock_at(mutex).waiters, &thread_);
    }
    const bool is_cancelled = !was_notified && thread_.is_cancel_due();
    if (woke == Woke::ByASignal && !is_cancelled) {
        return still_unlocked;
    }
    const long error = lock(mutex, kind, true, {}, !is_cancelled);
    return is_cancelled                 ? -EINTR
           : error == repeat_call       ? still_unlocked
           : error != 0 || was_notified ? error
                                        : -ETIMEDOUT;
}

long Calls::await_post(long semaphore, const Limit& until) {
    // The first word is its value. The call is repeated after a signal's handler, which may have posted.
    if (Argument{memory_, semaphore}.one<const std::uint32_t>() != 0) {
        return 0;
    }
    process_.machine.lock_at(semaphore).waiters.push_back(&thread_);
    thread_.relocks = 0;
    const Woke woke = thread_.wait({.what = "a semaphore", .until = until});
    const bool was_posted = std::erase(process_.machine.lock_at(semaphore).waiters, &thread_) == 0;
    return was_posted ? 0 : woke != Woke::ByASignal ? -ETIMEDOUT : until.is_endless() ? restart_call : -EINTR;
}

// While it holds the waiters' mutex, no thread can begin or end a wait, so their order does not matter here.
long Calls::notify(long address, bool all) {
    Machine& machine = process_.machine;
    const std::vector<Thread*>& waiters = machine.lock_at(address).waiters;
    Lock* const mutex = waiters.empty() ? nullptr : &machine.lock_at(waiters.front()->relocks);
    const bool holds_it = mutex != nullptr && holds(*mutex, thread_);
    if (!holds_it) {
        thread_.yield();
    }
    wake_waiters(address, all ? SIZE_MAX : 1, holds_it ? mutex : nullptr);
    return 0;
}

long Calls::wake_waiters(long address, std::size_t most, Lock* held_mutex) {
    std::vector<Thread*>& waiters = process_.machine.lock_at(address).waiters;
    const bool wakes_all = most >= waiters.size();
    long woken = 0;
    for (; !waiters.empty() && std::cmp_less(woken, most); ++woken) {
        const auto chosen = waiters.begin() + static_cast<std::ptrdiff_t>(
                                                  wakes_all ? 0 : thread_.choose(waiters.size(), "which waiter wakes"));
        if (held_mutex != nullptr) {
            held_mutex->waiters.emplace_back(*chosen)->await_mutex_of(thread_);
        } else {
            (*chosen)->wake();
        }
        waiters.erase(chosen);
    }
    return woken;
}

// Barriers, futures, atomic waits and the guards of statics all come down to this.
long Calls::futex(long word, int operation, std::uint32_t value, long limit) {
    const int command = operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
        const long woken = wake_waiters(word, value);
        // The first use of a `once` wakes nobody, and must not make the first run differ from later ones.
        if (woken > 0) {
            thread_.yield();
        }
        return woken;
    }
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
        process_.refuse(thread_, "futex operation " + std::to_string(command));
    }
    const auto* const time = memory_.at<const timespec>(limit);
    if (time != nullptr) {
        checked(*time);
    }
    const Limit until =
        time != nullptr && command == FUTEX_WAIT
            ? now() + length_of(*time)
            : limit_at((operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, time);
    thread_.yield();
    if (Argument{memory_, word}.one<const std::uint32_t>() != value) {
        return -EAGAIN;
    }
    process_.machine.lock_at(word).waiters.push_back(&thread_);
    const Woke woke = thread_.wait({.what = "a futex, as in a future, a barrier or an atomic", .until = until});
    const bool was_woken = std::erase(process_.machine.lock_at(word).waiters, &thread_) == 0;
    return was_woken ? 0 : woke == Woke::ByASignal ? restart_call : -ETIMEDOUT;
}

long Calls::spawn(bool is_detached) {
    std::unique_ptr<Side> side = thread_.side->spawn(request_.arguments);
    if (!side) {
        return -EAGAIN;
    }
    Thread& made = process_.spawn(std::move(side));
    made.detached = is_detached;
    made.blocked_signals = thread_.blocked_signals;
    thread_.yield();
    return 0;
}

long Calls::join(Thread* other, long* result, bool waits, const Limit& until) {
    if (other == nullptr || other->detached || other->joiner != nullptr || other == &thread_) {
        return other == nullptr ? -ESRCH : other == &thread_ && !other->detached ? -EDEADLK : -EINVAL;
    }
    other->joiner = &thread_;
    Woke woke = Woke::ByAnother;
    if (!waits) {
        thread_.yield();
    }
    while (waits && !other->finished && woke == Woke::ByAnother) {
        woke = thread_.wait({.what = "a thread to end", .until = until, .holder = other});
    }
    other->joiner = nullptr;
    if (!other->finished) {
        return !waits ? -EBUSY : woke == Woke::ByASignal ? repeat_call : -ETIMEDOUT;
    }
    if (result != nullptr) {
        *result = other->result;
    }
    return detach(other);
}

long Calls::detach(Thread* other) {
    if (other == nullptr || other->detached || other->joiner != nullptr) {
        return other == nullptr ? -ESRCH : -EINVAL;
    }
    other->detached = true;
    if (other->finished) {
        process_.forget(*other);
    }
    return 0;
}

}  // namespace sluice::posix
