// The one stream of events. Traces, digests, checkers, logs and timelines all read it, and nothing else.
#pragma once

#include <cstdint>
#include <string_view>

#include <sluice/name.hpp>
#include <sluice/result.hpp>
#include <sluice/time.hpp>

namespace sluice {

// Traces store the numbers of every enum in this file: add at the end, and never reorder.

/// Each line says which fields of the Event and its Caption carry meaning. `job` is set wherever there is one.
enum class EventKind : std::uint8_t {
    LaneDeclared,    ///< lane, name, value: slots, or 0 for no bound, code: its `aging`
    Booted,          ///< value: which boot, from 1
    Stopping,        ///< `stop()` began
    Stopped,         ///< the last job and resident have gone, after Stopping or Halted
    Halted,          ///< a power loss, or the end of a livelock
    Submitted,       ///< lane, name, code: Origin, value: the submitting job, or 0
    Caused,          ///< value: the Position given to `caused_by`
    Queued,          ///< lane, value: priority, as a signed number
    Admitted,        ///< lane; the job took a slot, which it holds until Settled. Bounded lanes only.
    AttemptStarted,  ///< value: which attempt, from 1
    Waiting,         ///< code: WaitKind, which says what value is; name: what the job touches next;
                     ///< text: "file:line", in a simulation
    AlsoAwaiting,    ///< value: one more job whose answer would end the Waiting that follows
    Resumed,         ///< code: the Refusal that ended the wait, or 0, value: the job that woke it from a WaitList
    Refused,         ///< code: Refusal; the first time that a marked scope refused something at once
    Marked,          ///< code: MarkCause, value: the job that did it, or 0
    SectionOpened,   ///< code: 1 if uninterrupted, value: limit in nanoseconds
    SectionClosed,   ///< code: 1 if uninterrupted
    BodyEnded,       ///< code: Outcome, before the drain, text: the error that it returned
    CleanupStarted,  ///<
    CleanupEnded,    ///< code: 0, or 1 with the reason in text
    Settled,         ///< lane, code: Outcome, value: the Refusal inside a returned error, or 0
    Threw,           ///< name: the job's, text: the exception's
    Unwound,         ///< the job ignored too many refusals (contract C6)
    Abandoned,       ///< name: the job's; it swallowed the unwinding too
    Unobserved,      ///< name: the job's, code: Outcome, value: Origin; a failure whose answer nobody took.
                     ///< With a text, the port or journal of that name did not stop cleanly, for that reason.
    InDoubt,         ///< name: the device whose request has no known outcome (contract T7)
    Always,          ///< name, code: 1 if it held, text: its values if it did not
    Sometimes,       ///< name, code: 1 if it held
    Note,            ///< name: topic, text
    Held,            ///< name, value: a number for the lock or resident, which Waiting refers to
    Released,        ///< name, value: as in Held
    Lost,            ///< name: channel, stream or timer, value: how many items it has lost so far
    Connected,       ///< name: port
    Disconnected,    ///< name: port, text: why, code: 1 if the host ended it, value: 1 if it never connected
    Sent,            ///< name: port, text: the bytes that the host wrote, code: 1 for a datagram
    Arrived,         ///< name: port, text: the bytes that reached the host, code: 1 for a datagram
    Read,            ///< name: port, text: the frame that a job took
    Discarded,       ///< name: port, text: the bytes that a job threw away
    DeviceReceived,  ///< name: simulated device, text: request, value: its number in the run
    DeviceReplied,   ///< name: simulated device, text: reply, value: the request that it answers, or 0
    DeviceState,     ///< name: simulated device, text: its true state, value: the request that changed it, or 0
    FaultArmed,      ///< name: where, text: kind
    FaultFired,      ///< name: where, text: kind, value: its length in nanoseconds, or 0, code: FaultSpan
    FaultPoint,      ///< name; a job passed a named fault point
    Healed,          ///< every fault has ended
    Called,          ///< name: resident or SDK, text: the call, value: its number there
    CallEnded,       ///< name: resident or SDK, text: how, value: as in Called
    StatusChanged,   ///< name: resident, text: its new status and why
    Failed,          ///< name: the property, text: message; the run's verdict is decided here
    BudgetOpened,    ///< name, value: a number for the budget or a job's share of it, text: how many units it has
    BudgetClosed,    ///< name, value and text: as in BudgetOpened
    Wanted,          ///< name, value: as in BudgetOpened, text: the units that the Waiting which follows is for
    Granted,         ///< name, value: as in BudgetOpened, text: units
    Returned,        ///< name, value: as in BudgetOpened, text: units
    LeaseChanged,    ///< name: the lease, value: its token, text: what happened
    Listening,       ///< name: listener, code: 1 when it begins and 0 when it ends
    LineChanged,     ///< name: serial port, text: such as "DTR low" or "XOFF from plotter"
    WireTrouble,     ///< name: simulated link, text: what, value: the bytes lost if known, code: 1 for an overrun
    Printed,         ///< name: the program of a rig, text: one line, code: 1 for its standard error

