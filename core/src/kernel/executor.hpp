// The kernel's only interface to the outside world, so that it cannot tell a simulation from production.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "kernel.hpp"

namespace sluice {
enum class ProcessSignal : std::uint8_t;
}

namespace sluice::detail {

class CallRunner;

// When `drive` returns. With neither field, it is once the kernel has stopped.
struct Goal {
    const JobRecord* answer = nullptr;
    std::optional<Instant> time{};
    bool or_stopped = false;  // before the time, if the kernel has stopped
};

// The small fields of an Event in one word, which travels in a register and is hashed as it is.
class EventTags {
public:
    explicit EventTags(const Event& event)
        : word_((std::uint64_t{event.lane} << 16U) | (std::uint64_t{std::to_underlying(event.kind)} << 8U) |
                event.code) {}

    [[nodiscard]] std::uint64_t word() const { return word_; }
    [[nodiscard]] std::uint32_t lane() const { return static_cast<std::uint32_t>(word_ >> 16U); }
    [[nodiscard]] EventKind kind() const { return static_cast<EventKind>(word_ >> 8U); }
    [[nodiscard]] std::uint8_t code() const { return static_cast<std::uint8_t>(word_); }

private:
    std::uint64_t word_;
};

class Executor : public EventSink {
public:
    // The kinds of event that every job emits. Each has a reader of its own, which does what `record` does for an event
    // with no text. An executor can put in readers that are compiled for their kind.
    static constexpr std::size_t common_kinds = std::to_underlying(EventKind::Settled) + 1;
    using Reader = void (*)(Executor& self, JobNumber job, std::uint64_t value, EventTags tags, const Name& name);

    // The same for every kind, with a whole caption.
    using CaptionReader = void (*)(Executor& self, JobNumber job, std::uint64_t value, EventTags tags,
                                   const Caption& caption);
    using CaptionReaders = std::array<CaptionReader, UINT8_MAX + 1>;

    explicit Executor(TimeKind time) : kernel(*this, time) {
        readers_.fill([](Executor& self, JobNumber job, std::uint64_t value, EventTags tags, const Name& name) {
            pass_to_record(self, job, value, tags, {.name = name});
        });
    }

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

    virtual CallRunner& call_runner() = 0;

    // From now on this signal goes to the boot's SignalRouter. No signal means that none does any more.
    virtual Result<void, BootError> catch_signal(std::optional<ProcessSignal> /*signal*/) { return {}; }
    // Who holds a lock or a resident, as the Held and Released events tell it, or 0.
    [[nodiscard]] virtual JobNumber holder_of(std::uint64_t object) const = 0;

    Kernel kernel;

protected:
    void use_readers(const std::array<Reader, common_kinds>& readers) { readers_ = readers; }
    // They must outlive the executor.
    void use_readers(const CaptionReaders& readers) { caption_readers_ = &readers; }

    static void pass_to_record(Executor& self, JobNumber job, std::uint64_t value, EventTags tags,
                               const Caption& caption) {
        self.record({self.kernel.clock.time(), job, value, tags.lane(), tags.kind(), tags.code()}, caption);
    }

    static constexpr CaptionReaders plain_readers = [] {
        CaptionReaders readers{};
        readers.fill(pass_to_record);
        return readers;
    }();

private:
    friend class Kernel;

    std::array<Reader, common_kinds> readers_;
    const CaptionReaders* caption_readers_ = &plain_readers;
};

inline Instant Clock::read() {
    if (kind_ == TimeKind::Real) [[unlikely]] {  // reading a real clock costs far more than the jump
        time_ = executor_.now();
    }
    return time_;
}

inline void Clock::arm(Timer& timer) {
    if (timer.due <= time_) [[unlikely]] {
        executor_.offer(timer);
    } else {
        timers_.add(timer);
    }
}

inline void Clock::arm(Timer& timer, Instant due) {
    set(timer, due);
    arm(timer);
}

inline void Clock::disarm(Timer& timer) {
    if (TimerWheel::holds(timer)) {
        timers_.remove(timer);
    } else if (timer.linked()) {
        executor_.withdraw(timer);
    }
}

inline void Clock::release_due(Instant now) {
    time_ = now;
    timers_.has_one_apart_at(now) ? executor_.offer(timers_.take_apart()) : release_each_due(now);
}

[[gnu::always_inline]] inline void Kernel::emit_common(Event event, const Name& name) {
    executor_.readers_[std::to_underlying(event.kind)](executor_, event.job, event.value, EventTags{event}, name);
}

[[gnu::always_inline]] inline void Kernel::emit(Event event, const Caption& caption) {
    if (std::to_underlying(event.kind) < Executor::common_kinds && caption.text.empty()) {
        emit_common(event, caption.name);
    } else {
        (*executor_.caption_readers_)[std::to_underlying(event.kind)](executor_, event.job, event.value,
                                                                      EventTags{event}, caption);
    }
}

inline void Kernel::announce(EventKind kind, const Caption& caption, std::uint8_t code, std::uint64_t value) {
    if (state_ != State::Halting) {
        clock.read();
        emit({.job = running_number(), .value = value, .kind = kind, .code = code}, caption);
    }
}

inline void Kernel::remark(EventKind kind, const Caption& caption, std::uint8_t code, std::uint64_t value) {
    if (is_observed) [[unlikely]] {
        announce(kind, caption, code, value);
    }
}

}  // namespace sluice::detail
