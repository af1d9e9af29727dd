#include "release.hpp"

#include "text/varying.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

namespace sluice::detail {
namespace {

// It had no release option.
constexpr std::string_view first_release = "0.1.0";

std::optional<std::array<unsigned, 3>> version_numbers(std::string_view text) {
    std::array<unsigned, 3> numbers{};
    for (unsigned& number : numbers) {
        const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
        if (error != std::errc{}) {
            return std::nullopt;
        }
        text = {end == text.end() ? end : end + 1, text.end()};
    }
    return numbers;
}

std::string_view release_of(const TraceHeader& header) {
    constexpr std::string_view runner_prefix = "sluice ";
    if (header.build.starts_with(runner_prefix)) {
        const std::string_view rest = std::string_view{header.build}.substr(runner_prefix.size());
        if (const std::string_view version = rest.substr(0, rest.find(',')); version_numbers(version)) {
            return version;
        }
    }
    const auto option = header.options.find(release_option);
    return option != header.options.end() ? option->second : first_release;
}

// The first release gave the verdict `Crashed` even to a run that had failed before it died.
std::optional<std::string_view> failure_before_crash(const EventLog& events) {
    for (std::size_t at = 0; at + 1 < events.size(); ++at) {
        if (events.event(at).kind == EventKind::Failed) {
            return events.caption(at).name.text();
        }
    }
    return std::nullopt;
}

// In the first release, the property of an exception or a crash ended before the text that now follows a colon.
bool had_property(const Report& report, std::string_view old) {
    const bool has_text = report.verdict == Verdict::Panicked || report.verdict == Verdict::Crashed;
    return report.property == without_addresses(old).value_or(std::string{old}) ||
           (has_text && report.property.starts_with(std::string{old} + ": "));
}

// An assertion is still the same one after an edit has moved it to another line.
std::string_view without_line_number(std::string_view property) {
    const std::size_t last = property.find_last_not_of("0123456789");
    return last != std::string_view::npos && property[last] == ':' ? property.substr(0, last) : property;
}

}  // namespace

void stamp_release(TraceHeader& header) { header.options[release_option] = SLUICE_VERSION; }

std::optional<std::string> earlier_release(const TraceHeader& header) {
    const std::string_view release = release_of(header);
    const auto numbers = version_numbers(release);
    return numbers && numbers < version_numbers(SLUICE_VERSION) ? std::optional{std::string{release}} : std::nullopt;
}

bool ends_as(const Trace& recorded, const Report& report) {
    const Report& old = recorded.report;
    const bool crashed = old.verdict == Verdict::Crashed;
    if (release_of(recorded.header) == first_release) {
        if (const auto first = crashed ? failure_before_crash(recorded.events) : std::nullopt) {
            return report.verdict != Verdict::Passed && had_property(report, *first);
        }
        return report.verdict == old.verdict && had_property(report, old.property);
    }
    return report.verdict == old.verdict &&
           (crashed ? without_line_number(report.property) == without_line_number(old.property)
                    : report.property == old.property);
}

}  // namespace sluice::detail
