// The events that count as failures in production.
#pragma once

#include <optional>

#include <sluice/event.hpp>

#include "journal/failure_note.hpp"

namespace sluice::detail::inline traces {

enum class FailureKind : std::uint8_t { FalseAlways, Exception, FailedCleanup, UncleanStop, LostEntries };

inline std::optional<FailureKind> failure_in(const Event& event, std::string_view name, std::string_view text) {
    const auto when = [](bool failed, FailureKind kind) { return failed ? std::optional{kind} : std::nullopt; };
    switch (event.kind) {
        case EventKind::Always: return when(event.code == 0, FailureKind::FalseAlways);
        case EventKind::Threw:
        case EventKind::Abandoned: return FailureKind::Exception;
        case EventKind::CleanupEnded: return when(event.code != 0, FailureKind::FailedCleanup);
        case EventKind::Settled:
        case EventKind::Unobserved:
            return when(Outcome{event.code} == Outcome::CleanupFailed, event.kind == EventKind::Settled || text.empty()
                                                                           ? FailureKind::FailedCleanup
                                                                           : FailureKind::UncleanStop);
        case EventKind::Note:
            return when(name == journal_name.text() && text.starts_with(journal_failed), FailureKind::LostEntries);
        default: return std::nullopt;
    }
}

}  // namespace sluice::detail::inline traces
