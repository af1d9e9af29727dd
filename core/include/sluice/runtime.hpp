// The production executor.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include <sluice/event.hpp>
#include <sluice/runtime_base.hpp>
#include <sluice/snapshot.hpp>

namespace sluice {

/// A job that has kept the runtime's thread, without waiting, for longer than `RuntimeOptions::hold_limit`.
struct Overrun {
    std::string job;
    JobNumber number = 0;
    Duration held;  ///< how long it has run so far
};

struct RuntimeOptions {
    /// How long a job may run between two waits. `Duration::max()` turns the check off, and saves its thread.
    Duration hold_limit = std::chrono::milliseconds{100};

    /// Called on a thread of the runtime's own, once for each step that passes the limit, while that step still runs:
    /// so it also names a job that never gives the thread back. Without one, a line goes to standard error. When the
    /// step ends, the events get a `Note` with the topic "overrun". It must not throw.
    std::function<void(const Overrun&)> on_overrun{};

    /// How many blocking calls run at once, apart from pinned and hung ones. Threads start when they are needed.
    std::size_t pool_threads = 4;

    /// Calls `name_stack_overflows` on each thread that runs jobs.
    bool name_overflows = true;

    /// How many jobs from other threads may wait for their first turn. One more answers `Exhausted` at once. A job that
    /// waits for a slot counts against its lane's queue instead. There is room for 1,024 more with a priority above 0.
    std::size_t submit_backlog = 65'536;
};

/// Runs jobs on the monotonic clock and the system's entropy, oldest first. It throws `std::system_error` if the system
/// cannot give it its descriptors.
///
/// *The runtime's thread* is the one that last called `boot`, `settle`, `advance`, `run`, `poll` or `stop`. Calling one
/// of those while another thread is inside one throws `Misuse`. Any thread may use `submit`, `work`, `now`, `post`,
/// `request_stop`, and the handles and cancellers of detached jobs. Off the runtime's thread, a submit or a cancel
/// takes effect when the runtime next polls for requests, in the order given.
///
/// Jobs from other threads join the ready queue 32 at a time, with the threads taking turns, so a flood holds up no
/// timer, port or other thread. A thread's jobs keep their order, except that one with a priority above 0, or with a
/// lane's slot, passes the others if more than 256 of them wait. A `post` has no bound.
///
/// While jobs are ready, ports and other threads are looked at every 50 microseconds, and before timers fire. At the
/// end of an `advance`, jobs that stay ready get 50 ms and 64 turns more.
class Runtime final : public RuntimeBase {
public:
    Runtime() : Runtime(RuntimeOptions{}) {}
    explicit Runtime(RuntimeOptions options);
    ~Runtime();

    /// Runs jobs until the runtime has stopped, through `request_stop` or a signal. If the stop takes longer than
    /// `stop_limit`, it returns early and names what is stuck. It returns at once if nothing is booted.
    Result<void, Stuck> run(Duration stop_limit = Duration::max());

    /// A file descriptor for embedding the runtime in another event loop. It is readable whenever `poll` has something
    /// to do. Watch it level-triggered, and neither read nor close it.
    [[nodiscard]] int descriptor();

    /// Runs what is ready, for about a millisecond at most, and never blocks. False once the runtime has stopped.
    bool poll();

    /// Begins a stop, as `stop` would, and returns at once. It may be called from any thread, from a job and from a
    /// signal handler. A later request can shorten the grace. One made before the first boot stops that boot.
    void request_stop(Duration grace = {}) noexcept;

    /// Calls `action` on the runtime's thread, between two steps. This is how another thread sets an event, feeds a
    /// channel or takes a snapshot. It cannot wait. An exception out of it becomes a `Threw` event. If the runtime is
    /// destroyed first, the action is dropped.
    void post(std::move_only_function<void()> action);

    /// Gives every later event to the sink, which must outlive the runtime.
    void observe(EventSink& sink);
};

}  // namespace sluice
