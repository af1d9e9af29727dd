// What can go wrong, where, when, and for how long.
//
//     sim.inject({.kind = FaultKind::DropReply, .at = "stage", .when = {.match = "MOVE", .nth = 3}});
//     sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.1}, .length = {{1s, 10s}}});
//     sim.inject({.kind = FaultKind::Disconnect, .when = {.time = 5s}, .lasts = Lasting::window(2s)});
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/time.hpp>

namespace sluice {

/// The kinds marked * happen by themselves. The others affect an operation: a request, a reply, a reading and so on.
/// `length`, `amount` and `text` are fields of the Fault, and each has a default.
enum class FaultKind : std::uint8_t {
    // At a device, or at every device on a link.
    DropRequest,         ///< it never reaches the model
    HoldRequest,         ///< it arrives `length` late, and later ones wait behind it
    DuplicateRequest,    ///< it arrives twice
    CorruptRequest,      ///< one bit is flipped, or `text` takes its place
    LateReply,           ///< it leaves `length` late, and later ones wait behind it
    DropReply,           ///< it is lost, after the effect
    DuplicateReply,      ///< it arrives twice
    CorruptReply,        ///< one bit is flipped, or `text` takes its place
    Unsolicited,         ///< * the device sends `text`, or its last reply again
    CutFrame,            ///< the end of a reply is lost
    SplitFrame,          ///< the end of a reply comes `length` after its start
    MergeFrames,         ///< a reply waits up to `length` for the next, and both arrive together
    Trickle,             ///< a reply never ends: a byte comes every `length` until a reconnect or a power cycle
    SlowExecution,       ///< the command takes `length` longer
    ExecutionError,      ///< the command is not run, and the reply is `text` or the model's `error_reply`
    NoEffect,            ///< the command runs on a copy of the model, so it is only acknowledged
    PartialEffect,       ///< `Device::portion` gives only the fraction `amount`
    Hang,                ///< the command begins, but none of its timers fires and it never replies
    StaleReading,        ///< `Device::sense` gives the true value of the reading before
    StuckReading,        ///< `Device::sense` repeats itself for `length`
    Drift,               ///< `Device::sense` gains `amount` a second, for `length`
    Spike,               ///< `Device::sense` is off by `amount`
    Reset,               ///< * a power cycle that the link does not notice; the device is off while it lasts
    ResetAndDisconnect,  ///< * the same, and the connection breaks
    Wedge,               ///< * the device neither reads nor replies until a power cycle

    // At a link. Naming a device selects the link that it is on.
    DropOutage,     ///< * for `length`, data is silently lost
    HoldOutage,     ///< * for `length`, data is held back; then it all arrives
    Disconnect,     ///< * the connection breaks, and none can be made while it lasts
    RefuseConnect,  ///< an attempt to connect fails

    // At a `fault_point`, or at the boundary of a blocking call.
    CallError,  ///< it fails
    SlowCall,   ///< it takes `length` longer
    HungCall,   ///< it never returns

    // At the host. `at` names the job whose waits or timers count. Without it, those of every job count.
    Stall,      ///< * no job and no timer runs for `length`, while the devices go on
    LateTimer,  ///< a sleep or a limit ends `length` late
    ClockStep,  ///< * the wall clock jumps by `length`; backwards if `amount` is negative
    PowerLoss,  ///< * as `Simulation::crash`; the scenario reboots

    // At a simulated disk.
    DiskError,     ///< an operation fails
    DiskFull,      ///< a write finds no room
    SlowDisk,      ///< an operation takes `length` longer
    TornWrite,     ///< a power loss keeps only a part of a write
    LoseUnsynced,  ///< a power loss keeps nothing that was not synced
    FlipBit,       ///< a stored bit changes

    // At the oldest live job of that name, or at a name given to `Simulation::on_abort`.
    Abort,       ///< * the operator cancels it
    AbortAgain,  ///< * the operator cancels it, and again `length` later

