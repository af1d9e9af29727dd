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

struct Shelf {
    FreeBlock* first = nullptr;
    std::size_t room = 0;  // zero until the thread has allocated, and again once it is ending
};

constinit thread_local std::array<Shelf, (largest_pooled / grain) + 1> shelves;

// Apart from the shelves, so that the fast path needs no check for thread-local initialisation.
struct ShelfOwner {
    ShelfOwner() { shelves.fill({.room = kept_per_size}); }
    ~ShelfOwner() {
        for (Shelf& shelf : shelves) {
            while (FreeBlock* const block = shelf.first) {
                shelf.first = block->next;
                ::operator delete(block);
            }
            shelf.room = 0;
        }
    }
};

constexpr std::size_t shelf_for(std::size_t size) { return (size + grain - 1 - overhead) / grain; }

[[gnu::noinline]] void* allocate_fresh(std::size_t size) {
    static thread_local const ShelfOwner owner;
    return ::operator new((shelf_for(size) * grain) + overhead);
}

}  // namespace

void* allocate_block(std::size_t size) {
    if (size <= largest_pooled) {
        Shelf& shelf = shelves[shelf_for(size)];
        if (FreeBlock* const block = shelf.first) [[likely]] {
            shelf.first = block->next;
            ++shelf.room;
            return block;
        }
    }
    return allocate_fresh(size);
}

void free_block(void* block, std::size_t size) noexcept {
    if (size <= largest_pooled) {
        if (Shelf& shelf = shelves[shelf_for(size)]; shelf.room > 0) {
            shelf.first = new (block) FreeBlock{shelf.first};
            --shelf.room;
            return;
        }
    }
    ::operator delete(block);
}

}  // namespace sluice::detail
