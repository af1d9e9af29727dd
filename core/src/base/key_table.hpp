// Values by a key that is a hash already. A run makes and drops one, so it costs one allocation until it grows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace sluice::detail {

// It cannot be iterated, so nothing can come to depend on the keys' values.
template <class Value>
class KeyTable {
public:
    // The value, until the next call, and whether this call made it.
    std::pair<Value&, bool> at(std::uint64_t key) {
        if (size_ * 2 >= places_.size()) {
            grow();
        }
        Place& place = places_[index_of(key)];
        const bool made = !std::exchange(place.used, true);
        place.key = key;
        size_ += made ? 1 : 0;
        return {place.value, made};
    }

    // Null if it has none.
    [[nodiscard]] const Value* find(std::uint64_t key) const {
        const Place* const place = size_ > 0 ? &places_[index_of(key)] : nullptr;
        return place != nullptr && place->used ? &place->value : nullptr;
    }

private:
    struct Place {
        std::uint64_t key = 0;
        bool used = false;
        Value value{};
    };

    [[nodiscard]] std::size_t index_of(std::uint64_t key) const {
        const std::size_t mask = places_.size() - 1;
        std::size_t index = key & mask;
        while (places_[index].used && places_[index].key != key) {
            index = (index + 1) & mask;
        }
        return index;
    }

    [[gnu::noinline]] void grow() {
        for (Place& place : std::exchange(places_, std::vector<Place>(places_.empty() ? 16 : places_.size() * 4))) {
            if (place.used) {
                places_[index_of(place.key)] = std::move(place);
            }
        }
    }

    std::vector<Place> places_;
    std::size_t size_ = 0;
};

}  // namespace sluice::detail
