#include "post_mortem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <cstring>

#include "probe.hpp"
#include "text/printable.hpp"
#include "text/tallies.hpp"
#include "text/varying.hpp"

namespace sluice::runner {
namespace {

constexpr std::string_view hang_cause = "hang";
constexpr std::string_view leak_cause = "memory leak";
constexpr std::string_view sanitizer_cause = "sanitizer error";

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

std::string_view rest_of_line(std::string_view text, std::size_t from) {
    return text.substr(from, text.find('\n', from) - from);
}

// glibc and libstdc++ print "...FILE:LINE: FUNCTION: Assertion `CONDITION' failed." Compilers spell the function
// differently, and the folder is the build's.
std::string assertion_in(std::string_view line) {
    const std::size_t word = line.find(": Assertion ");
    for (std::size_t colon = line.find(':'); word != std::string_view::npos && colon < word;
         colon = line.find(':', colon + 1)) {
        const std::size_t end = line.find_first_not_of("0123456789", colon + 1);
        if (end > colon + 1 && line[end] == ':') {
            const std::size_t file = line.find_last_of("/ ", colon) + 1;
            line.remove_suffix(line.ends_with('.') ? 1 : 0);
            return fmt::format("{} at {}", line.substr(word + 2), line.substr(file, end - file));
        }
    }
    return {};
}

// What tells this death from others with the same cause in the same job, from the last that the process printed.
std::string reason_in(const Death& death) {
    const std::string_view text = death.text;
    if (cause_of(death) == sanitizer_cause) {
        constexpr std::string_view undefined = ": runtime error: ";
        if (const std::size_t at = text.rfind(undefined); at != std::string_view::npos) {
            const std::string_view line = rest_of_line(text, at + undefined.size());
            return detail::without_numbers(line.substr(0, line.find(':')));
        }
        constexpr std::string_view tool = "Sanitizer: ";
        const std::size_t at = text.rfind(tool);
        const std::string_view line = at != std::string_view::npos ? rest_of_line(text, at + tool.size()) : "";
        return std::string{line.substr(0, line.find(' '))};
    }
    if (death.kind != Death::Kind::Signalled || death.code != SIGABRT) {
        return {};
    }
    const std::string_view printed = text.substr(0, text.find_last_not_of('\n') + 1);
    const std::string_view line = printed.substr(printed.rfind('\n') + 1);
    if (std::string assertion = assertion_in(line); !assertion.empty()) {
        return assertion;
    }
    // Any other last line may be mere logging.
    std::string lower{line};
    std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
    const bool explains = std::ranges::any_of(std::array{"assert", "check", "fail", "fatal", "what():", "terminate"},
                                              [&](const char* word) { return lower.contains(word); });
    return explains ? detail::without_numbers(line.substr(line.find_first_not_of(' '))) : std::string{};
}

// The tallies of a run that died are lost, so they are made again from its events.
std::vector<Tally> tallies_in(const EventLog& events) {
    std::vector<Tally> each;
    const auto add = [&]<class Named>(Tally::Kind kind, const Named& name, std::uint64_t seen, std::uint64_t hit) {
        if constexpr (std::same_as<Named, Name>) {
            each.push_back({kind, std::string{name.text()}, seen, hit});
        } else {
            each.push_back({kind, std::string{name}, seen, hit});
        }
    };
    for (std::size_t at = 0; at < events.size(); ++at) {
        detail::tally_event(events.event(at), events.caption(at), add);
    }
    std::vector<Tally> sums;
    detail::add_tallies(sums, each);
    return sums;
}

// This keeps it from being said that no job ran.
std::vector<Tally> jobs_started_in(const EventLog& events) {
    for (std::size_t at = 0; at < events.size(); ++at) {
        if (events.event(at).kind == EventKind::AttemptStarted) {
            return {{.kind = Tally::Kind::Job, .seen = 1, .hit = 1}};
        }
    }
    return {};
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

    const std::string reason = reason_in(death);
    const std::string why = reason.empty() ? "" : ": " + reason;
    Report& report = trace.report;
    const Verdict earlier = report.verdict;
    report = {.verdict = Verdict::Crashed,
              .property = fmt::format("{} in {}{}", cause_of(death), name, why),
              .message = hung ? what : fmt::format("{}: {}{}", what, cause_of(death), why),
              .digest = digest_of(events),
              .steps = death.step == unknown_step ? 0 : death.step,
              .elapsed = time - Instant{},
              .exercised = jobs_started_in(events)};
    report.tallies = tallies_in(events);
    report.crash = report.property;
    for (std::size_t at = 0; at + 1 < events.size(); ++at) {
        if (events.event(at).kind == EventKind::Failed) {
            report.verdict = earlier;
            report.property = events.caption(at).name.text();
            report.message = fmt::format("{}\nAfter that, {}", events.caption(at).text, report.message);
        }
    }
    report.choices =
        std::ranges::count_if(trace.choices, [](const Choice& choice) { return choice.key.kind != ChoiceKind::Draw; });
    for (std::size_t at = 0; at < events.size(); ++at) {
        report.faults += events.event(at).kind == EventKind::FaultFired ? 1 : 0;
    }
}

// Traces and reports of release 0.1.0 have no `crash`.
bool has_died(const Report& report) { return report.verdict == Verdict::Crashed || !report.crash.empty(); }

bool has_hung(const Report& report) {
    return (report.verdict == Verdict::Crashed ? report.property : report.crash).starts_with(hang_cause);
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
        return std::string{sanitizer_cause};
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
    // A sanitizer prints the cause first, and other programs print it last.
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