    // At a device.
    CutRequest,  ///< the end of a request is lost, so its start runs into the next one
    ModelFault,  ///< * one of the model's own, which `Fault::name` names: see `Device::on_fault`

    // At the guests of <sluice/posix.hpp>. `at` names one of them. Without it, each gets the signal.
    Signal,  ///< * the signal that `text` names arrives, such as "TERM" or "USR1". It is "INT" by default.

    // At a `Simulation::helper_link` whose helper is running.
    HelperExit,  ///< * it exits with the status `amount`, or dies of the signal `-amount`; by default, of SIGSEGV
};

/// As scripts and reports spell it: "drop-reply".
std::string_view to_string(FaultKind kind);
std::span<const FaultKind> all_fault_kinds();

/// One duration, or a range from which each use draws its own.
struct Span {
    constexpr Span(Duration exactly) : least(exactly), most(exactly) {}
    template <class Rep, class Period>
    constexpr Span(std::chrono::duration<Rep, Period> exactly) : least(exactly), most(exactly) {}
    constexpr Span(Duration its_least, Duration its_most) : least(its_least), most(its_most) {}

    Duration least;
    Duration most;
};

/// When a fault fires. `time` and `event` say when it becomes active. `nth` or `chance` then picks among its occasions;
/// with neither, it starts at once. An occasion is an operation that the fault can affect. For a fault that happens by
/// itself, it is a command to the device, and with a `chance` also a message that the device sends unasked. For one at
/// the host or at a job it is a wait, unless there is a `match`.
struct Trigger {
    std::optional<Span> time{};  ///< since the fault was injected
    std::string event{};         ///< the name of a `note`, a `fault_point`, or a `sometimes` that holds
    std::string match{};         ///< only commands that contain this count, and only they are affected
    std::uint64_t nth = 0;       ///< from 1. For a reply it counts commands: "the reply to the third MOVE".
    /// The probability of firing at each occasion. Only faults with a chance are choices, which searches vary and
    /// shrinking removes.
    std::optional<double> chance{};
    std::optional<Span> delay{};  ///< between the trigger and a fault that happens by itself
    /// Only messages from the device that contain this text count, and only they are struck. `nth` then counts them.
    std::string reply{};
    /// In place of `nth` or `chance`: at random times, this far apart on average. These are choices too.
    std::optional<Duration> every{};
};

struct Lasting {
    enum class Until : std::uint8_t { Once, WindowEnds, Reconnect, PowerCycle };

    static constexpr Lasting once() { return {}; }
    static constexpr Lasting window(Duration length) { return {Until::WindowEnds, length}; }
    /// Until the host next tries to connect.
    static constexpr Lasting until_reconnect() { return {Until::Reconnect}; }
    /// Until the device is power-cycled. For a fault that is not at a device or a link, until the host loses power.
    static constexpr Lasting until_power_cycle() { return {Until::PowerCycle}; }

    Until until = Until::Once;
    Duration length{};
};

/// A fault to inject. Fields that contradict each other throw `Misuse`. Unless it has a `chance` or is `optional`, a
/// fault that never fires fails the run as `ScriptUnmet`. So does any fault at a device or link that does not exist.
struct Fault {
    FaultKind kind{};
    std::string at{};  ///< empty for everywhere that the kind applies
    Trigger when{};
    Lasting lasts{};
    std::optional<Span> length{};
    std::optional<double> amount{};
    std::string text{};
    std::uint64_t at_most = 0;  ///< how often a `chance` may fire; 0 for no limit
    bool optional = false;
    std::string name{};  ///< of a `ModelFault`
};

/// Random faults. Each seed turns about half of the kinds on, each with a chance of its own. Runs with few kinds reach
/// states that runs with all of them never do.
struct Chaos {
    std::vector<FaultKind> kinds{};   ///< empty for all those at devices and links
    std::vector<FaultKind> except{};  ///< left out of `kinds`
    std::string at{};
    double chance = 0.2;                ///< the highest chance that a kind can get; the lowest is 1/32 of it
    std::optional<Duration> longest{};  ///< caps every `length`
};

}  // namespace sluice
