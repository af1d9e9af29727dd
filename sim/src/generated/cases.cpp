#include "cases.hpp"

#include <charconv>
#include <map>
#include <optional>

#include <sluice/detail/generated_case.hpp>

#include "executor/generator.hpp"
#include "executor/sim_executor.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view case_prefix = "case-";
constexpr Name case_topic = "generated";

std::string case_option(std::size_t nth) { return std::string{case_prefix} + std::to_string(nth); }

// Numbers with a space between them.
std::optional<std::vector<std::size_t>> case_path_in(std::string_view text) {
    std::vector<std::size_t> path;
    while (!text.empty()) {
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), path.emplace_back());
        text.remove_prefix(end - text.data());
        if (error != std::errc{} || (!text.empty() && !text.starts_with(' '))) {
            return std::nullopt;
        }
        text.remove_prefix(text.empty() ? 0 : 1);
    }
    return path;
}

struct GeneratedCases final : Extension {
    explicit GeneratedCases(SimExecutor& /*executor*/) {}

    std::map<std::string, std::vector<std::size_t>> paths;
    std::size_t made = 0;
};

std::size_t cases_shown_in(const EventLog& events) {
    std::size_t count = 0;
    for (std::size_t at = 0; at < events.size(); ++at) {
        const Event& event = events.event(at);
        count += event.kind == EventKind::Note && event.job == 0 && events.caption(at).name == case_topic ? 1 : 0;
    }
    return count;
}

enum class CaseTrial : std::uint8_t { Fails, Passes, Missing };

// With a simpler value the jobs have other keys, so a race may take a few schedules to reproduce.
CaseTrial try_case(Trials& trials, const Report& failure, std::size_t nth, Choices& best) {
    const std::uint64_t variations = count_of(best, ChoiceKind::Schedule) == 0 ? 0 : 8;
    for (std::uint64_t variation = 0; variation <= variations && !trials.spent(); ++variation) {
        Result<Trace, std::string> trace = variation == 0 ? trials.record(best) : trials.run(best, variation);
        if (!trace || (variation == 0 && cases_shown_in(trace->events) < nth)) {
            return CaseTrial::Missing;
        }
        if (variation != 0 && same_failure(trace->report, failure)) {
            // The choices must reproduce the failure without the variation.
            trace = trials.run(std::move(trace->choices));
        }
        if (trace && same_failure(trace->report, failure)) {
            best = std::move(trace->choices);
            return CaseTrial::Fails;
        }
    }
    return CaseTrial::Passes;
}

void shrink_case(Trials& trials, const Report& failure, std::size_t nth, Choices& best) {
    std::map<std::string, std::string>& options = trials.header().options;
    std::string& path = options[case_option(nth)];
    std::string kept = path;
    for (std::size_t branch = 0; !trials.spent();) {
        path = (kept.empty() ? "" : kept + " ") + std::to_string(branch++);
        const CaseTrial trial = try_case(trials, failure, nth, best);
        if (trial == CaseTrial::Missing) {
            break;
        }
        if (trial == CaseTrial::Fails) {
            kept = path;
            branch = 0;
        }
    }
    path = kept;
    if (kept.empty()) {
        options.erase(case_option(nth));
    }
}

}  // namespace

bool is_case_option(std::string_view key, std::string_view value) {
    return key.starts_with(case_prefix) && case_path_in(value).has_value();
}

void offer_cases(SimExecutor& executor, const TraceHeader& header) {
    for (const auto& [key, value] : header.options) {
        if (is_case_option(key, value)) {
            executor.extension<GeneratedCases>().paths[key] = *case_path_in(value);
        }
    }
}

bool shrink_cases(Trials& trials, const Trace& failed, Choices& best) {
    const std::size_t cases = cases_shown_in(failed.events);
    const TraceHeader first = trials.header();
    // Shrinking one value may allow another to shrink further.
    for (TraceHeader before; cases > 0 && before != trials.header();) {
        before = trials.header();
        for (std::size_t nth = 1; nth <= cases; ++nth) {
            shrink_case(trials, failed.report, nth, best);
        }
    }
    return trials.header() != first;
}

CaseRecipe next_case(Simulation& sim) {
    Kernel::require_outside("generate");
    SimExecutor& executor = executor_of(sim);
    auto& cases = executor.extension<GeneratedCases>();
    executor.chooser.note(Seeded::GeneratedValue);
    Generator generator{executor.chooser.bits({.kind = ChoiceKind::Draw, .where = case_topic.hash()}), ++cases.made};
    return {.seed = generator.next(),
            .size = static_cast<int>(generator.below(101)),
            .path = cases.paths[case_option(cases.made)]};
}

void show_case(Simulation& sim, std::string_view text) {
    executor_of(sim).kernel.announce(EventKind::Note, {case_topic, text});
}

}  // namespace sluice::detail
