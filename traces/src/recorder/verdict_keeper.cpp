#include "verdict_keeper.hpp"

namespace sluice::detail::inline traces {

void VerdictKeeper::record(const Event& event, const Caption& caption) {
    trace_.events.record(event, caption);
    roster_.record(event, caption);
    trace_.report.elapsed = event.time.time_since_epoch();
    last_ = event;
    if (is_in_window_) {
        judge(event, caption);
    }
}

void VerdictKeeper::begin_window(std::uint64_t dropped) {
    is_in_window_ = true;
    if (dropped > 0) {
        trace_.header.options["events-dropped"] = std::to_string(dropped);
        trace_.header.options["events-from-before"] = std::to_string(trace_.events.size());
    }
}

void VerdictKeeper::judge(const Event& event, const Caption& caption) {
    const std::string_view name = caption.name.text();
    const auto who = [&] { return event.job != 0 ? roster_.title(event.job) : "'" + std::string{name} + "'"; };
    const auto why = [&] { return caption.text.empty() ? "" : ": " + std::string{caption.text}; };
    const auto job_name = [&] {
        const Roster::Job* const job = roster_.find(event.job);
        return job != nullptr ? roster_.name_of(*job) : name;
    };
    if (event.kind == EventKind::Always && event.code == 0) {
        fail(event, Verdict::PropertyFailed, name,
             "\"" + std::string{name} + "\" is false" + (event.job != 0 ? " in " + who() : ""));
    } else if (event.kind == EventKind::Threw || event.kind == EventKind::Abandoned) {
        fail(event, Verdict::Panicked, name,
             who() + (event.kind == EventKind::Threw ? " threw" + why() : " was abandoned"));
    } else if (event.kind == EventKind::CleanupEnded && event.code != 0) {
        fail(event, Verdict::CleanupFailed, job_name(), "the cleanup of " + who() + " failed" + why());
    } else if (event.kind == EventKind::Settled && Outcome{event.code} == Outcome::CleanupFailed) {
        fail(event, Verdict::CleanupFailed, job_name(), who() + " answered CleanupFailed");
    } else if (event.kind == EventKind::Unobserved && Outcome{event.code} == Outcome::CleanupFailed) {
        fail(event, Verdict::CleanupFailed, name, "'" + std::string{name} + "' did not stop cleanly" + why());
    }
}

void VerdictKeeper::end_unclosed() {
    if (last_.kind != EventKind::Stopped) {
        trace_.report.crash = "a sudden end";
        fail({.time = last_.time}, Verdict::Crashed, trace_.report.crash,
             "the program ended suddenly, without a stop, so no cleanup ran: it was killed, crashed or lost power");
    }
}

void VerdictKeeper::fail(const Event& at, Verdict verdict, std::string_view property, const std::string& message) {
    Report& report = trace_.report;
    if (!seen_.insert(verdict).second) {
        return;
    }
    if (report.verdict != Verdict::Passed) {
        report.message += "\nAfter that, " + message;
        return;
    }
    report.verdict = verdict;
    report.property = property;
    report.message = message;
    trace_.events.record({.time = at.time, .job = at.job, .kind = EventKind::Failed}, {report.property, message});
}

}  // namespace sluice::detail::inline traces
