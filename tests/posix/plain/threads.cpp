// Locks, conditions and the ends of threads.
#include <semaphore.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <condition_variable>
#include <future>
#include <latch>
#include <shared_mutex>
#include <thread>

#include "probe.hpp"

namespace plain {

thread_local int own_number = 7;

PLAIN_CASE("threads: each kind of lock, thread-locals, futures and timed waits", false) {
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    NOTE(pthread_mutex_unlock(&checked));
    NOTE(pthread_mutex_lock(&checked));
    NOTE(pthread_mutex_lock(&checked));
    NOTE(std::async(std::launch::async, [&] { return pthread_mutex_trylock(&checked); }).get());
    NOTE(pthread_mutex_unlock(&checked));

    std::recursive_timed_mutex recursive;
    {
        const std::scoped_lock once{recursive};
        const std::scoped_lock twice{recursive};
        NOTE(std::async(std::launch::async, [&] { return recursive.try_lock_for(1ms); }).get());
    }

    std::shared_mutex shared;
    std::once_flag once;
    std::latch ready{3};
    int total = 0;
    std::atomic<int> destroyed = 0;
    {
        std::array<std::jthread, 3> threads;
        std::ranges::generate(threads, [&] {
            return std::jthread{[&] {
                static thread_local const std::shared_ptr<void> mark{nullptr, [&](void*) { ++destroyed; }};
                ready.arrive_and_wait();
                const std::scoped_lock writing{shared};
                std::call_once(once, [&] { total += 100; });
                const int before = total;
                std::this_thread::sleep_for(1ms);
                total = before + own_number++;
            }};
        });
    }
    NOTE(total);
    NOTE(destroyed.load());

    std::mutex mutex;
    std::condition_variable never;
    std::unique_lock lock{mutex};
    const auto began = std::chrono::steady_clock::now();
    NOTE(never.wait_for(lock, 5ms, [] { return false; }));
    NOTE(std::chrono::steady_clock::now() - began >= 5ms);
    sem_t empty;
    sem_init(&empty, 0, 0);
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    NOTE(sem_timedwait(&empty, &now));
}

int on_another_thread(const auto& function) { return std::async(std::launch::async, function).get(); }

PLAIN_CASE("robust mutexes, read-write locks, barriers and keys", false) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_t robust;
    pthread_mutex_init(&robust, &attributes);
    std::jthread{[&] { pthread_mutex_lock(&robust); }}.join();
    NOTE(pthread_mutex_lock(&robust));
    NOTE(pthread_mutex_consistent(&robust) + pthread_mutex_unlock(&robust));
    NOTE(pthread_mutex_lock(&robust) + pthread_mutex_unlock(&robust));

    pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
    NOTE(pthread_rwlock_rdlock(&table) + pthread_rwlock_rdlock(&table));
    NOTE(on_another_thread([&] { return pthread_rwlock_tryrdlock(&table) + pthread_rwlock_unlock(&table); }));
    const timespec long_ago{1, 0};
    NOTE(on_another_thread([&] { return pthread_rwlock_timedwrlock(&table, &long_ago); }));
    NOTE(pthread_rwlock_unlock(&table) + pthread_rwlock_unlock(&table) + pthread_rwlock_wrlock(&table));
    NOTE(pthread_rwlock_rdlock(&table));
    NOTE(on_another_thread([&] { return pthread_rwlock_tryrdlock(&table); }));
    NOTE(pthread_rwlock_unlock(&table));

    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, nullptr, 2);
    pthread_key_t key = 0;
    pthread_key_create(&key, [](void* count) { ++*static_cast<int*>(count); });
    int destroyed = 0;
    int serial = 0;
    std::jthread other{[&] {
        pthread_setspecific(key, &destroyed);
        serial = pthread_barrier_wait(&barrier);
    }};
    const int own = pthread_barrier_wait(&barrier);
    other.join();
    NOTE(own + serial == PTHREAD_BARRIER_SERIAL_THREAD);
    NOTE(destroyed + pthread_key_delete(key));
}

struct Cancelled {
    pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    std::array<int, 2> pipe{};
    sem_t is_ready{};
    int way = 0;
    int unlocked = -1;
    bool slept = false;
};

void* wait_to_be_cancelled(void* erased) {
    auto& state = *static_cast<Cancelled*>(erased);
    pthread_mutex_lock(&state.mutex);
    const auto unlock = [](Cancelled* held) { held->unlocked = pthread_mutex_unlock(&held->mutex); };
    const std::unique_ptr<Cancelled, decltype(unlock)> unwound{&state};
    pthread_setcancelstate(state.way == 3 ? PTHREAD_CANCEL_DISABLE : PTHREAD_CANCEL_ENABLE, nullptr);
    sem_post(&state.is_ready);
    for (pollfd watched{state.pipe[0], POLLIN, 0};;) {
        switch (state.way) {
            case 0:
                pthread_cond_wait(&state.never, &state.mutex);
                break;  // NOLINT(bugprone-spuriously-wake-up-functions)
            case 1: ppoll(&watched, 1, nullptr, nullptr); break;
            case 2: sleep(30); break;
            case 3:
                state.slept = usleep(20'000) == 0;
                pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
                pthread_testcancel();
                break;
            default: pthread_exit(&state);
        }
    }
}

PLAIN_CASE("cancelling a thread, and pthread_exit, unwind it", false) {
    for (int way = 0; way <= 4; ++way) {
        Cancelled state{.way = way};
        NOTE(pipe(state.pipe.data()) + sem_init(&state.is_ready, 0, 0));
        pthread_t thread{};
        void* result = nullptr;
        NOTE(pthread_create(&thread, nullptr, wait_to_be_cancelled, &state) + sem_wait(&state.is_ready));
        if (way < 3) {
            NOTE(pthread_tryjoin_np(thread, nullptr));
        }
        NOTE((way < 4 ? pthread_cancel(thread) : 0) + pthread_join(thread, &result));
        NOTE(result == (way < 4 ? PTHREAD_CANCELED : &state));  // NOLINT(performance-no-int-to-ptr)
        NOTE(state.unlocked + state.slept);
        close(state.pipe[0]);
        close(state.pipe[1]);
    }
}

PLAIN_CASE("a lock that is made where a held one lay is free", false) {
    pthread_mutex_t mutex;
    for (int round = 0; round < 2; ++round) {
        NOTE(pthread_mutex_init(&mutex, nullptr));
        NOTE(pthread_mutex_trylock(&mutex));
    }
    NOTE(pthread_mutex_unlock(&mutex));
}

PLAIN_CASE("a spin lock's holder may sleep", false) {
    pthread_spinlock_t lock{};
    NOTE(pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE) + pthread_spin_lock(&lock));
    NOTE(pthread_spin_trylock(&lock));
    int value = 0;
    std::thread other{[&] {
        pthread_spin_lock(&lock);
        value *= 2;
        pthread_spin_unlock(&lock);
    }};
    std::this_thread::sleep_for(2ms);
    value = 21;
    NOTE(pthread_spin_unlock(&lock));
    other.join();
    NOTE(value + pthread_spin_destroy(&lock));
}

}  // namespace plain
