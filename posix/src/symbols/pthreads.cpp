// Threads, mutexes and conditions. Their state is kept beside them, so their own bytes are never changed.
#include <pthread.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "calls/calls.hpp"
#include "interpose.hpp"

namespace sluice::posix {

namespace {

// Keys belong to the process and outlast a run, as do the statics that hold them.
constinit std::array<std::atomic<void (*)(void*)>, PTHREAD_KEYS_MAX> key_destructors{};
constinit std::atomic<unsigned> keys_in_use = 0;

struct Deadline {
    const timespec* time = nullptr;
    clockid_t clock = CLOCK_REALTIME;

    [[nodiscard]] Instant instant(Thread& self) const {
        return time != nullptr ? Calls{self}.instant_at(clock, *time) : Instant::max();
    }
};

// The rest run at home.

void forget_if_unused(Machine& machine, const void* address) {
    if (const auto found = machine.locks.find(address);
        found != machine.locks.end() && found->second.holder == nullptr && found->second.waiters.empty()) {
        machine.locks.erase(found);
    }
}

int kind_of(const pthread_mutex_t* mutex) { return mutex->__data.__kind & 3; }

// Without `until`, it only tries. Every waiter wakes when the mutex is free, so the schedule decides who gets it.
int acquire(Thread& self, pthread_mutex_t* mutex, std::optional<Instant> until) {
    Machine& machine = self.process.machine;
    for (;;) {
        Machine::Lock& lock = machine.locks[mutex];
        if (lock.holder == nullptr || (lock.holder == &self && kind_of(mutex) == PTHREAD_MUTEX_RECURSIVE)) {
            lock.holder = &self;
            ++lock.depth;
            return 0;
        }
        if (!until || (lock.holder == &self && kind_of(mutex) == PTHREAD_MUTEX_ERRORCHECK)) {
            return until ? EDEADLK : EBUSY;
        }
        if (self.scope().now() >= *until) {
            return ETIMEDOUT;
        }
        lock.waiters.push_back(&self);
        self.wait({.what = "a mutex", .until = *until, .interruptible = false, .holder = lock.holder});
        std::erase(machine.locks[mutex].waiters, &self);
    }
}

int let_go(Thread& self, pthread_mutex_t* mutex) {
    Machine& machine = self.process.machine;
    Machine::Lock& lock = machine.locks[mutex];
    const bool is_checked = kind_of(mutex) == PTHREAD_MUTEX_RECURSIVE || kind_of(mutex) == PTHREAD_MUTEX_ERRORCHECK;
    const bool is_refused = lock.holder != &self && is_checked;
    if (!is_refused && lock.holder != nullptr && --lock.depth == 0) {
        lock.holder = nullptr;
        std::ranges::for_each(std::exchange(lock.waiters, {}), &Thread::wake);
    }
    forget_if_unused(machine, mutex);
    return is_refused ? EPERM : 0;
}

int lock_mutex(Thread& self, pthread_mutex_t* mutex, std::optional<Deadline> deadline) {
    return at_home(self, [&] {
        self.yield();
        return acquire(self, mutex, deadline ? std::optional{deadline->instant(self)} : std::nullopt);
    });
}

int await_condition(Thread& self, pthread_cond_t* condition, pthread_mutex_t* mutex, Deadline deadline) {
    return at_home(self, [&] {
        constexpr std::uint64_t spurious_one_in = 32;
        Machine& machine = self.process.machine;
        const Instant until = deadline.instant(self);
        self.yield();
        if (const int error = let_go(self, mutex)) {
            return error;
        }
        bool has_expired = false;
        if (self.choose(spurious_one_in, "whether a wake-up is spurious") == spurious_one_in - 1) {
            self.yield();
        } else {
            machine.locks[condition].waiters.push_back(&self);
            self.wait({.what = "a condition", .until = until, .interruptible = false});
            has_expired = std::erase(machine.locks[condition].waiters, &self) != 0;
            forget_if_unused(machine, condition);
        }
        acquire(self, mutex, Instant::max());
        return has_expired ? ETIMEDOUT : 0;
    });
}

int notify(Thread& self, pthread_cond_t* condition, bool all) {
    return at_home(self, [&] {
        Machine& machine = self.process.machine;
        self.yield();
        std::vector<Thread*>& waiters = machine.locks[condition].waiters;
        if (all) {
            std::ranges::for_each(std::exchange(waiters, {}), &Thread::wake);
        } else if (!waiters.empty()) {
            const auto chosen =
                waiters.begin() + static_cast<std::ptrdiff_t>(self.choose(waiters.size(), "which waiter wakes"));
            (*chosen)->wake();
            waiters.erase(chosen);
        }
        forget_if_unused(machine, condition);
        return 0;
    });
}

// The second bit of this field says which clock the condition was made with.
clockid_t clock_of(const pthread_cond_t* condition) {
    return (condition->__data.__wrefs & 2U) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

int join_or_detach(Thread& self, pthread_t id, bool joins, void** result) {
    return at_home(self, [&] {
        Thread* const other = self.process.thread_with([&](const Lender& lender) { return lender.id == id; });
        if (other == nullptr || other->detached || other->joiner != nullptr || (joins && other == &self)) {
            return other == nullptr ? ESRCH : other == &self && !other->detached ? EDEADLK : EINVAL;
        }
        other->detached = !joins;
        other->joiner = joins ? &self : nullptr;
        while (joins && !other->finished) {
            self.wait({.what = "a thread to end", .interruptible = false, .holder = other});
        }
        if (result != nullptr) {
            *result = other->result;
        }
        if (other->finished) {
            other->release_storage();
        }
        return 0;
    });
}

int refuse_call(Thread& self, const char* call) {
    return at_home(self, [&]() -> int { self.process.refuse(self, call); });
}

}  // namespace

void destroy_thread_values(Thread& thread) {
    while (!thread.destructors.empty()) {
        const auto [destroy, object] = thread.destructors.back();
        thread.destructors.pop_back();
        destroy(object);
    }
    for (pthread_key_t key = 0; key < keys_in_use; ++key) {
        const auto destroy = key_destructors.at(key).load();
        if (void* const value = destroy != nullptr ? pthread_getspecific(key) : nullptr) {
            pthread_setspecific(key, nullptr);
            destroy(value);
        }
    }
}

void forget_thread_values() {
    for (pthread_key_t key = 0; key < keys_in_use; ++key) {
        if (key_destructors.at(key).load() != nullptr) {
            pthread_setspecific(key, nullptr);
        }
    }
}

extern "C" int sluice_guest_pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*body)(void*),
                                           void* argument) {
    constexpr std::size_t stack_size = std::size_t{8} << 20U;
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes != nullptr) {
        pthread_attr_getdetachstate(attributes, &state);
    }
    Thread& self = *Thread::current();
    return at_home(self, [&] {
        Thread* const made = self.process.spawn([=] { Thread::current()->result = body(argument); }, stack_size);
        if (made == nullptr) {
            return EAGAIN;
        }
        made->detached = state == PTHREAD_CREATE_DETACHED;
        made->blocked_signals = self.blocked_signals;
        *id = made->lender->id;
        self.yield();
        return 0;
    });
}

