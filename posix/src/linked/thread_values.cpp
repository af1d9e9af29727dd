// The destructors of a linked guest's thread-locals and keys. The C library would run them only when the lender ends.
#include <atomic>
#include <climits>
#include <vector>

#include "base/sanitizers.hpp"
#include "fiber_side.hpp"
#include "inside/interpose.hpp"

namespace sluice::posix {

namespace {

using Destructor = void (*)(void*);

// Keys belong to the process and outlast a run, as do the statics that hold them.
constinit std::array<std::atomic<Destructor>, PTHREAD_KEYS_MAX> key_destructors{};
constinit std::atomic<unsigned> keys_in_use = 0;

struct ThreadLocal {
    Destructor destroy;
    void* object;
    ThreadLocal* earlier;
};

constinit thread_local ThreadLocal* latest_thread_local = nullptr;

int at_thread_exit(Destructor destroy, void* object) {
    latest_thread_local = new ThreadLocal{destroy, object, latest_thread_local};
    return 0;
}

}  // namespace

void destroy_thread_values() {
    while (latest_thread_local != nullptr) {
        const std::unique_ptr<ThreadLocal> latest{std::exchange(latest_thread_local, latest_thread_local->earlier)};
        latest->destroy(latest->object);
    }
    for (pthread_key_t key = 0; key < keys_in_use; ++key) {
        const Destructor destroy = key_destructors.at(key);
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

// Whoever makes a key, a guest may use it.
[[gnu::visibility("default")]] int interposed_key_create(pthread_key_t* key,
                                                         Destructor destroy) __asm__("pthread_key_create");
int interposed_key_create(pthread_key_t* key, Destructor destroy) {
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

SLUICE_INTERPOSE(__cxa_thread_atexit_impl, int, (Destructor destroy, void* object, void* module),
                 (destroy, object, module), at_thread_exit(destroy, object))

}  // namespace sluice::posix
