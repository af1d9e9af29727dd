#include "post_mortem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "probe.hpp"
#include "text/printable.hpp"

namespace sluice::runner {
namespace {

constexpr std::string_view hang_cause = "hang";
constexpr std::string_view leak_cause = "memory leak";

// The job that had begun a step and not ended it, or 0.
JobNumber job_at_the_end(const EventLog& events) {
    for (std::size_t at = events.size(); at-- > 0;) {
        const Event& event = events.event(at);
        if (event.kind == EventKind::Waiting) {
            return 0;
        }
        if (event.kind == EventKind::AttemptStarted || event.kind == EventKind::Resumed) {
            const JobNumber job = event.job;
            while (++at < events.size()) {
                if (events.event(at).kind == EventKind::Settled && events.event(at).job == job) {
                    return 0;
                }
            }
            return job;
        }
    }
    return 0;
}

std::string name_of_job(const EventLog& events, JobNumber job) {
    for (std::size_t at = events.size(); job != 0 && at-- > 0;) {
        if (events.event(at).kind == EventKind::Submitted && events.event(at).job == job) {
            return std::string{events.caption(at).name.text()};
        }
    }
    return "the scenario or a device model";
}

}  // namespace

void conclude_crash(Trace& trace, const Death& death) {
    EventLog& events = trace.events;
    const JobNumber job = job_at_the_end(events);
    const std::string name = cause_of(death) == leak_cause ? "the run" : name_of_job(events, job);
    const std::string who = job != 0 ? fmt::format("{}#{}", name, job) : name;
    const bool hung = death.kind == Death::Kind::Hung;
    const Instant time = events.size() > 0 ? events.event(events.size() - 1).time : Instant{};

    // The event leaves out the cause, which differs between builds with and without a sanitizer.
    const std::string what = who + (hung ? " never yielded, and the watchdog stopped it" : " crashed");
    events.record({.time = time, .job = job, .kind = EventKind::Failed}, {name, what});

    Report& report = trace.report;
    report = {.verdict = Verdict::Crashed,
              .property = fmt::format("{} in {}", cause_of(death), name),
              .message = hung ? what : fmt::format("{}: {}", what, cause_of(death)),
              .digest = digest_of(events),
              .steps = death.step == unknown_step ? 0 : death.step,
              .elapsed = time - Instant{}};
    report.choices =
        std::ranges::count_if(trace.choices, [](const Choice& choice) { return choice.key.kind != ChoiceKind::Draw; });
    for (std::size_t at = 0; at < events.size(); ++at) {
        report.faults += events.event(at).kind == EventKind::FaultFired ? 1 : 0;
    }
}

bool has_hung(const Report& report) {
    return report.verdict == Verdict::Crashed && report.property.starts_with(hang_cause);
}

Death death_in(const Report& report) {
    return {.kind = has_hung(report) ? Death::Kind::Hung : Death::Kind::Signalled, .step = report.steps};
}

std::string cause_of(const Death& death) {
    if (death.kind == Death::Kind::Hung) {
        return std::string{hang_cause};
    }
    const auto said = [&](std::string_view words) { return death.text.contains(words); };
    if (said("overflowed its stack") || said("stack overflow") || said("Sanitizer: stack-overflow")) {
        return "stack overflow";
    }
    if (said("LeakSanitizer: detected")) {
        return std::string{leak_cause};
    }
    if (said("Sanitizer") || said(": runtime error: ")) {
        return "sanitizer error";
    }
    if (death.kind == Death::Kind::Exited) {
        return fmt::format("exit({})", death.code);
    }
    const char* const name = ::sigabbrev_np(death.code);
    return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", death.code);
}

bool was_killed(const Death& death) {
    return death.kind == Death::Kind::Signalled &&
           (death.code == SIGKILL || death.code == SIGTERM || death.code == SIGHUP);
}

bool came_from_outside(const Death& death) { return death.kind == Death::Kind::Hung || was_killed(death); }

Nondeterminism unrepeated_death(const std::string& scenario, const Death& death) {
    return {scenario, death.seed,
            fmt::format("the process died at this seed ({}), but a new one does not", cause_of(death)),
            last_words(death.text)};
}

std::string last_words(std::string_view output) {
    constexpr int most_lines = 20;
    // A sanitizer says what matters first, and anything else says it last.
    std::size_t from = output.rfind("ERROR: ");
    if (from == std::string_view::npos) {
        from = output.size();
        for (int line = 0; line < most_lines && from > 0; ++line) {
            from = from < 2 ? 0 : output.rfind('\n', from - 2) + 1;
        }
    }
    std::string text;
    for (int line = 0; line < most_lines && from < output.size(); ++line) {
        const std::size_t end = std::min(output.find('\n', from), output.size());
        text += printable(output.substr(from, end - from)) + "\n";
        from = end + 1;
    }
    return text;
}

}  // namespace sluice::runner
