// The package sluice-preempt: the functions that code calls when it is compiled for ThreadSanitizer. In a guest, each
// access is a chance to switch threads. Anywhere else they only do the atomic operation that they stand for.
#include <cstddef>
#include <cstdint>
#include <cstring>

extern "C" [[gnu::weak]] void sluice_memory_access(const void* instruction, bool is_atomic);

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-non-const-parameter): the compilers'
// names
#define SLUICE_ACCESS(is_atomic)                                      \
    if (sluice_memory_access != nullptr) {                            \
        sluice_memory_access(__builtin_return_address(0), is_atomic); \
    }

#define SLUICE_PLAIN(name) \
    void __tsan_##name(const void* /*address*/) { SLUICE_ACCESS(false) }

#define SLUICE_PLAIN_OF_SIZE(size)      \
    SLUICE_PLAIN(read##size)            \
    SLUICE_PLAIN(write##size)           \
    SLUICE_PLAIN(unaligned_read##size)  \
    SLUICE_PLAIN(unaligned_write##size) \
    SLUICE_PLAIN(read_write##size)      \
    SLUICE_PLAIN(unaligned_read_write##size)

#define SLUICE_UPDATE(bits, name, builtin)                                                                           \
    std::uint##bits##_t __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* place, std::uint##bits##_t value, \
                                                     int /*order*/) {                                                \
        SLUICE_ACCESS(true)                                                                                          \
        return builtin(place, value, __ATOMIC_SEQ_CST);                                                              \
    }

#define SLUICE_COMPARE(bits, name)                                                                                     \
    int __tsan_atomic##bits##_##name(volatile std::uint##bits##_t* place, std::uint##bits##_t* expected,               \
                                     std::uint##bits##_t value, int /*order*/, int /*on_failure*/) {                   \
        SLUICE_ACCESS(true)                                                                                            \
        return __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) ? 1 : 0; \
    }

#define SLUICE_ATOMICS(bits)                                                                                          \
    std::uint##bits##_t __tsan_atomic##bits##_load(const volatile std::uint##bits##_t* place, int /*order*/) {        \
        SLUICE_ACCESS(true)                                                                                           \
        return __atomic_load_n(place, __ATOMIC_SEQ_CST);                                                              \
    }                                                                                                                 \
    void __tsan_atomic##bits##_store(volatile std::uint##bits##_t* place, std::uint##bits##_t value, int /*order*/) { \
        SLUICE_ACCESS(true)                                                                                           \
        __atomic_store_n(place, value, __ATOMIC_SEQ_CST);                                                             \
    }                                                                                                                 \
    std::uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                                   \
        volatile std::uint##bits##_t* place, std::uint##bits##_t expected, std::uint##bits##_t value, int /*order*/,  \
        int /*on_failure*/) {                                                                                         \
        SLUICE_ACCESS(true)                                                                                           \
        __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);              \
        return expected;                                                                                              \
    }                                                                                                                 \
    SLUICE_COMPARE(bits, compare_exchange_strong)                                                                     \
    SLUICE_COMPARE(bits, compare_exchange_weak)                                                                       \
    SLUICE_UPDATE(bits, exchange, __atomic_exchange_n)                                                                \
    SLUICE_UPDATE(bits, fetch_add, __atomic_fetch_add)                                                                \
    SLUICE_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                                \
    SLUICE_UPDATE(bits, fetch_and, __atomic_fetch_and)                                                                \
    SLUICE_UPDATE(bits, fetch_or, __atomic_fetch_or)                                                                  \
    SLUICE_UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                                                \
    SLUICE_UPDATE(bits, fetch_nand, __atomic_fetch_nand)

extern "C" {

SLUICE_PLAIN_OF_SIZE(1)
SLUICE_PLAIN_OF_SIZE(2)
SLUICE_PLAIN_OF_SIZE(4)
SLUICE_PLAIN_OF_SIZE(8)
SLUICE_PLAIN_OF_SIZE(16)
SLUICE_PLAIN(vptr_read)

SLUICE_ATOMICS(8)
SLUICE_ATOMICS(16)
SLUICE_ATOMICS(32)
SLUICE_ATOMICS(64)

void __tsan_read_range(const void* /*address*/, std::size_t /*size*/) { SLUICE_ACCESS(false) }
void __tsan_write_range(const void* /*address*/, std::size_t /*size*/) { SLUICE_ACCESS(false) }
void __tsan_vptr_update(void** /*address*/, void* /*value*/) { SLUICE_ACCESS(false) }

void* __tsan_memcpy(void* to, const void* from, std::size_t size) {
    SLUICE_ACCESS(false)
    return std::memcpy(to, from, size);
}

void* __tsan_memmove(void* to, const void* from, std::size_t size) {
    SLUICE_ACCESS(false)
    return std::memmove(to, from, size);
}

void* __tsan_memset(void* to, int value, std::size_t size) {
    SLUICE_ACCESS(false)
    return std::memset(to, value, size);
}

void __tsan_atomic_thread_fence(int /*order*/) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int /*order*/) {}
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_ignore_thread_begin() {}
void __tsan_ignore_thread_end() {}

}  // extern "C"
// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,readability-non-const-parameter)
