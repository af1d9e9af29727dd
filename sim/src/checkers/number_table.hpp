// Entries by number, for numbers that are handed out in order and mostly live a short time.
#pragma once

#include <cstddef>
#include <cstdint>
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
    }

    [[nodiscard]] std::size_t size() const { return size_; }

    [[nodiscard]] Entry* find(std::uint64_t number) const {
        Entry* entry = size_ == 0 ? nullptr : buckets_[number & mask_];
        while (entry != nullptr && entry->number != number) {
            entry = entry->next_in_table;
        }
        return entry;
    }

    Entry& add(std::uint64_t number) {
        if (size_++ == buckets_.size() / 2) [[unlikely]] {
            grow();
        }
        auto* const entry = new Entry;
        entry->number = number;
        entry->next_in_table = std::exchange(buckets_[number & mask_], entry);
        return *entry;
    }

    void remove(Entry& entry) {
        Entry** link = &buckets_[entry.number & mask_];
        while (*link != &entry) {
            link = &(*link)->next_in_table;
        }
        *link = entry.next_in_table;
        --size_;
        delete &entry;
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
    void grow() {
        std::vector<Entry*> larger(buckets_.empty() ? 32 : buckets_.size() * 2);
        mask_ = larger.size() - 1;
        for_each([&](Entry& entry) { entry.next_in_table = std::exchange(larger[entry.number & mask_], &entry); });
        buckets_ = std::move(larger);
    }

    std::vector<Entry*> buckets_;
    std::size_t mask_ = 0;
    std::size_t size_ = 0;
};

}  // namespace sluice::detail
