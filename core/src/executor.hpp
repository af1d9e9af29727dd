// The seam. This is all that the core asks of the world, so it cannot tell a simulation from production.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "kernel.hpp"

namespace sluice {
enum class ProcessSignal : std::uint8_t;
}

namespace sluice::detail {

class CallRunner;
class SignalDesk;

// When `drive` returns. With neither field, it is once the kernel has stopped.
struct Goal {
    const JobRecord* answer = nullptr;
    std::optional<Instant> time{};
    bool or_stopped = false;  // before the time, if the kernel has stopped
};

// What is to go wrong at a fault point or a blocking call.
struct Disturbance {
    Duration delay{};  // before it goes on; `Duration::max()` for one that never does
    bool fails = false;
};

class Executor : public EventSink {
public:
    virtual Instant now() = 0;
    // The system's (host/wall_clock.cpp), unless the executor has a wall clock of its own.
    virtual WallTime wall_time();

    // A step has become ready, or is no longer ready though it never ran. Its link is the executor's in between.
    virtual void offer(Step& step) = 0;
    virtual void withdraw(Step& step) = 0;

    // Takes one ready step. It is usually called on a job's stack; null goes back to the caller of `Kernel::run`.
    // It must give null once `kernel.drained()`.
    virtual Step* next() = 0;

    // Uniform in [0, bound). `who` is a job's key, and `nth` counts that job's draws.
    virtual std::uint64_t draw(std::uint64_t who, std::uint64_t nth, std::uint64_t bound, const Name& label) = 0;

    // Calls `Kernel::run`, idling in between, until the goal is met.
    virtual void drive(const Goal& goal) = 0;

    // Asked at each fault point and blocking call. `detail` is the call, for faults that match on it.
    virtual Disturbance disturb(const Name& /*point*/, std::string_view /*detail*/) { return {}; }

    // The calling thread is about to use the kernel from outside `drive`.
    virtual void claim_thread() {}

    virtual CallRunner& call_runner() = 0;

    // Until the release, this signal goes to `signal_desk`.
    virtual Result<void, BootError> catch_signal(ProcessSignal /*signal*/) { return {}; }
    virtual void release_signals() {}

    // Who holds a lock or a resident, as the Held and Released events tell it, or 0.
    [[nodiscard]] virtual JobNumber holder_of(std::uint64_t object) const = 0;

    Kernel kernel{*this};
    SignalDesk* signal_desk = nullptr;  // this boot's, if it declared signals
};

inline Instant Kernel::read_clock() { return time_ = executor_.now(); }

inline void Kernel::emit(Event event, const Caption& caption) {
    event.time = time_;
    executor_.record(event, caption);
}

// For users' callbacks that have no caller to throw to.
void call_guarded(Kernel& kernel, const Name& who, auto& callback) noexcept {
    try {
        callback();
    } catch (...) {
        kernel.announce(EventKind::Threw, {who, current_exception_text()});
    }
}

}  // namespace sluice::detail
