#include "stack_pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <limits>
#include <new>

#include "sanitizers.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t kept_between_runtimes = 2048;

// Tops at different offsets keep parked jobs out of each other's cache sets. Each still starts in its topmost page.
constexpr std::size_t stagger_steps = 24;
constexpr std::size_t stagger_step = 64;

// MADV_GUARD_INSTALL, from Linux 6.13. It needs no mapping of its own, whereas mprotect runs out at about 32,700
// stacks.
constexpr int advise_guard = 102;

struct StackPool {
    Stack* free = nullptr;
    std::size_t count = 0;
    std::size_t made = 0;
};

constinit thread_local StackPool stack_pool;

void unmap_first() {
    const Stack& stack = *stack_pool.free;
    stack_pool.free = stack.next_free;
    --stack_pool.count;
#if SLUICE_ASAN
    __asan_unpoison_memory_region(stack.bottom, stack.mapped - Stack::guard_size);
#endif
    munmap(stack.bottom - Stack::guard_size, stack.mapped);
}

// This is separate from StackPool, so that the fast path needs no check for thread-local initialisation.
struct UnmapAtThreadExit {
    ~UnmapAtThreadExit() {
        while (stack_pool.free != nullptr) {
            unmap_first();
        }
    }
};

[[gnu::noinline]] Stack* map_stack(std::size_t size) {
    static thread_local const UnmapAtThreadExit unmap_at_exit;
    if (size > std::numeric_limits<std::size_t>::max() / 2) {
        return nullptr;
    }
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t mapped = Stack::guard_size + (((size / page) + 2) * page);
    void* const mapping =
        mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) {
        return nullptr;
    }
    if (madvise(mapping, Stack::guard_size, advise_guard) != 0 &&
        mprotect(mapping, Stack::guard_size, PROT_NONE) != 0) {
        munmap(mapping, mapped);
        return nullptr;
    }
    // Before Linux 6.7, MAP_STACK does not keep huge pages away, and one would make a shallow stack cost megabytes.
    madvise(mapping, mapped, MADV_NOHUGEPAGE);
    auto* const bytes = static_cast<std::byte*>(mapping);
    std::byte* const top = bytes + mapped - sizeof(Stack) - (stack_pool.made++ % stagger_steps * stagger_step);
    return new (top) Stack{.next_free = nullptr, .bottom = bytes + Stack::guard_size, .size = size, .mapped = mapped};
}

}  // namespace

Stack* acquire_stack(std::size_t size) {
    while (stack_pool.free != nullptr && stack_pool.free->size != size) [[unlikely]] {
        unmap_first();
    }
    Stack* stack = stack_pool.free;
    if (stack != nullptr) {
        stack_pool.free = stack->next_free;
        --stack_pool.count;
    } else {
        stack = map_stack(size);
    }
#if SLUICE_ASAN
    // The stack's last fiber never returned from its frames, so ASan must forget them. Memory that only a parked job
    // points to must not count as leaked.
    if (stack != nullptr) {
        __asan_unpoison_memory_region(stack->bottom, stack->usable());
        __lsan_register_root_region(stack->bottom, stack->usable());
    }
#endif
    return stack;
}

void release_stack(Stack& stack) {
#if SLUICE_ASAN
    __lsan_unregister_root_region(stack.bottom, stack.usable());
#endif
    stack.next_free = stack_pool.free;
    stack_pool.free = &stack;
    ++stack_pool.count;
}

void trim_stacks(std::size_t jobs) { keep_spare_stacks(std::max(jobs, kept_between_runtimes)); }

std::size_t spare_stacks() { return stack_pool.count; }

void keep_spare_stacks(std::size_t count) {
    while (stack_pool.count > count) {
        unmap_first();
    }
}

}  // namespace sluice::detail
