#include "block_pool.hpp"

#include <array>
#include <new>

#include "sanitizers.hpp"

namespace sluice::detail {
namespace {

constexpr std::size_t grain = 16;
// glibc's malloc puts this many bytes before a block, and rounds the sum up to the grain.
constexpr std::size_t overhead = 8;
constexpr std::size_t kept_per_size = 4096;
// Under AddressSanitizer nothing is kept, so that it sees a use after the free.
constexpr std::size_t largest_pooled = SLUICE_ASAN ? 0 : 1024;

struct FreeBlock {
    FreeBlock* next;
};

struct FreeList {
    FreeBlock* first = nullptr;
    std::size_t room = 0;  // zero until the thread has allocated, and again once it is ending
};

constinit thread_local std::array<FreeList, (largest_pooled / grain) + 1> free_lists;
constinit thread_local std::size_t blocks_not_kept = 0;

// This is separate from `free_lists`, so that the fast path needs no check for thread-local initialisation.
struct FreeListOwner {
    FreeListOwner() { free_lists.fill({.room = kept_per_size}); }
    ~FreeListOwner() {
        free_spare_blocks();
        free_lists.fill({});
    }
};

constexpr std::size_t list_for(std::size_t size) { return (size + grain - 1 - overhead) / grain; }

[[gnu::noinline]] void* allocate_fresh(std::size_t size) {
    static thread_local const FreeListOwner owner;
    return ::operator new((list_for(size) * grain) + overhead);
}

}  // namespace

void* allocate_block(std::size_t size) {
    if (size <= largest_pooled) {
        FreeList& free_list = free_lists[list_for(size)];
        if (FreeBlock* const block = free_list.first) [[likely]] {
            free_list.first = block->next;
            ++free_list.room;
            return block;
        }
    }
    return allocate_fresh(size);
}

void free_block(void* block, std::size_t size) noexcept {
    if (size <= largest_pooled) {
        if (FreeList& free_list = free_lists[list_for(size)]; free_list.room > 0) {
            free_list.first = new (block) FreeBlock{free_list.first};
            --free_list.room;
            return;
        }
        ++blocks_not_kept;
    }
    ::operator delete(block);
}

std::size_t& surplus_blocks() { return blocks_not_kept; }

void free_spare_blocks() {
    for (FreeList& free_list : free_lists) {
        while (FreeBlock* const block = free_list.first) {
            free_list.first = block->next;
            ++free_list.room;
            ::operator delete(block);
        }
    }
}

}  // namespace sluice::detail
