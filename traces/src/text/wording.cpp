#include "text/wording.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/printable.hpp"

// A new enumerator does not compile until it has its words here. A number from a newer file falls through.
#pragma GCC diagnostic error "-Wswitch"

namespace sluice::detail::inline traces {

namespace {

constexpr std::size_t longest_shown_text = 256;

std::string cut_notice(std::string_view whole) {
    return whole.size() > longest_shown_text ? "... (" + std::to_string(whole.size()) + " bytes)" : "";
}

bool is_endless(std::uint64_t nanoseconds) { return nanoseconds >= most_ticks; }

std::string refusal_words(std::uint64_t code) {
    if (code == 0 || code > std::to_underlying(Refusal::CleanupFailed)) {
        return "refusal " + std::to_string(code);
    }
    return std::string{to_string(static_cast<Refusal>(code))};
}

std::string outcome_words(std::uint8_t code, std::uint64_t refusal_inside = 0) {
    if (Outcome{code} == Outcome::Succeeded) {
        return "succeeded";
    }
    if (Outcome{code} == Outcome::Failed) {
        return refusal_inside == 0 ? "returned an error" : "returned the error " + refusal_words(refusal_inside);
    }
    return refusal_words(code);
}

std::string submission_words(const Event& event, const Roster& roster) {
    const std::string by = event.value != 0 ? " by " + roster.title(event.value) : "";
    switch (Origin{event.code}) {
        case Origin::Child: return "submitted" + by;
        case Origin::Detached: return "submitted" + by + (by.empty() ? "" : ", detached");
        case Origin::Resident: return "started as a resident";
    }
    return "submitted" + by;
}

std::string wait_words(const Event& event, const std::string& object, const Roster& roster) {
    const auto object_or = [&](const char* otherwise) { return object.empty() ? otherwise : object; };
    switch (WaitKind{event.code}) {
        case WaitKind::Yield: return object.empty() ? "yields" : "yields before it touches " + object;
        case WaitKind::Sleep:
            return is_endless(event.value) ? "sleeps for good" : "sleeps until " + length_words(event.value);
        case WaitKind::Answer: return "waits for " + roster.title(event.value);
        case WaitKind::Drain: return "waits for its children to settle (drain)";
        case WaitKind::Pause: return "backs off until " + length_words(event.value);
        case WaitKind::Lock: return "waits to hold " + object_or("a lock");
        case WaitKind::Signal: return "waits on " + object_or("another job");
        case WaitKind::Room: return "waits for room in the queue of " + printable(roster.lane_named(event.value));
        case WaitKind::Device: return "waits for " + object_or("a device");
        case WaitKind::Idle: return "is idle";
    }
    return "waits (kind " + std::to_string(event.code) + ")";
}

std::string mark_words(const Event& event, const Roster& roster) {
    switch (MarkCause{event.code}) {
        case MarkCause::Cancel: return "cancelled" + (event.value != 0 ? " by " + roster.title(event.value) : "");
        case MarkCause::Parent: return "cancelled, as its parent's scope is ending";
        case MarkCause::Stop: return "cancelled, as the runtime is stopping";
        case MarkCause::Halt: return "cut off by the halt";
        case MarkCause::Total: return "timed out: its total has passed";
        case MarkCause::Timeout: return "timed out: the attempt's timeout has passed";
        case MarkCause::SectionLimit: return "timed out: the section's limit has passed";
        case MarkCause::CleanupLimit: return "timed out: the cleanup's limit has passed";
        case MarkCause::Interrupt: return "interrupted, so that a resident can serve a call";
    }
    return "marked (cause " + std::to_string(event.code) + ")";
}

std::string slot_words(std::uint64_t width) {
    return width == 0 ? "no bound" : std::to_string(width) + (width == 1 ? " slot" : " slots");
}

std::string if_set(std::uint64_t value, const std::string& words) { return value != 0 ? words : ""; }

std::string section_words(const Event& event) { return event.code != 0 ? "an uninterrupted section" : "a section"; }

std::string truth_words(const Event& event) { return event.code != 0 ? "\" is true" : "\" is false"; }

std::string resumption_words(const Event& event, const Roster& roster) {
    const Roster::Job* const job = roster.find(event.job);
    if (event.code != 0) {
        return "resumes with " + refusal_words(event.code);
    }
    if (job != nullptr && !roster.touched_by(*job).empty()) {
        return "resumes, and touches " + text_words(roster.touched_by(*job));
    }
    return "resumes" + if_set(event.value, ", woken by " + roster.title(event.value));
}

// A stop is how a healthy resident ends.
bool ends_a_resident(const Event& event, const Roster& roster) {
    const Roster::Job* const job = roster.find(event.job);
    return job != nullptr && job->origin == Origin::Resident && Outcome{event.code} == Outcome::Cancelled;
}

std::string extent_words(const Event& fired) {
    const std::string lasting = lasting_words(fired);
    if (fired.value == 0 || fired.code == 0) {
        return lasting.empty() ? if_set(fired.value, " (" + length_words(fired.value) + ")") : " (" + lasting + ")";
    }
    return " (" + (lasting.starts_with("for") ? "" : length_words(fired.value) + " each time, ") + lasting + ")";
}

}  // namespace

std::string length_words(std::uint64_t nanoseconds) {
    return to_string(Duration{static_cast<std::int64_t>(std::min<std::uint64_t>(nanoseconds, most_ticks))});
}

std::string text_words(std::string_view text) {
    return printable(text.substr(0, longest_shown_text)) + cut_notice(text);
}

std::string wire_words(std::string_view bytes) {
    return "\"" + escaped_bytes(bytes.substr(0, longest_shown_text)) + "\"" + cut_notice(bytes);
}

std::string lasting_words(const Event& fired) {
    switch (FaultSpan{fired.code}) {
        case FaultSpan::Once: break;
        case FaultSpan::Length: return "for " + length_words(fired.value);
        case FaultSpan::UntilReconnect: return "until a reconnect";
        case FaultSpan::UntilPowerCycle: return "until a power cycle";
        case FaultSpan::Window: return "until its window ends";
    }
    return {};
}

std::string source_line(const Event& event, const Roster& roster) {
    constexpr std::array at_a_wait{EventKind::Waiting, EventKind::Resumed, EventKind::Sent,
                                   EventKind::Read,    EventKind::Overdue, EventKind::Held};
    const Roster::Job* const job = roster.find(event.job);
    return job != nullptr && std::ranges::count(at_a_wait, event.kind) > 0 ? text_words(roster.site_of(*job)) : "";
}

std::string sentence(const Event& event, const Caption& caption, const Roster& roster) {
    const std::string name = text_words(caption.name.text());
    const auto text = [&] { return text_words(caption.text); };
    const auto detail = [&] { return caption.text.empty() ? "" : ": " + text(); };
    const auto value = [&] { return std::to_string(event.value); };
    switch (event.kind) {
        case EventKind::LaneDeclared: return "lane " + name + " declared, with " + slot_words(event.value);
        case EventKind::Booted: return "booted" + if_set(event.value - 1, " again (boot " + value() + ")");
        case EventKind::Stopping: return "the runtime begins to stop";
        case EventKind::Stopped: return "the runtime has stopped";
        case EventKind::Halted: return "halted: a power loss, or the end of a livelock";
        case EventKind::Submitted: return submission_words(event, roster);
        case EventKind::Caused: return "caused by position " + value();
        case EventKind::Queued:
            return "queued" + if_set(event.value, " at priority " + std::to_string(std::int64_t(event.value)));
        case EventKind::Admitted: return "takes a slot";
        case EventKind::AttemptStarted: return "attempt " + value() + " starts";
        case EventKind::Waiting: return wait_words(event, name, roster);
        case EventKind::AlsoAwaiting: return "also waits for " + roster.title(event.value);
        case EventKind::Resumed: return resumption_words(event, roster);
        case EventKind::Refused: return "is refused at once: " + refusal_words(event.code);
        case EventKind::Marked: return mark_words(event, roster);
        case EventKind::SectionOpened:
            return "enters " + section_words(event) +
                   (is_endless(event.value) ? " with no limit" : " of at most " + length_words(event.value));
        case EventKind::SectionClosed: return "leaves " + section_words(event);
        case EventKind::BodyEnded:
            return ends_a_resident(event, roster) ? "stops serving"
                                                  : "attempt ends: " + outcome_words(event.code) + detail();
        case EventKind::CleanupStarted: return "cleanup starts";
        case EventKind::CleanupEnded: return (event.code != 0 ? "cleanup failed" : "cleanup ends") + detail();
        case EventKind::Settled:
            return ends_a_resident(event, roster) ? "has stopped"
                                                  : "settles: " + outcome_words(event.code, event.value);
        case EventKind::Threw: return "threw" + detail();
        case EventKind::Unwound: return "is unwound, as it ignored too many refused waits";
        case EventKind::Abandoned: return "is abandoned, as it swallowed its unwinding";
        case EventKind::Unobserved:
            return detail().empty() ? "nobody took its answer: " + outcome_words(event.code)
                                    : name + " did not stop cleanly" + detail();
        case EventKind::InDoubt:
            return name.empty() ? "in doubt: it returned an error whose outcome is unknown"
                                : "in doubt: a request to " + name + " has no known outcome";
        case EventKind::Always: return "always \"" + name + truth_words(event) + detail();
        case EventKind::Sometimes: return "sometimes \"" + name + truth_words(event);
        case EventKind::Note: return "note " + name + detail();
        case EventKind::Held: return "holds " + name;
        case EventKind::Released: return "releases " + name;
        case EventKind::Lost: return name + " lost a message (" + value() + " so far)";
        case EventKind::Connected: return name + " connected";
        case EventKind::Disconnected:
            return (event.value != 0 ? "cannot connect to " + name : name + " disconnected") + detail();
        case EventKind::Sent:
            return (event.code != 0 ? "sends the datagram " : "sends ") + wire_words(caption.text) + " to " + name;
        case EventKind::Arrived:
            return if_set(event.code, "the datagram ") + wire_words(caption.text) + " arrives from " + name;
        case EventKind::Read:
            return "reads " + (caption.text.empty() ? "an empty frame" : wire_words(caption.text)) + " from " + name;
        case EventKind::Discarded: return "discards " + wire_words(caption.text) + " from " + name;
        case EventKind::DeviceReceived: return "device " + name + " receives " + wire_words(caption.text);
        case EventKind::DeviceReplied: return "device " + name + " replies " + wire_words(caption.text);
        case EventKind::DeviceState: return "device " + name + " is now" + detail();
        case EventKind::FaultArmed: return "fault armed" + (name.empty() ? "" : " at " + name) + detail();
        case EventKind::FaultFired:
            return "FAULT" + (name.empty() ? "" : " at " + name) + detail() + extent_words(event);
        case EventKind::FaultStruck:
            return "the fault strikes " + (caption.text.empty() ? name
                                                                : (event.code != 0 ? "the reply " : "the request ") +
                                                                      wire_words(caption.text) + " at " + name);
        case EventKind::FaultEnded: return "the fault " + text() + (name.empty() ? "" : " at " + name) + " ends";
        case EventKind::Overdue: return "timeout: it waited " + length_words(event.value) + " for " + name;
        case EventKind::FaultPoint: return "passes the fault point " + name;
        case EventKind::Healed: return "every fault has ended";
        case EventKind::Called: return "call " + value() + " to " + name + detail();
        case EventKind::CallEnded: return "call " + value() + " to " + name + " ends" + detail();
        case EventKind::StatusChanged: return "resident " + name + " is now" + detail();
        case EventKind::BudgetOpened: return "opens budget " + name + " of " + text();
        case EventKind::BudgetClosed: return "closes budget " + name + " of " + text();
        case EventKind::Wanted: return "wants " + text() + " of budget " + name;
        case EventKind::Granted: return "gets " + text() + " of budget " + name;
        case EventKind::Returned: return "gives back " + text() + " of budget " + name;
        case EventKind::LeaseChanged: return "lease " + name + ", token " + value() + detail();
        case EventKind::Listening: return name + (event.code != 0 ? " listens" : " no longer listens");
        case EventKind::LineChanged: return "on the line " + name + detail();
        case EventKind::WireTrouble: return "trouble on the link " + name + detail();
        case EventKind::Printed: return (event.code != 0 ? "prints as an error: " : "prints: ") + text();
        case EventKind::Failed: return "FAILED: " + text_words(caption.text.substr(0, caption.text.find('\n')));
    }
    return "an event of unknown kind " + std::to_string(std::to_underlying(event.kind)) +
           (name.empty() ? "" : " for " + name) + detail();
}

}  // namespace sluice::detail::inline traces
