#include "verdict_keeper.hpp"

namespace sluice::detail::inline traces {

void VerdictKeeper::record(const Event& event, const Caption& caption) {
    trace_.events.record(event, caption);
    roster_.record(event, caption);
    trace_.report.elapsed = event.time.time_since_epoch();
    last_ = event;
    is_booted_ = event.kind == EventKind::Booted || (is_booted_ && event.kind != EventKind::Stopped);
    if (const auto kind = failure_in(event, caption.name.text(), caption.text)) {
        judge(*kind, event, caption);
    }
}

void VerdictKeeper::begin_window(std::uint64_t dropped) {
    if (dropped > 0) {
        trace_.header.options["events-dropped"] = std::to_string(dropped);
        trace_.header.options["events-from-before"] = std::to_string(trace_.events.size());
    }
}

void VerdictKeeper::judge(FailureKind kind, const Event& event, const Caption& caption) {
    const std::string_view name = caption.name.text();
    const auto who = [&] { return event.job != 0 ? roster_.title(event.job) : "'" + std::string{name} + "'"; };
    const auto why = [&] { return caption.text.empty() ? "" : ": " + std::string{caption.text}; };
    const auto job_name = [&] {
        const Roster::Job* const job = roster_.find(event.job);
        return job != nullptr ? roster_.name_of(*job) : name;
    };
    const std::string_view culprit = event.kind == EventKind::CleanupEnded ? job_name()
                                     : kind == FailureKind::UncleanStop    ? name
                                                                           : "";
    if (!is_news(kind, culprit)) {
        return;
    }
    if (kind == FailureKind::FalseAlways) {
        fail(event, Verdict::PropertyFailed, name,
             "\"" + std::string{name} + "\" is false" + (event.job != 0 ? " in " + who() : ""));
    } else if (kind == FailureKind::Exception) {
        fail(event, Verdict::Panicked, name,
             who() + (event.kind == EventKind::Threw ? " threw" + why() : " was abandoned"));
    } else if (kind == FailureKind::LostEntries) {
        fail(event, Verdict::CleanupFailed, name, "the journal lost entries, as it " + std::string{caption.text});
    } else if (event.kind == EventKind::CleanupEnded) {
        fail(event, Verdict::CleanupFailed, job_name(), "the cleanup of " + who() + " failed" + why());
    } else if (event.kind == EventKind::Settled) {
        fail(event, Verdict::CleanupFailed, job_name(), who() + " answered CleanupFailed");
    } else {
        fail(event, Verdict::CleanupFailed, name, "'" + std::string{name} + "' did not stop cleanly" + why());
    }
}

// With no culprit, only the first of a kind is.
bool VerdictKeeper::is_news(FailureKind kind, std::string_view culprit) {
    constexpr std::size_t most_culprits = 10;
    std::set<std::string>& known = culprits_[kind];
    return (known.empty() || !culprit.empty()) && known.size() < most_culprits && known.emplace(culprit).second;
}

void VerdictKeeper::end(bool is_closed) {
    if (is_booted_ || (!is_closed && last_.kind != EventKind::Stopped)) {
        trace_.report.crash = "a sudden end";
        fail({.time = last_.time}, Verdict::Crashed, trace_.report.crash,
             std::string{"the program ended suddenly, without a stop, so no cleanup ran: "} +
                 (is_closed ? "it called exit(), or destroyed its recorder too soon"
                            : "it was killed, crashed or lost power"));
    }
}

void VerdictKeeper::fail(const Event& at, Verdict verdict, std::string_view property, const std::string& message) {
    Report& report = trace_.report;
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
