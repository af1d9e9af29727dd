// One thread of a guest, as the simulation sees it. It is a job that lets the thread's own code run, serves the request
// that that makes, and repeats. A request may wait as any job does. To kill a thread, the job just never resumes it.
#pragma once

#include <optional>
#include <string>

#include "kernel/services.hpp"
#include "side.hpp"

namespace sluice::posix {

class Process;
class Thread;

// Thrown through a call that will never return to the guest.
struct Killed {};

// A call gives this when a signal has ended its wait and SA_RESTART would repeat it. The guest never sees it.
inline constexpr long restart_call = -512;

enum class Woke : std::uint8_t { ByAnother, AtTheLimit, ByASignal };

// When a wait gives up. One on the wall clock follows that clock's steps.
struct Limit {
    Limit() = default;
    Limit(Instant instant) : at(instant) {}

    [[nodiscard]] bool is_endless() const { return at == Instant::max() && !on_wall_clock; }

    Instant at = Instant::max();
    std::optional<Duration> on_wall_clock;
};

struct ThreadWait {
    Name what;  // completes "waits for"
    Limit until{};
    bool for_a_file = false;    // so it wakes whenever any file changes
    bool interruptible = true;  // by a signal, and at a cancellation point by a cancel
    const Thread* holder = nullptr;
    bool is_a_sleep = false;  // so reaching the limit is no timeout
};

class Thread {
public:
    Thread(Process& its_process, std::string its_name, int its_id, std::unique_ptr<Side> its_side);

    void wake();

    // Ends its wait, if a signal or a cancel is due.
    void interrupt();
    void wall_clock_changed();

    // It has been notified by the thread that holds its mutex, and sleeps on until that is free.
    void await_mutex_of(const Thread& holder);

    // The rest are for the thread's own job.

    Woke wait(ThreadWait wait);

    // Call it after any other kind of wait. It throws `Killed` if that was refused, or the guest has ended.
    void check_alive(bool was_resumed);

    // Lets any other thread or job go first, if one is ready.
    void yield();

    // For a call that does not wait. Many in a row take virtual time, so that a loop which polls is no livelock.
    void note_poll();

    // A recorded choice, uniform in [0, bound).
    std::uint64_t choose(std::uint64_t bound, const Name& label);

    // For what POSIX allows and systems seldom do. It is false once a trace has been shrunk, unless that matters.
    bool chooses_the_unusual(const Name& label);

    [[nodiscard]] Scope& scope() const { return *scope_; }
    [[nodiscard]] const ThreadWait* waiting() const { return waiting_; }
    [[nodiscard]] Instant instant_of(const Limit& limit) const;
    [[nodiscard]] bool has_passed(const Limit& limit) const;

    // The signals that are pending for it, or for any thread of its process.
    [[nodiscard]] std::uint64_t pending() const;

    // Takes the lowest of these signals that is pending. It gives 0 if none is.
    int take_signal(std::uint64_t among);

    // As `ppoll` and `sigsuspend` do.
    void block_until_return(std::uint64_t signals);

    [[nodiscard]] bool is_cancel_due() const { return is_cancelled && is_cancellable && at_cancellation_point_; }

    Process& process;
    const std::string name;
    const int id;
    std::unique_ptr<Side> side;  // null once nobody can name it
    bool finished = false;
    bool has_returned = false;
    bool is_killed = false;  // its process has ended, and may have begun again since
    bool detached = false;
    bool is_cancelled = false;
    bool is_cancellable = true;
    long result = 0;
    Thread* joiner = nullptr;
    std::optional<long> timer_value;  // of the timer that sent the signal which it last took
    long relocks = 0;                 // the mutex that it takes after the condition that it waits for
    std::uint64_t own_signals = 0;
    std::uint64_t blocked_signals = 0;
    std::uint64_t awaited_signals = 0;  // by `sigwait`

private:
    struct Job;

    void serve(Scope& scope);
    Reply answer(const Request& request);
    void add_signal(Reply& reply);
    [[nodiscard]] bool is_interrupted() const;
    [[nodiscard]] Site site() const;

    detail::JobType type_;
    Scope* scope_ = nullptr;
    WaitList alone_;
    ThreadWait* waiting_ = nullptr;
    std::uint64_t site_ = 0;
    bool at_cancellation_point_ = false;
    std::optional<std::uint64_t> blocked_after_return_;
    std::uint64_t draws_ = 0;
    std::uint64_t polls_ = 0;
    Duration spun_{};
    bool was_woken_ = false;  // since it last paid for polling
};

}  // namespace sluice::posix
