// Traces as text for people. All of it is safe for a terminal, and every line ends with a line break.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <sluice/trace_file.hpp>

namespace sluice {

/// An event is shown if it meets every condition that is given, and one entry of each list.
struct EventFilter {
    std::vector<std::string> jobs{};     ///< "name", "name#12", "#12" or "12"; a job's descendants come with it
    std::vector<std::string> devices{};  ///< the name of a port, simulated device, resident or SDK
    std::optional<Instant> from{};       ///< inclusive
    std::optional<Instant> to{};         ///< inclusive
};

/// Scenario, seed, simulated or production, options, build, counts, and the verdict with its message.
std::string describe_summary(const TraceSource& trace);

/// One line for each event that passes the filter: its index, time, job, lane and what happened. It stops early if
/// `out` fails. The error says that the trace has no such job or device, and lists those that it has.
[[nodiscard]] Result<void, std::string> print_events(std::ostream& out, const TraceSource& trace,
                                                     const EventFilter& filter = {});

/// Why the run failed: a few sentences, what it does without each fault if it has been shrunk, and then at most `limit`
/// events from the chain of causes, with the failure last. Empty if the run passed.
std::string describe_lead_up(const TraceSource& trace, std::size_t limit = 14);

struct Difference {
    /// The index of the first event that differs, or that only one side has. Without one, only the verdicts differ.
    std::optional<std::uint64_t> event;
    /// How the headers and verdicts differ, the last events that both have, and the first that differs on each side.
    std::string text;
};

/// Nothing if the two have the same events and verdict, apart from addresses in messages. The labels are file names, or
/// "recorded" and "replayed".
std::optional<Difference> describe_difference(const TraceSource& left, const std::string& left_label,
                                              const TraceSource& right, const std::string& right_label);

}  // namespace sluice
