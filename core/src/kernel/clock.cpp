#include "clock.hpp"

#include "executor.hpp"

namespace sluice::detail {

[[gnu::noinline, gnu::flatten]] void Clock::release_each_due(Instant now) {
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
