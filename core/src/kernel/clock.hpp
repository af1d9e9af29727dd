// A runtime's time and its timers. A timer that falls due is offered to the executor as a step.
#pragma once

#include <cstdint>
#include <optional>

#include "base/timer_wheel.hpp"

namespace sluice::detail {

class Executor;

// Virtual time moves only in `Clock::release_due`, so the executor need not be asked for it.
enum class TimeKind : std::uint8_t { Real, Virtual };

// Its inline members are in executor.hpp.
class Clock {
public:
    Clock(Executor& executor, TimeKind kind) : executor_(executor), kind_(kind) {}

    // The time as last read, which events carry.
    [[nodiscard]] Instant time() const { return time_; }
    inline Instant read();

    // Sets when a timer is due, and its place among those that are due together.
    void set(Timer& timer, Instant due) {
        timer.due = due;
        timer.order = ++timer_order_;
    }
    inline void arm(Timer& timer);
    inline void arm(Timer& timer, Instant due);
    inline void disarm(Timer& timer);

    // Moves the time, and offers every timer that is then due.
    inline void release_due(Instant now);
    [[nodiscard]] const TimerWheel& timers() const { return timers_; }
    [[nodiscard]] const Timer* next_timer() { return timers_.earliest(); }
    [[nodiscard]] std::optional<Instant> next_due() {
        const Timer* const timer = next_timer();
        return timer != nullptr ? std::optional{timer->due} : std::nullopt;
    }

private:
    void release_each_due(Instant now);

    Executor& executor_;
    TimeKind kind_;
    Instant time_;
    std::uint64_t timer_order_ = 0;
    TimerWheel timers_;
};

}  // namespace sluice::detail
