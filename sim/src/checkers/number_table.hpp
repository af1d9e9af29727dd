// Entries by number, for numbers that are handed out in order and mostly live a short time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace sluice::detail {

// Owns its entries, which have a `number` and a `next_in_table`.
template <class Entry>
class NumberTable {
public:
    NumberTable() = default;
    NumberTable(const NumberTable&) = delete;
    NumberTable& operator=(const NumberTable&) = delete;
    ~NumberTable() {
        for_each([](Entry& entry) { delete &entry; });
        while (spare_ != nullptr) {
            delete std::exchange(spare_, spare_->next_in_table);
        }
    }

    [[nodiscard]] std::size_t size() const { return size_; }

    [[nodiscard]] Entry* find(std::uint64_t number) const {
        Entry* entry = buckets_[number & mask_];
        if (entry != nullptr && entry->number == number) [[likely]] {  // outside the loop, so that it takes no jump
            return entry;
        }
        while (entry != nullptr && entry->number != number) {
            entry = entry->next_in_table;
        }
        return entry;
    }

    Entry& add(std::uint64_t number) {
        if (size_++ > mask_) [[unlikely]] {
            grow();
        }
        Entry* const entry = spare_ != nullptr ? reuse_spare() : new Entry;
        entry->number = number;
        entry->next_in_table = std::exchange(buckets_[number & mask_], entry);
        return *entry;
    }

    void remove(Entry& entry) {
        Entry** link = &buckets_[entry.number & mask_];
        while (*link != &entry) [[unlikely]] {
            link = &(*link)->next_in_table;
        }
        *link = entry.next_in_table;
        --size_;
        entry.next_in_table = std::exchange(spare_, &entry);
    }

    // In no useful order.
    void for_each(auto visit) const {
        for (Entry* entry : buckets_) {
            while (entry != nullptr) {
                visit(*std::exchange(entry, entry->next_in_table));
            }
        }
    }

private:
    Entry* reuse_spare() {
        Entry* const entry = std::exchange(spare_, spare_->next_in_table);
        std::destroy_at(entry);
        return ::new (entry) Entry;
    }

    [[gnu::noinline]] void grow() {
        std::vector<Entry*> larger(buckets_.size() * 2);
        mask_ = larger.size() - 1;
        for_each([&](Entry& entry) { entry.next_in_table = std::exchange(larger[entry.number & mask_], &entry); });
        more_buckets_ = std::move(larger);
        buckets_ = more_buckets_;
    }

    std::array<Entry*, 32> first_buckets_{};  // enough for most runs, which then allocate none
    std::vector<Entry*> more_buckets_;
    std::span<Entry*> buckets_{first_buckets_};
    std::size_t mask_ = first_buckets_.size() - 1;
    Entry* spare_ = nullptr;  // a list of entries to use again
    std::size_t size_ = 0;
};

}  // namespace sluice::detail
