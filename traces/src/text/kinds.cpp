#include "text/wording.hpp"

// A new kind of event does not compile until it is listed here. A number from a newer file falls through.
#pragma GCC diagnostic error "-Wswitch"

namespace sluice::detail::inline traces {

KindTraits traits_of(EventKind kind) {
    constexpr bool device = true;
    constexpr bool bytes = true;
    switch (kind) {
        case EventKind::LaneDeclared: return {"lane-declared", Topic::Routine};
        case EventKind::Booted: return {"booted", Topic::Routine};
        case EventKind::Stopping: return {"stopping", Topic::Progress};
        case EventKind::Stopped: return {"stopped", Topic::Routine};
        case EventKind::Halted: return {"halted", Topic::Fault};
        case EventKind::Submitted: return {"submitted", Topic::Progress};
        case EventKind::Caused: return {"caused", Topic::Routine};
        case EventKind::Queued: return {"queued", Topic::Progress};
        case EventKind::Admitted: return {"admitted", Topic::Routine};
        case EventKind::AttemptStarted: return {"attempt-started", Topic::Progress};
        case EventKind::Waiting: return {"waiting", Topic::Progress};
        case EventKind::AlsoAwaiting: return {"also-awaiting", Topic::Routine};
        case EventKind::Resumed: return {"resumed", Topic::Routine};
        case EventKind::Refused: return {"refused", Topic::Progress};
        case EventKind::Marked: return {"marked", Topic::Interrupt};
        case EventKind::SectionOpened: return {"section-opened", Topic::Routine};
        case EventKind::SectionClosed: return {"section-closed", Topic::Routine};
        case EventKind::BodyEnded: return {"body-ended", Topic::Routine};
        case EventKind::CleanupStarted: return {"cleanup-started", Topic::Progress};
        case EventKind::CleanupEnded: return {"cleanup-ended", Topic::Routine};
        case EventKind::Settled: return {"settled", Topic::Progress};
        case EventKind::Threw: return {"threw", Topic::Interrupt};
        case EventKind::Unwound: return {"unwound", Topic::Interrupt};
        case EventKind::Abandoned: return {"abandoned", Topic::Interrupt};
        case EventKind::Unobserved: return {"unobserved", Topic::Routine};
        case EventKind::InDoubt: return {"in-doubt", Topic::Interrupt, device};
        case EventKind::Always: return {"always", Topic::Routine};
        case EventKind::Sometimes: return {"sometimes", Topic::Routine};
        case EventKind::Note: return {"note", Topic::Progress};
        case EventKind::Held: return {"held", Topic::Progress};
        case EventKind::Released: return {"released", Topic::Progress};
        case EventKind::Lost: return {"lost", Topic::Progress};
        case EventKind::Connected: return {"connected", Topic::Wire, device};
        case EventKind::Disconnected: return {"disconnected", Topic::Wire, device};
        case EventKind::Sent: return {"sent", Topic::Wire, device, bytes};
        case EventKind::Arrived: return {"arrived", Topic::Wire, device, bytes};
        case EventKind::Read: return {"read", Topic::Wire, device, bytes};
        case EventKind::Discarded: return {"discarded", Topic::Wire, device, bytes};
        case EventKind::DeviceReceived: return {"device-received", Topic::Device, device, bytes};
        case EventKind::DeviceReplied: return {"device-replied", Topic::Device, device, bytes};
        case EventKind::DeviceState: return {"device-state", Topic::Device, device};
        case EventKind::FaultArmed: return {"fault-armed", Topic::Routine, device};
        case EventKind::FaultFired: return {"fault-fired", Topic::Fault, device};
        case EventKind::FaultPoint: return {"fault-point", Topic::Routine};
        case EventKind::Healed: return {"healed", Topic::Progress};
        case EventKind::Called: return {"called", Topic::Wire, device};
        case EventKind::CallEnded: return {"call-ended", Topic::Wire, device};
        case EventKind::StatusChanged: return {"status-changed", Topic::Wire, device};
        case EventKind::Failed: return {"failed", Topic::Failure};
        case EventKind::BudgetOpened: return {"budget-opened", Topic::Routine};
        case EventKind::BudgetClosed: return {"budget-closed", Topic::Routine};
        case EventKind::Wanted: return {"wanted", Topic::Progress};
        case EventKind::Granted: return {"granted", Topic::Progress};
        case EventKind::Returned: return {"returned", Topic::Progress};
        case EventKind::LeaseChanged: return {"lease-changed", Topic::Progress};
        case EventKind::Listening: return {"listening", Topic::Wire, device};
        case EventKind::LineChanged: return {"line-changed", Topic::Wire, device};
        case EventKind::WireTrouble: return {"wire-trouble", Topic::Fault, device};
        case EventKind::Printed: return {"printed", Topic::Wire};
        case EventKind::Overdue: return {"overdue", Topic::Interrupt, device};
        case EventKind::FaultStruck: return {"fault-struck", Topic::Device, device, bytes};
        case EventKind::FaultEnded: return {"fault-ended", Topic::Device, device};
    }
    return {"unknown", Topic::Routine};
}

Topic topic_of(const Event& event) {
    switch (event.kind) {
        case EventKind::Marked:
            // Every scope that closes marks its children, and every run ends with a stop.
            return MarkCause{event.code} == MarkCause::Parent || MarkCause{event.code} == MarkCause::Stop
                       ? Topic::Progress
                       : Topic::Interrupt;
        case EventKind::CleanupEnded: return event.code != 0 ? Topic::Interrupt : Topic::Routine;
        case EventKind::BodyEnded: return event.code != 0 ? Topic::Progress : Topic::Routine;
        default: return traits_of(event.kind).topic;
    }
}

std::string_view to_string(Topic topic) {
    switch (topic) {
        case Topic::Routine: return "routine";
        case Topic::Progress: return "progress";
        case Topic::Wire: return "wire";
        case Topic::Device: return "device";
        case Topic::Fault: return "fault";
        case Topic::Interrupt: return "interrupt";
        case Topic::Failure: return "failure";
    }
    return "unknown";
}

}  // namespace sluice::detail::inline traces
