// The armed timers. Nearly every timeout is disarmed long before it is due, so arming and disarming take constant time.
//
// A time is read as digits of six bits. A timer's level is the highest digit in which it differs from the base, and its
// slot there is that digit. So the first slot in use holds the earliest timer, and moving the base to that timer
// changes the places of that slot's timers alone.
//
// In a conversation with a device, each timer is the next to fire when it is armed. So one that is earlier than all the
// rest is kept apart, and never comes into a slot.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "heap.hpp"
#include "step.hpp"

namespace sluice::detail {

class TimerWheel {
public:
    [[nodiscard]] static bool holds(const Timer& timer) { return timer.place != not_in_heap; }

    // Its `due` is later than that of every timer that has been taken.
    void add(Timer& timer) {
        const Timer* const first = earliest();
        const bool is_first = first == nullptr || timer.due < first->due;
        if (apart_ != nullptr && timer.due <= apart_->due) {
            end_being_apart();
        }
        if (is_first) {
            timer.place = kept_apart;
            apart_ = &timer;
        } else {
            add_to_the_rest(timer);
        }
    }

    void remove(Timer& timer) {
        if (&timer == apart_) {
            take_apart();
            return;
        }
        if (timer.due < base_) [[unlikely]] {
            return remove_early(timer);
        }
        timer.unlink();
        if (slot(timer.place).empty()) {
            vacate(timer.place);
        }
        timer.place = not_in_heap;
        first_ = first_ == &timer ? nullptr : first_;
    }

    // One of the earliest, or null.
    const Timer* earliest() {
        if (apart_ != nullptr) {
            return apart_;
        }
        if (!early_.empty()) [[unlikely]] {
            return &early_.top();
        }
        if (first_ == nullptr && levels_ != 0) {
            find_first();
        }
        return first_;
    }

    [[nodiscard]] bool has_one_apart_at(Instant due) const { return apart_ != nullptr && apart_->due == due; }

    Timer& take_apart() {
        apart_->place = not_in_heap;
        return *std::exchange(apart_, nullptr);
    }

    // Moves the timers that are due together with `earliest()` to the empty list, in the order of their `order`.
    void take_earliest(List<Timer, Step>& taken) {
        if (apart_ != nullptr) {
            return taken.push_back(take_apart());
        }
        if (!early_.empty()) [[unlikely]] {
            return take_early(taken);
        }
        std::uint64_t last_order = 0;
        bool in_order = true;
        move_base([&](Timer& timer) {
            in_order &= timer.order > last_order;
            last_order = timer.order;
            timer.place = not_in_heap;
            taken.push_back(timer);
        });
        first_ = nullptr;
        if (!in_order) {
            sort_by_order(taken);
        }
    }

    // Calls `visit(timer)` until that gives false. The earliest tend to come first.
    void for_each(auto visit) const {
        if (apart_ != nullptr && !visit(*apart_)) {
            return;
        }
        for (std::size_t at = 0; at < early_.size(); ++at) {
            if (!visit(early_.item_at(at))) {
                return;
            }
        }
        for (std::uint32_t level = 0; level < level_count; ++level) {
            for (std::uint64_t left = used_[level]; left != 0; left &= left - 1) {
                for (const Timer& timer : slots_[(level * slot_count) + std::countr_zero(left)].list) {
                    if (!visit(timer)) {
                        return;
                    }
                }
            }
        }
    }

private:
    static constexpr std::uint32_t digit_bits = 6;
    static constexpr std::uint32_t slot_count = 1U << digit_bits;
    static constexpr std::uint32_t level_count = 11;
    static constexpr std::size_t longest_search = 32;
    static constexpr std::uint32_t kept_apart = not_in_heap - 1;

    // A slot is constructed only when its bit in `used_` is set. Constructing all of them would cost a short run more
    // than its timers do.
    union Slot {
        Slot() {}  // NOLINT(modernize-use-equals-default): that one would be deleted
        List<Timer, Step> list;
    };

    static std::uint64_t digits_of(Instant at) { return static_cast<std::uint64_t>(at.time_since_epoch().count()); }

    List<Timer, Step>& slot(std::uint32_t index) { return slots_[index].list; }

    void add_to_the_rest(Timer& timer) {
        if (timer.due < base_) [[unlikely]] {
            return add_early(timer);
        }
        place(timer);
        if (first_ != nullptr && timer.due < first_->due) {
            first_ = &timer;
        }
    }

    void place(Timer& timer) {
        const std::uint64_t due = digits_of(timer.due);
        const auto level = static_cast<std::uint32_t>(std::bit_width((due ^ digits_of(base_)) | 1U) - 1) / digit_bits;
        const auto digit = static_cast<std::uint32_t>(due >> (level * digit_bits)) % slot_count;
        timer.place = (level * slot_count) + digit;
        if (((used_[level] >> digit) & 1U) == 0) {
            used_[level] |= std::uint64_t{1} << digit;
            levels_ |= 1U << level;
            std::construct_at(&slot(timer.place));
        }
        slot(timer.place).push_back(timer);
    }

    void vacate(std::uint32_t index) {
        const std::uint32_t level = index / slot_count;
        used_[level] &= ~(std::uint64_t{1} << (index % slot_count));
        levels_ &= ~(static_cast<std::uint32_t>(used_[level] == 0) << level);
    }

    [[gnu::noinline]] void find_first() {
        const auto level = static_cast<std::uint32_t>(std::countr_zero(levels_));
        const List<Timer, Step>& timers = slot((level * slot_count) + std::countr_zero(used_[level]));
        Timer* first = &timers.front();
        std::size_t searched = 0;
        if (level > 0) {  // the timers in a slot of level 0 are due together
            for (Timer& timer : timers) {
                first = timer.due < first->due ? &timer : first;
                ++searched;
            }
        }
        first_ = first;
        if (searched > longest_search) [[unlikely]] {
            spread();
        }
    }

    // Moves the base to `first_`. The timers that are due then go to `take`, and the rest of their slot to lower
    // levels.
    void move_base(auto take) {
        base_ = first_->due;
        List<Timer, Step>& timers = slot(first_->place);
        vacate(first_->place);
        for (auto next = timers.begin(); next != timers.end();) {
            Timer& timer = *next;
            ++next;
            timer.due == base_ ? take(timer) : place(timer);
        }
    }

    void end_being_apart();
    void spread();
    void add_early(Timer& timer);
    void remove_early(Timer& timer);
    void take_early(List<Timer, Step>& taken);
    void sort_by_order(List<Timer, Step>& timers);

    Timer* apart_ = nullptr;  // earlier than every other
    Instant base_;
    Timer* first_ = nullptr;  // one of the earliest in the slots, or null if that is not known
    std::uint32_t levels_ = 0;
    std::array<std::uint64_t, level_count> used_{};
    Heap<Timer, &Timer::place> early_;  // those that are due before the base, which `spread` took ahead of the clock
    std::vector<Timer*> sorting_;
    std::array<Slot, std::size_t{level_count} * slot_count> slots_;
};

}  // namespace sluice::detail
