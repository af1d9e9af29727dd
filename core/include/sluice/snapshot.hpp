// What a runtime is doing at one moment: who holds, who waits, and for what.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <sluice/event.hpp>
#include <sluice/time.hpp>

namespace sluice {

class Scope;

struct JobSnapshot {
    enum class State : std::uint8_t {
        Queued,   ///< for a slot of its lane
        Ready,    ///< it runs when its turn comes
        Running,  ///< it is the job that took the snapshot
        Waiting,
    };

    JobNumber number = 0;
    JobNumber parent = 0;  ///< 0 for a detached job or a resident
    std::string name{};
    std::string lane{};         ///< empty for a resident
    std::string status{};       ///< a resident's, as in its last StatusChanged
    std::uint64_t attempt = 0;  ///< 0 before the first
    State state = State::Ready;
    bool marked = false;  ///< it has been cancelled, or has run out of time
    bool in_cleanup = false;

    WaitKind wait = WaitKind::Yield;      ///< while it is Waiting
    std::string waits_for{};              ///< the name of the lane, lock, channel, port or resident, if there is one
    Instant until = Instant::max();       ///< when a sleep, a pause or the wait's own limit ends
    std::vector<JobNumber> held_up_by{};  ///< the jobs that it awaits, or that hold the lock or resident
};

struct LaneSnapshot {
    std::string name{};
    std::int64_t width = 0;  ///< 0 for no bound
    std::vector<JobNumber> holders{};
    std::vector<JobNumber> queued{};  ///< in the order of submission
};

struct Snapshot {
    Instant time{};
    bool stopping = false;
    std::vector<LaneSnapshot> lanes{};
    std::vector<JobSnapshot> residents{};  ///< with their children, and the runtime's own background jobs
    std::vector<JobSnapshot> jobs{};       ///< each one is followed by its descendants
};

/// One line for each lane, resident and job.
std::string to_string(const Snapshot& snapshot);

/// From inside a job. Outside, use the runtime's `snapshot()`.
Snapshot snapshot(const Scope& scope);

struct StopOptions {
    /// New detached work is refused at once, but the jobs that exist may go on for this long before they are cancelled.
    Duration grace{};
    /// How long to wait in all, the grace included.
    Duration limit = Duration::max();
};

/// Describes a stop that did not end within its limit. The stop continues when the runtime is next run.
struct Stuck {
    std::string message;  ///< names each job and resident that is left, and what it waits for
    Snapshot snapshot;
};

}  // namespace sluice
