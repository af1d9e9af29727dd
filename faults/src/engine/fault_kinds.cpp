#include "fault_kinds.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <utility>

#include "text/nearest.hpp"

namespace sluice {
namespace detail {
namespace {

using namespace std::chrono_literals;

constexpr Span brief{1ms, 100ms};
constexpr Span lengthy{10ms, 10s};

constexpr auto kind_table = [] {
    using enum FaultKind;
    using enum Manner;
    return std::array<KindInfo, fault_kind_count>{{
        {DropRequest, "drop-request", Place::Device, StrikesCommand},
        {HoldRequest, "hold-request", Place::Device, StrikesCommand, lengthy},
        {DuplicateRequest, "duplicate-request", Place::Device, StrikesCommand},
        {CorruptRequest, "corrupt-request", Place::Device, StrikesCommand},
        {LateReply, "late-reply", Place::Device, StrikesCommand, lengthy},
        {DropReply, "drop-reply", Place::Device, StrikesCommand},
        {DuplicateReply, "duplicate-reply", Place::Device, StrikesCommand},
        {CorruptReply, "corrupt-reply", Place::Device, StrikesCommand},
        {Unsolicited, "unsolicited", Place::Device, Happens},
        {CutFrame, "cut-frame", Place::Device, StrikesCommand},
        {SplitFrame, "split-frame", Place::Device, StrikesCommand, brief},
        {MergeFrames, "merge-frames", Place::Device, StrikesCommand, brief},
        {Trickle, "trickle", Place::Device, StrikesCommand, Span{10ms, 1s}},
        {SlowExecution, "slow-execution", Place::Device, StrikesCommand, lengthy},
        {ExecutionError, "execution-error", Place::Device, StrikesCommand},
        {NoEffect, "no-effect", Place::Device, StrikesCommand},
        {PartialEffect, "partial-effect", Place::Device, StrikesCommand},
        {Hang, "hang", Place::Device, StrikesCommand},
        {StaleReading, "stale-reading", Place::Device, Strikes},
        {StuckReading, "stuck-reading", Place::Device, Lingers, Span{100ms, 10s}},
        {Drift, "drift", Place::Device, Lingers, Span{100ms, 10s}},
        {Spike, "spike", Place::Device, Strikes},
        {Reset, "reset", Place::Device, Persists},
        {ResetAndDisconnect, "reset-and-disconnect", Place::Device, Persists},
        {Wedge, "wedge", Place::Device, Persists},
        {DropOutage, "drop-outage", Place::Link, Persists, lengthy},
        {HoldOutage, "hold-outage", Place::Link, Persists, lengthy},
        {Disconnect, "disconnect", Place::Link, Persists},
        {RefuseConnect, "refuse-connect", Place::Link, Strikes},
        {CallError, "call-error", Place::Call, Strikes},
        {SlowCall, "slow-call", Place::Call, Strikes, lengthy},
        {HungCall, "hung-call", Place::Call, Strikes},
        {Stall, "stall", Place::Host, Persists, Span{1ms, 10s}},
        {LateTimer, "late-timer", Place::Host, Strikes, Span{1ms, 1s}},
        {ClockStep, "clock-step", Place::Host, Happens, Span{1s, 1h}},
        {PowerLoss, "power-loss", Place::Host, Happens},
        {DiskError, "disk-error", Place::Disk, Strikes},
        {DiskFull, "disk-full", Place::Disk, Strikes},
        {SlowDisk, "slow-disk", Place::Disk, Strikes, lengthy},
        {TornWrite, "torn-write", Place::Disk, Strikes},
        {LoseUnsynced, "lose-unsynced", Place::Disk, Strikes},
        {FlipBit, "flip-bit", Place::Disk, Strikes},
        {Abort, "abort", Place::Operator, Happens},
        {AbortAgain, "abort-again", Place::Operator, Happens, Span{1ms, 1s}},
        {CutRequest, "cut-request", Place::Device, StrikesCommand},
        {ModelFault, "model-fault", Place::Device, Persists, lengthy},
        {Signal, "signal", Place::Host, Happens},
        {HelperExit, "helper-exit", Place::Link, Happens},
    }};
}();

constexpr auto every_kind = [] {
    std::array<FaultKind, fault_kind_count> kinds{};
    std::ranges::transform(kind_table, kinds.begin(), &KindInfo::kind);
    return kinds;
}();

static_assert(std::ranges::adjacent_find(every_kind, std::greater_equal{}) == every_kind.end(),
              "the table has one line for each FaultKind, in order");

bool is_one_of(FaultKind kind, std::initializer_list<FaultKind> kinds) {
    return std::ranges::find(kinds, kind) != kinds.end();
}

std::optional<Objection> objection_to_spans(const Fault& fault) {
    const std::array<std::pair<std::string_view, std::optional<Span>>, 3> spans{
        {{"time", fault.when.time}, {"delay", fault.when.delay}, {"length", fault.length}}};
    for (const auto& [key, span] : spans) {
        if (span && (span->least < Duration{} || span->least > span->most)) {
            return Objection{key, "a range begins at zero or more, and ends no earlier than it begins"};
        }
    }
    if (fault.length && fault.length->least == Duration{}) {
        return Objection{"length", "a length is more than zero"};
    }
    return std::nullopt;
}

std::optional<Objection> objection_to_trigger(const Fault& fault, const KindInfo& info, const std::string& name) {
    const Trigger& when = fault.when;
    if (when.chance && !(*when.chance >= 0 && *when.chance <= 1)) {  // NOLINT(readability-simplify-boolean-expr): NaN
        return Objection{"chance", "a chance lies between 0 and 1, so 5% is 0.05"};
    }
    if (when.chance && when.nth != 0) {
        return Objection{"nth", "give either nth or chance, not both"};
    }
    if (fault.at_most != 0 && !when.chance && !when.every) {
        return Objection{"at-most", "only a fault with `chance` or `every` fires more than once"};
    }
    if (when.delay && !info.happens()) {
        return Objection{"delay", name + " strikes an operation, so it cannot be delayed: use time"};
    }
    if (!when.match.empty() && is_one_of(fault.kind, {FaultKind::RefuseConnect, FaultKind::LateTimer})) {
        return Objection{"match", name + " strikes no command, so there is nothing to match"};
    }
    if (!when.reply.empty() && !info.strikes_replies() && !info.happens()) {
        return Objection{"reply", name + " does not strike replies: to pick commands, use match"};
    }
    if (when.every && (when.chance || when.nth != 0)) {
        return Objection{"every", "give only one of nth, chance and every"};
    }
    if (when.every && *when.every < 1ms) {
        return Objection{"every", "it is at least 1 ms"};
    }
    if (when.every && info.happens() && !(when.match.empty() && when.reply.empty())) {
        return Objection{"every", name + " happens at random times with every, so there is nothing to match"};
    }
    return std::nullopt;
}

std::optional<Objection> objection_to_lasting(const Fault& fault, const KindInfo& info, const std::string& name) {
    using Until = Lasting::Until;
    const Until until = fault.lasts.until;
    if (until != Until::Once && info.manner == Manner::Happens) {
        return Objection{"lasts", name + " is over at once, so it cannot last"};
    }
    if (until == Until::WindowEnds && fault.lasts.length <= Duration{}) {
        return Objection{"lasts", "a window is longer than zero"};
    }
    if (until == Until::Reconnect && (!info.on_the_wire() || fault.kind == FaultKind::RefuseConnect)) {
        return Objection{"lasts", "no reconnect would end " + name + ": give it a window"};
    }
    if (until == Until::PowerCycle && fault.kind == FaultKind::Stall) {
        return Objection{"lasts", "a stall needs an end: give it a length"};
    }
    if (until != Until::Once && fault.length && (info.manner == Manner::Persists || info.manner == Manner::Lingers)) {
        return Objection{"length", "the length of " + name + " is how long it lasts: give length or lasts, not both"};
    }
    return std::nullopt;
}

std::optional<Objection> objection_to_settings(const Fault& fault, const KindInfo& info, const std::string& name) {
    using enum FaultKind;
    if (fault.length && !info.length) {
        return Objection{"length", name + " has no length: to make it go on for a time, use lasts"};
    }
    if (fault.amount && (!std::isfinite(*fault.amount) ||
                         !is_one_of(fault.kind, {PartialEffect, Drift, Spike, ClockStep, TornWrite, HelperExit}))) {
        return Objection{"amount",
                         "only partial-effect, drift, spike, clock-step, torn-write and helper-exit have an amount, a "
                         "finite number"};
    }
    if (fault.amount && is_one_of(fault.kind, {PartialEffect, TornWrite}) && (*fault.amount < 0 || *fault.amount > 1)) {
        return Objection{"amount", "the amount of " + name + " is a fraction between 0 and 1"};
    }
    if (fault.amount && fault.kind == HelperExit &&
        (*fault.amount < -64 || *fault.amount > 255 || *fault.amount != std::trunc(*fault.amount))) {
        return Objection{"amount", "the amount of " + name + " is a status from 0 to 255, or minus a signal's number"};
    }
    if (fault.kind == Signal && signal_named(fault.text) == 0) {
        return Objection{"text", "a signal is INT, TERM, HUP, QUIT, KILL, USR1, USR2, ALRM, PIPE, CHLD, WINCH or CONT"};
    }
    if (!fault.text.empty() &&
        !is_one_of(fault.kind, {CorruptRequest, CorruptReply, Unsolicited, ExecutionError, Signal})) {
        return Objection{"text", name + " sends no text: to pick commands, use match"};
    }
    if (!fault.name.empty() && fault.kind != ModelFault) {
        return Objection{"name", "only a model-fault has a name: to name a device, use at"};
    }
    if (info.place == Place::Operator && fault.at.empty()) {
        return Objection{"at", name + " needs the name of a job"};
    }
    return std::nullopt;
}

}  // namespace

const KindInfo& info_of(FaultKind kind) { return kind_table.at(std::to_underlying(kind)); }

int signal_named(std::string_view name) {
    static constexpr auto known = std::to_array<std::pair<std::string_view, int>>({{"int", SIGINT},
                                                                                   {"term", SIGTERM},
                                                                                   {"hup", SIGHUP},
                                                                                   {"quit", SIGQUIT},
                                                                                   {"kill", SIGKILL},
                                                                                   {"usr1", SIGUSR1},
                                                                                   {"usr2", SIGUSR2},
                                                                                   {"alrm", SIGALRM},
                                                                                   {"pipe", SIGPIPE},
                                                                                   {"chld", SIGCHLD},
                                                                                   {"winch", SIGWINCH},
                                                                                   {"cont", SIGCONT}});
    std::string lower{name.empty() ? "int" : name};
    std::ranges::transform(lower, lower.begin(), [](char letter) { return lower_case(letter); });
    const auto* const found = std::ranges::find(known, std::string_view{lower}.substr(lower.starts_with("sig") ? 3 : 0),
                                                [](const auto& entry) { return entry.first; });
    return found != known.end() ? found->second : 0;
}

std::optional<Objection> objection_to(const Fault& fault) {
    const KindInfo& info = info_of(fault.kind);
    for (const auto check : {objection_to_settings, objection_to_trigger, objection_to_lasting}) {
        if (auto objection = check(fault, info, std::string{info.name})) {
            return objection;
        }
    }
    return objection_to_spans(fault);
}

}  // namespace detail

std::string_view to_string(FaultKind kind) { return detail::info_of(kind).name; }

std::span<const FaultKind> all_fault_kinds() { return detail::every_kind; }

}  // namespace sluice
