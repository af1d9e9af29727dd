#include "clock.hpp"

#include "executor.hpp"

namespace sluice::detail {

void Clock::arm(Timer& timer) {
    if (timer.due <= time_) [[unlikely]] {
        executor_.offer(timer);
    } else {
        timers_.add(timer);
    }
}

void Clock::disarm(Timer& timer) {
    if (TimerWheel::holds(timer)) {
        timers_.remove(timer);
    } else if (timer.linked()) {
        executor_.withdraw(timer);
    }
}

void Clock::release_due(Instant now) {
    time_ = now;
    for (const Timer* first = timers_.earliest(); first != nullptr && first->due <= now; first = timers_.earliest()) {
        const bool is_last = first->due == now;
        List<Timer, Step> due;
        timers_.take_earliest(due);
        while (!due.empty()) {
            executor_.offer(due.pop_front());
        }
        if (is_last) {
            break;
        }
    }
}

}  // namespace sluice::detail
