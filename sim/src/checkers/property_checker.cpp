#include "property_checker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/tallies.hpp"

namespace sluice::detail {

void PropertyChecker::read(const Event& event, const Caption& caption) {
    const std::string_view name = caption.name.text();
    switch (event.kind) {
        case EventKind::Always:
            if (event.code == 0) {
                const JobBook* const job = books_.jobs.find(event.job);
                verdicts_.fail(event, Verdict::PropertyFailed, name,
                               fmt::format("\"{}\" is false{}{}{}", name, job != nullptr ? " in " + job->title() : "",
                                           caption.text.empty() ? "" : ": ", caption.text));
            }
            break;
        case EventKind::Threw: panicked(event, caption, "threw", caption.text); break;
        case EventKind::Abandoned:
            panicked(event, caption, "was abandoned", "it ignored its refusals, and swallowed the unwinding too");
            break;
        case EventKind::Unobserved:
            if (!caption.text.empty()) {
                verdicts_.fail(event, Verdict::CleanupFailed, name,
                               fmt::format("'{}' did not stop cleanly: {}", name, caption.text));
            } else if (Outcome{event.code} == Outcome::CleanupFailed &&
                       event.value != std::to_underlying(Origin::Child)) {
                verdicts_.fail(
                    event, Verdict::CleanupFailed, name,
                    event.value == std::to_underlying(Origin::Resident)
                        ? fmt::format("the resident '{}' could not shut its device down", name)
                        : fmt::format("{}#{} answered CleanupFailed, and nobody took that answer", name, event.job));
            }
            break;
        case EventKind::FaultFired: ++verdicts_.report.faults; break;
        default: break;
    }
    tally_event(event, caption, [this](Tally::Kind kind, const auto& named, std::uint64_t seen, std::uint64_t hit) {
        verdicts_.tally(kind, named, seen, hit);
    });
}

void PropertyChecker::panicked(const Event& event, const Caption& caption, std::string_view what,
                               std::string_view text) {
    if (std::ranges::none_of(expected_, [&](const std::string& part) { return text.contains(part); })) {
        const std::string_view who = caption.name.text();
        std::string message = fmt::format("{}#{} {}: {}", who, event.job, what, text);
        if (event.kind == EventKind::Threw) {
            verdicts_.fail_for_exception(event, who, text, std::move(message));
        } else {
            verdicts_.fail(event, Verdict::Panicked, who, std::move(message));
        }
    }
}

}  // namespace sluice::detail