// Whoever makes a key, a guest may use it.
[[gnu::visibility("default")]] int interposed_key_create(pthread_key_t* key,
                                                         void (*destroy)(void*)) __asm__("pthread_key_create");
int interposed_key_create(pthread_key_t* key, void (*destroy)(void*)) {
    static constinit std::atomic<void*> known = nullptr;
    const int error =
        runner::next_definition<decltype(interposed_key_create)>(known, "pthread_key_create")(key, destroy);
    // A sanitizer makes the first key before the program starts, and its value belongs to the lender.
    if (error == 0 && (!SLUICE_ASAN || *key > 0)) {
        key_destructors.at(*key) = destroy != nullptr ? destroy : [](void* /*value*/) {};
        keys_in_use = std::max(keys_in_use.load(), *key + 1);
    }
    return error;
}

SLUICE_INTERPOSE(__cxa_thread_atexit_impl, int, (void (*destroy)(void*), void* object, void* module),
                 (destroy, object, module), (self->destructors.emplace_back(destroy, object), 0))
SLUICE_INTERPOSE(pthread_join, int, (pthread_t id, void** result), (id, result),
                 join_or_detach(*self, id, true, result))
SLUICE_INTERPOSE(pthread_detach, int, (pthread_t id), (id), join_or_detach(*self, id, false, nullptr))
SLUICE_INTERPOSE(pthread_cancel, int, (pthread_t id), (id), refuse_call(*self, "pthread_cancel"))
// These take the C library's own locks before their system call, so a guest must not be killed there.
SLUICE_INTERPOSE(fork, pid_t, (), (), refuse_call(*self, "fork"))
SLUICE_INTERPOSE(system, int, (const char* command), (command), refuse_call(*self, "system"))
SLUICE_INTERPOSE(popen, FILE*, (const char* command, const char* mode), (command, mode),
                 (refuse_call(*self, "popen"), nullptr))
SLUICE_INTERPOSE(pthread_exit, void, (void* result), (result), static_cast<void>(refuse_call(*self, "pthread_exit")))
SLUICE_INTERPOSE(exit, void, (int status), (status), static_cast<void>(self->system_call(SYS_exit_group, {status})))

SLUICE_INTERPOSE(pthread_mutex_lock, int, (pthread_mutex_t * mutex), (mutex), lock_mutex(*self, mutex, Deadline{}))
SLUICE_INTERPOSE(pthread_mutex_trylock, int, (pthread_mutex_t * mutex), (mutex), lock_mutex(*self, mutex, std::nullopt))
SLUICE_INTERPOSE(pthread_mutex_timedlock, int, (pthread_mutex_t * mutex, const timespec* time), (mutex, time),
                 lock_mutex(*self, mutex, Deadline{time}))
SLUICE_INTERPOSE(pthread_mutex_clocklock, int, (pthread_mutex_t * mutex, clockid_t clock, const timespec* time),
                 (mutex, clock, time), lock_mutex(*self, mutex, (Deadline{time, clock})))
SLUICE_INTERPOSE(pthread_mutex_unlock, int, (pthread_mutex_t * mutex), (mutex),
                 at_home(*self, [&] { return let_go(*self, mutex); }))

SLUICE_INTERPOSE(pthread_cond_wait, int, (pthread_cond_t * condition, pthread_mutex_t* mutex), (condition, mutex),
                 await_condition(*self, condition, mutex, {}))
SLUICE_INTERPOSE(pthread_cond_timedwait, int,
                 (pthread_cond_t * condition, pthread_mutex_t* mutex, const timespec* time), (condition, mutex, time),
                 await_condition(*self, condition, mutex, (Deadline{time, clock_of(condition)})))
SLUICE_INTERPOSE(pthread_cond_clockwait, int,
                 (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* time),
                 (condition, mutex, clock, time), await_condition(*self, condition, mutex, (Deadline{time, clock})))
SLUICE_INTERPOSE(pthread_cond_signal, int, (pthread_cond_t * condition), (condition), notify(*self, condition, false))
SLUICE_INTERPOSE(pthread_cond_broadcast, int, (pthread_cond_t * condition), (condition), notify(*self, condition, true))

}  // namespace sluice::posix
