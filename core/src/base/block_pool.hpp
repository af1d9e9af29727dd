// Small blocks for job records, kept per thread and across runs, so that a job costs no allocation.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace sluice::detail {

// Aligned for any ordinary type. Each block is an allocation of its own, so any thread may free it, at any time.
void* allocate_block(std::size_t size);
void free_block(void* block, std::size_t size) noexcept;

// Counts the blocks that this thread has freed while its pool was full. The caller may reset it.
std::size_t& surplus_blocks();
void free_spare_blocks();

// A base class that makes `new` and `delete` use the pool.
struct Pooled {
    static void* operator new(std::size_t size) { return allocate_block(size); }  // NOLINT(misc-new-delete-overloads)
    static void operator delete(void* block, std::size_t size) { free_block(block, size); }
};

template <class T>
struct PoolAllocator {
    using value_type = T;

    PoolAllocator() = default;
    template <class Other>
    PoolAllocator(const PoolAllocator<Other>& /*other*/) {}

    static T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
    static void deallocate(T* block, std::size_t count) { free_block(block, count * sizeof(T)); }

    friend bool operator==(PoolAllocator /*left*/, PoolAllocator /*right*/) { return true; }
};

// As `std::make_shared`, from the pool.
template <class T, class... Args>
std::shared_ptr<T> make_pooled(Args&&... args) {
    return std::allocate_shared<T>(PoolAllocator<T>{}, std::forward<Args>(args)...);
}

}  // namespace sluice::detail
