// The wheel's rarer paths.
#include "timer_wheel.hpp"

#include <algorithm>
#include <vector>

namespace sluice::detail {

[[gnu::noinline]] void TimerWheel::end_being_apart() { add_to_the_rest(take_apart()); }

// A crowded slot must not be searched again each time that its earliest timer is disarmed.
[[gnu::noinline]] void TimerWheel::spread() {
    move_base([this](Timer& timer) { place(timer); });
}

[[gnu::noinline]] void TimerWheel::add_early(Timer& timer) {
    if (levels_ == 0 && early_.empty()) {
        base_ = {};  // no timer keeps the base ahead of the clock any more
        return place(timer);
    }
    early_.push(timer, heap_key(timer.due.time_since_epoch().count(), timer.order));
}

[[gnu::noinline]] void TimerWheel::remove_early(Timer& timer) { early_.remove(timer); }

[[gnu::noinline]] void TimerWheel::take_early(List<Timer, Step>& taken) {
    const Instant due = early_.top().due;
    while (!early_.empty() && early_.top().due == due) {
        Timer& timer = early_.top();
        early_.remove(timer);
        taken.push_back(timer);
    }
}

// A deadline has its order from when its scope opened, but is armed only at that scope's first wait.
[[gnu::noinline]] void TimerWheel::sort_by_order(List<Timer, Step>& timers) {
    sorting_.clear();
    while (!timers.empty()) {
        sorting_.push_back(&timers.pop_front());
    }
    std::ranges::sort(sorting_, {}, &Timer::order);
    for (Timer* const timer : sorting_) {
        timers.push_back(*timer);
    }
}

}  // namespace sluice::detail
