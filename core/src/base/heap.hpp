// A four-way min-heap whose items know their place, so that any of them can leave early.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "hash.hpp"

namespace sluice::detail {

inline constexpr std::uint32_t not_in_heap = 0xffffffff;

// Orders by `major`, then `minor`, in one comparison that needs no branch.
constexpr Wide heap_key(std::int64_t major, std::uint64_t minor) {
    return (Wide{static_cast<std::uint64_t>(major) ^ (std::uint64_t{1} << 63U)} << 64U) | minor;
}

constexpr std::int64_t major_of(Wide key) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(key >> 64U) ^ (std::uint64_t{1} << 63U));
}

template <class Item, auto Place>
class Heap {
public:
    [[nodiscard]] bool empty() const { return entries_.empty(); }
    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] Item& top() const { return *entries_.front().item; }
    [[nodiscard]] Wide top_key() const { return entries_.front().key(); }
    // In the heap's own order, in which the least tend to come first.
    [[nodiscard]] Item& item_at(std::size_t at) const { return *entries_[at].item; }
    [[nodiscard]] Wide key_at(std::size_t at) const { return entries_[at].key(); }

    [[gnu::noinline]] void push(Item& item, Wide key) {
        if (entries_.capacity() == 0) {
            entries_.reserve(16);
        }
        entries_.emplace_back();
        rise(entries_.size() - 1, {static_cast<std::uint64_t>(key), static_cast<std::uint64_t>(key >> 64U), &item});
    }

    [[gnu::noinline]] void remove(Item& item) {
        std::size_t hole = item.*Place;
        item.*Place = not_in_heap;
        const Entry last = entries_.back();
        entries_.pop_back();
        const std::size_t size = entries_.size();
        if (hole == size) {
            return;
        }
        // The last entry nearly always belongs at the bottom, so the hole moves all the way down without comparing
        // against it.
        for (std::size_t first = (hole * 4) + 1; first < size; first = (hole * 4) + 1) {
            const std::size_t least =
                first + 4 <= size ? lesser(lesser(first, first + 1), lesser(first + 2, first + 3)) : least_from(first);
            put(hole, entries_[least]);
            hole = least;
        }
        rise(hole, last);
    }

private:
    struct Entry {
        std::uint64_t low;
        std::uint64_t high;
        Item* item;

        [[nodiscard]] Wide key() const { return (Wide{high} << 64U) | low; }
    };

    [[nodiscard]] std::size_t lesser(std::size_t left, std::size_t right) const {
        return left + ((right - left) & -static_cast<std::size_t>(entries_[right].key() < entries_[left].key()));
    }

    [[nodiscard]] std::size_t least_from(std::size_t least) const {
        for (std::size_t other = least + 1; other < entries_.size(); ++other) {
            least = lesser(least, other);
        }
        return least;
    }

    void put(std::size_t at, const Entry& entry) {
        entries_[at] = entry;
        entry.item->*Place = static_cast<std::uint32_t>(at);
    }

    void rise(std::size_t at, const Entry& entry) {
        while (at > 0 && entry.key() < entries_[(at - 1) / 4].key()) {
            put(at, entries_[(at - 1) / 4]);
            at = (at - 1) / 4;
        }
        put(at, entry);
    }

    std::vector<Entry> entries_;
};

}  // namespace sluice::detail