    // These explain other events. They exist only while something observes, and no digest has them.
    Overdue,      ///< name: the port that a read waited for in vain, or what a guest did, value: nanoseconds
    FaultStruck,  ///< name: where, text: the bytes, code: 1 for a reply, value: which FaultFired, from 1
    FaultEnded,   ///< name, text: as in FaultFired, value: as in FaultStruck; only for a fault that lasts
};

enum class Origin : std::uint8_t { Child, Detached, Resident };

enum class WaitKind : std::uint8_t {
    Yield,   ///< a schedule point, and nothing more
    Sleep,   ///< value: when it ends, in nanoseconds
    Answer,  ///< value: the job
    Drain,   ///< for every child of a scope that is closing
    Pause,   ///< before a retry; value: as for Sleep
    Lock,    ///< for a holder to let go; value: as in Held or BudgetOpened
    Signal,  ///< for a flag, a watch or a channel; value: 1 if the wait has a time limit of its own
    Room,    ///< for a place in a lane's queue; value: the lane
    Device,  ///< for the world outside: a port, a blocking call, storage
    Idle,    ///< a resident has nothing to do
};

enum class MarkCause : std::uint8_t {
    Cancel,        ///< `Handle::cancel()`
    Parent,        ///< the scope that submitted the job was marked, or is closing
    Stop,          ///< the runtime is stopping
    Halt,          ///< a power loss
    Total,         ///< the policy's `total` passed
    Timeout,       ///< the attempt's `timeout` passed
    SectionLimit,  ///< the limit of `within` or `uninterrupted` passed
    CleanupLimit,  ///< `cleanup_timeout` passed
    Interrupt,     ///< a resident ended a section of the job, to serve a call
};

/// How long a fault lasts.
enum class FaultSpan : std::uint8_t {
    Once,    ///< The event's length, if it has one, is a delay. Traces of release 0.1.0 have this for every fault.
    Length,  ///< for the event's length
    UntilReconnect,
    UntilPowerCycle,
    Window,  ///< until its FaultEnded; the event's length is the delay at each strike
};

/// How a body or a job ended: with a value, with an error that it returned, or with the Refusal of the same number.
enum class Outcome : std::uint8_t {
    Succeeded,
    TimedOut,
    Cancelled,
    SelfLane,
    UndeclarablePacing,
    Unavailable,
    Exhausted,
    Panicked,
    CleanupFailed,
    Failed,
};

/// Counts submissions from 1 within one runtime. 0 is the code outside all jobs.
using JobNumber = std::uint64_t;

inline constexpr std::uint32_t no_lane = 0xffffffff;

struct Event {
    Instant time{};
    JobNumber job = 0;
    std::uint64_t value = 0;
    std::uint32_t lane = no_lane;  ///< counts the lanes of one boot, in the order of their LaneDeclared
    EventKind kind{};
    std::uint8_t code = 0;

    friend bool operator==(const Event&, const Event&) = default;
};

/// The text and wire bytes beside an Event. They are borrowed for the length of one call: copy what you keep.
/// Only the names of jobs and lanes last longer, until the next Stopped.
struct Caption {
    Name name{};
    std::string_view text{};

    friend bool operator==(const Caption&, const Caption&) = default;
};

/// Receives the stream of events. It is called on the runtime's thread, often on a job's stack, and must not wait,
/// throw or call back into the runtime.
class EventSink {
public:
    virtual ~EventSink() = default;
    virtual void record(const Event& event, const Caption& caption) = 0;
};

}  // namespace sluice
