// `sweep`, `widen` and `exhaust`: the library's searches, each in one child, reported as a campaign is.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "campaign/evidence.hpp"
#include "campaign/reporting.hpp"
#include "commands.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "process/fresh.hpp"
#include "process/post_mortem.hpp"
#include "runs/plan.hpp"
#include "search/collector.hpp"

namespace sluice::runner {
namespace {

// In the child. The text is the Results, and there is one trace for each of their failures. A sample of the runs
// follows those, with no events.
Product search_scenario(const Scenario& scenario, const SearchCommand& command) {
    const Clock::time_point began = Clock::now();
    SearchOptions options{
        .first = command.settings.options, .fail_fast = command.fail_fast, .shrinking = {.runs = command.shrink_runs}};
    std::uint64_t runs = 0;
    if (command.time_limit > Duration{}) {
        options.stop = [&] { return runs > 0 && Duration{Clock::now() - began} >= command.time_limit; };
    }
    std::vector<Trace> sample;
    detail::search_observer = [&](const Report& report, const std::function<Trace()>& trace_of) {
        if (is_compared_with_fresh(runs++) && command.settings.isolation.looks_for_kept_state()) {
            Trace trace = trace_of();
            sample.push_back({std::move(trace.header), std::move(trace.choices), {}, {.digest = report.digest}});
        }
    };
    Exhaustion found;
    if (command.sweep) {
        static_cast<Findings&>(found) = sweep(scenario, *command.sweep, command.seeds, options);
    } else {
        found = exhaust(scenario, command.bounds, options);
    }
    detail::search_observer = nullptr;

    Product product;
    Results results;
    results.searches.push_back({scenario.name, found.coverage, found.finished, found.complete, found.interleavings});
    ScenarioResults& sums = results.scenario(scenario.name);
    sums.runs = found.runs;
    sums.tallies = std::move(found.tallies);
    sums.exercised = std::move(found.exercised);
    sums.seconds = std::chrono::duration<double>{Clock::now() - began}.count();
    for (Finding& finding : found.failures) {
        const Trace& trace = product.traces.emplace_back(std::move(finding.trace));
        results.failures.push_back({scenario.name, finding.count, trace.header.seed, trace.report});
        sums.failed += finding.count;
    }
    if (!found.not_deterministic.empty()) {
        results.add(Nondeterminism{scenario.name, options.first.seed, found.not_deterministic});
    }
    std::ranges::move(sample, std::back_inserter(product.traces));
    product.text = pack(results);
    return product;
}

// The results of a search that crashed. Its earlier findings were lost with its process.
Results results_of_crash(const Trace& trace) {
    const std::string& name = trace.header.scenario;
    Results results{.searches = {{name, "The search ended at the first run that crashed."}}};
    results.add_run(results.scenario(name), trace.header.seed, trace.report);
    return results;
}

// A search makes all its runs in one process, where state that the scenario keeps could hide a failure.
void compare_with_fresh(const Scenario& scenario, Isolation isolation, std::span<const Trace> sample,
                        Results& results) {
    const Task compare = [&](const Scenario& probed) {
        for (const Trace& run : sample) {
            const Plan plan{.header = run.header, .choices = run.choices, .recorded = false};
            if (FreshProcess{[&] { return require(follow(probed, plan)).report.digest; }}.join() != run.report.digest) {
                return Product{.traces = {require(follow(probed, plan))}};
            }
        }
        return Product{};
    };
    isolation.echo = false;
    const Result<Product, Death> compared = Sandbox{scenario, isolation}.attempt(compare);
    const auto add = [&](std::uint64_t seed, const std::string& ending) {
        results.add(Nondeterminism{scenario.name, seed, std::string{kept_state_message},
                                   "In a fresh process " + ending + "\n"});
    };
    if (!compared) {
        add(compared.error().seed, "it dies: " + cause_of(compared.error()));
    } else if (!compared->traces.empty()) {
        const Trace& fresh = compared->traces.front();
        add(fresh.header.seed,
            fresh.report.verdict == Verdict::Passed ? "it passes." : "it fails: " + fresh.report.message);
    }
}

std::string describe_search(const SearchCommand& command) {
    if (command.sweep) {
        constexpr std::array kinds{"sweep --kind cancel", "sweep --kind fault", "sweep --kind crash", "widen"};
        return fmt::format("{} --seeds {}", kinds.at(std::to_underlying(*command.sweep)), command.seeds);
    }
    const Bounds& bounds = command.bounds;
    return fmt::format("exhaust --faults {} --draws {} --depth {} --runs {}{}{}", bounds.faults, bounds.draws,
                       bounds.depth, bounds.runs,
                       bounds.preemptions ? fmt::format(" --preemptions {}", *bounds.preemptions) : "",
                       bounds.reduce ? "" : " --no-reduce");
}

Results search_in_child(const Scenario& scenario, const SearchCommand& command) {
    const RunSettings& settings = command.settings;
    Isolation isolation = settings.isolation;
    if (command.time_limit > Duration{}) {
        isolation.deadline =
            Clock::now() + std::chrono::nanoseconds{std::min<Duration>(command.time_limit, std::chrono::years{100})};
    }
    Result<Product, Recording> done =
        Sandbox{scenario, isolation}.perform([&](const Scenario& probed) { return search_scenario(probed, command); },
                                             header_of(scenario, settings.options));
    Results results = done ? unpack<Results>(done->text) : results_of_crash(done.error().trace);
    for (std::size_t at = 0; at < results.failures.size(); ++at) {
        Recording recording = done ? Recording{std::move(done->traces.at(at))} : std::move(done.error());
        file_evidence(results.failures[at], recording, settings.isolation, command.report.folder);
    }
    if (done && results.nondeterministic.empty()) {
        compare_with_fresh(scenario, settings.isolation, std::span{done->traces}.subspan(results.failures.size()),
                           results);
    }
    return results;
}

}  // namespace

Exit execute(const SearchCommand& command) {
    const std::vector<const Scenario*> chosen = scenarios_matching(command.globs, command.excluded);
    Results results{.plan = {.options = command.settings.options,
                             .time_limit = command.time_limit,
                             .fail_fast = command.fail_fast,
                             .require_coverage = command.require_coverage,
                             .shrink_runs = command.shrink_runs,
                             .build = build_identity(),
                             .search = describe_search(command)},
                    .workers = 1};
    for (const Scenario* const scenario : chosen) {
        results.plan.scenarios.push_back(results.scenario(scenario->name).name);
    }
    prepare_outputs(command.report, results.plan);
    count_interrupts();
    Progress progress{command.report.quiet};
    const Clock::time_point began = Clock::now();
    for (const Scenario* const scenario : chosen) {
        if (interrupts() > 0 ||
            (command.fail_fast && (!results.failures.empty() || !results.nondeterministic.empty()))) {
            break;
        }
        progress.note("searching " + scenario->name);
        try {
            results.add(search_in_child(*scenario, command));
        } catch (Nondeterminism& found) {
            results.add(std::move(found));
        } catch (const OutOfTime& late) {
            const std::string how = fmt::format("was stopped in the middle of a run of seed {}", late.seed);
            results.scenario(scenario->name).cut_short = "it " + how;
            results.unfinished = scenario->name + " " + how;
        } catch (const Interrupted&) {
            break;
        }
    }
    if (interrupts() > 0) {
        results.unfinished = "it was interrupted";
    }
    results.seconds = std::chrono::duration<double>{Clock::now() - began}.count();
    return publish(results, command.report);
}

}  // namespace sluice::runner
