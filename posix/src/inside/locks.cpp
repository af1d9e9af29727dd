// Mutexes, read-write locks, conditions and semaphores. The simulation keeps the state of the first three beside them,
// so their own bytes never change, and a guest that is killed leaves none locked.
#include <semaphore.h>

#include "interpose.hpp"

namespace sluice::posix {

namespace {

// The C library keeps the kind in the lowest two bits of this field, and has the same bit for a robust mutex.
long kind_of(const pthread_mutex_t* mutex) { return mutex->__data.__kind & (3 | robust_mutex); }

// The second bit of this field says which clock the condition was made with.
clockid_t clock_of(const pthread_cond_t* condition) {
    return (condition->__data.__wrefs & 2U) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

void* address_of(pthread_spinlock_t* spin) { return const_cast<int*>(spin); }

int lock(void* address, auto kind, clockid_t clock = CLOCK_REALTIME, const timespec* time = nullptr) {
    return as_error_number(call(Operation::Lock, address, kind, true, clock, time));
}

int try_lock(void* address, auto kind) { return as_error_number(call(Operation::Lock, address, kind, false)); }
int unlock(void* address, auto kind) { return as_error_number(call(Operation::Unlock, address, kind)); }
int notify(void* address, bool all) { return as_error_number(call(Operation::Notify, address, all)); }

int await_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
    const long outcome = call(Operation::AwaitCondition, condition, mutex, kind_of(mutex), clock, time);
    return outcome == still_unlocked ? lock(mutex, kind_of(mutex)) : as_error_number(outcome);
}

int await_post(sem_t* semaphore, clockid_t clock, const timespec* time);
int post(sem_t* semaphore);

}  // namespace

// The memory may have held a lock that was never unlocked.
SLUICE_INTERPOSE(pthread_mutex_init, int, (pthread_mutex_t * mutex, const pthread_mutexattr_t* kind), (mutex, kind),
                 (call(Operation::NewLock, mutex), real_pthread_mutex_init(mutex, kind)))
SLUICE_INTERPOSE(pthread_rwlock_init, int, (pthread_rwlock_t * rwlock, const pthread_rwlockattr_t* kind),
                 (rwlock, kind), (call(Operation::NewLock, rwlock), real_pthread_rwlock_init(rwlock, kind)))

SLUICE_INTERPOSE(pthread_mutex_lock, int, (pthread_mutex_t * mutex), (mutex), lock(mutex, kind_of(mutex)))
SLUICE_INTERPOSE(pthread_mutex_trylock, int, (pthread_mutex_t * mutex), (mutex), try_lock(mutex, kind_of(mutex)))
SLUICE_INTERPOSE(pthread_mutex_timedlock, int, (pthread_mutex_t * mutex, const timespec* time), (mutex, time),
                 lock(mutex, kind_of(mutex), CLOCK_REALTIME, time))
SLUICE_INTERPOSE(pthread_mutex_clocklock, int, (pthread_mutex_t * mutex, clockid_t clock, const timespec* time),
                 (mutex, clock, time), lock(mutex, kind_of(mutex), clock, time))
SLUICE_INTERPOSE(pthread_mutex_unlock, int, (pthread_mutex_t * mutex), (mutex), unlock(mutex, kind_of(mutex)))
SLUICE_INTERPOSE(pthread_mutex_consistent, int, (pthread_mutex_t * mutex), (mutex),
                 (kind_of(mutex) & robust_mutex) != 0 ? 0 : EINVAL)

// A thread that really spun would never let the holder run.
SLUICE_INTERPOSE(pthread_spin_init, int, (pthread_spinlock_t * spin, int shared), (spin, shared),
                 (call(Operation::NewLock, address_of(spin)), real_pthread_spin_init(spin, shared)))
SLUICE_INTERPOSE(pthread_spin_lock, int, (pthread_spinlock_t * spin), (spin), lock(address_of(spin), LockKind::Normal))
SLUICE_INTERPOSE(pthread_spin_trylock, int, (pthread_spinlock_t * spin), (spin),
                 try_lock(address_of(spin), LockKind::Normal))
SLUICE_INTERPOSE(pthread_spin_unlock, int, (pthread_spinlock_t * spin), (spin),
                 unlock(address_of(spin), LockKind::Normal))

// NOLINTBEGIN(bugprone-macro-parentheses): parts of names
#define SLUICE_INTERPOSE_RWLOCK(way, kind)                                                                       \
    SLUICE_INTERPOSE(pthread_rwlock_##way##lock, int, (pthread_rwlock_t * rwlock), (rwlock), lock(rwlock, kind)) \
    SLUICE_INTERPOSE(pthread_rwlock_try##way##lock, int, (pthread_rwlock_t * rwlock), (rwlock),                  \
                     try_lock(rwlock, kind))                                                                     \
    SLUICE_INTERPOSE(pthread_rwlock_timed##way##lock, int, (pthread_rwlock_t * rwlock, const timespec* time),    \
                     (rwlock, time), lock(rwlock, kind, CLOCK_REALTIME, time))                                   \
    SLUICE_INTERPOSE(pthread_rwlock_clock##way##lock, int,                                                       \
                     (pthread_rwlock_t * rwlock, clockid_t clock, const timespec* time), (rwlock, clock, time),  \
                     lock(rwlock, kind, clock, time))
// NOLINTEND(bugprone-macro-parentheses)

SLUICE_INTERPOSE_RWLOCK(rd, LockKind::Reading)
SLUICE_INTERPOSE_RWLOCK(wr, LockKind::Writing)
SLUICE_INTERPOSE(pthread_rwlock_unlock, int, (pthread_rwlock_t * rwlock), (rwlock), unlock(rwlock, LockKind::Reading))

SLUICE_INTERPOSE(pthread_cond_wait, int, (pthread_cond_t * condition, pthread_mutex_t* mutex), (condition, mutex),
                 await_condition(condition, mutex, CLOCK_REALTIME, nullptr))
SLUICE_INTERPOSE(pthread_cond_timedwait, int,
                 (pthread_cond_t * condition, pthread_mutex_t* mutex, const timespec* time), (condition, mutex, time),
                 await_condition(condition, mutex, clock_of(condition), time))
SLUICE_INTERPOSE(pthread_cond_clockwait, int,
                 (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* time),
                 (condition, mutex, clock, time), await_condition(condition, mutex, clock, time))
SLUICE_INTERPOSE(pthread_cond_signal, int, (pthread_cond_t * condition), (condition), notify(condition, false))
SLUICE_INTERPOSE(pthread_cond_broadcast, int, (pthread_cond_t * condition), (condition), notify(condition, true))

// A semaphore's value stays in its own bytes, and only the waiting is simulated.
SLUICE_INTERPOSE(sem_trywait, int, (sem_t * semaphore), (semaphore),
                 (call(Operation::Yield), real_sem_trywait(semaphore)))
SLUICE_INTERPOSE(sem_wait, int, (sem_t * semaphore), (semaphore), await_post(semaphore, CLOCK_REALTIME, nullptr))
SLUICE_INTERPOSE(sem_timedwait, int, (sem_t * semaphore, const timespec* time), (semaphore, time),
                 await_post(semaphore, CLOCK_REALTIME, time))
SLUICE_INTERPOSE(sem_clockwait, int, (sem_t * semaphore, clockid_t clock, const timespec* time),
                 (semaphore, clock, time), await_post(semaphore, clock, time))
SLUICE_INTERPOSE(sem_post, int, (sem_t * semaphore), (semaphore), post(semaphore))

namespace {

int await_post(sem_t* semaphore, clockid_t clock, const timespec* time) {
    const int error_before = errno;
    call(Operation::Yield);
    while (real_sem_trywait(semaphore) != 0) {
        if (const long outcome = call(Operation::AwaitPost, semaphore, clock, time); outcome < 0) {
            return as_status(outcome);
        }
    }
    errno = error_before;
    return 0;
}

int post(sem_t* semaphore) { return real_sem_post(semaphore) == 0 ? notify(semaphore, false) : -1; }

}  // namespace

}  // namespace sluice::posix
