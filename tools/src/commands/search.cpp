// `sweep`, `widen` and `exhaust`: the library's searches, each in one child, reported as a campaign is.
#include <fmt/format.h>

#include <algorithm>

#include "../campaign/evidence.hpp"
#include "../campaign/reporting.hpp"
#include "../inputs.hpp"
#include "../json.hpp"
#include "commands.hpp"
#include "plan.hpp"

namespace sluice::runner {
namespace {

// In the child. The text is the Results, and there is one trace for each of their failures.
Product search_scenario(const Scenario& scenario, const SearchCommand& command) {
    const Clock::time_point began = Clock::now();
    SearchOptions options{
        .first = command.settings.options, .fail_fast = command.fail_fast, .shrinking = {.runs = command.shrink_runs}};
    if (command.time_limit > Duration{}) {
        options.stop = [&] { return Duration{Clock::now() - began} >= command.time_limit; };
    }
    Exhaustion found;
    if (command.sweep) {
        static_cast<Findings&>(found) = sweep(scenario, *command.sweep, command.seeds, options);
    } else {
        found = exhaust(scenario, command.bounds, options);
    }

    Product product;
    Results results;
    results.searches.push_back({scenario.name, found.coverage, found.finished, found.complete, found.interleavings});
    ScenarioResults& sums = results.scenario(scenario.name);
    sums.runs = found.runs;
    sums.tallies = std::move(found.tallies);
    sums.seconds = std::chrono::duration<double>{Clock::now() - began}.count();
    for (Finding& finding : found.failures) {
        const Trace& trace = product.traces.emplace_back(std::move(finding.trace));
        results.failures.push_back({scenario.name, finding.count, trace.header.seed, trace.report});
        sums.failed += finding.count;
    }
    if (!found.not_deterministic.empty()) {
        results.add(Nondeterminism{scenario.name, options.first.seed, found.not_deterministic});
    }
    product.text = pack(results);
    return product;
}

// What the search had found until then died with it.
Results results_of_crash(const Trace& trace) {
    const std::string& name = trace.header.scenario;
    Results results{.searches = {{name, "The search ended at the first run that crashed."}}};
    results.add_run(results.scenario(name), trace.header.seed, trace.report);
    return results;
}

Results search_in_child(const Scenario& scenario, const SearchCommand& command) {
    const RunSettings& settings = command.settings;
    Result<Product, Recording> done = Sandbox{scenario, settings.isolation}.perform(
        [&](const Scenario& probed) { return search_scenario(probed, command); },
        header_of(scenario, settings.options));
    Results results = done ? unpack<Results>(done->text) : results_of_crash(done.error().trace);
    for (std::size_t at = 0; at < results.failures.size(); ++at) {
        Recording recording = done ? Recording{std::move(done->traces.at(at))} : std::move(done.error());
        file_evidence(results.failures[at], recording, settings.isolation, command.report.folder);
    }
    return results;
}

}  // namespace

Exit execute(const SearchCommand& command) {
    const std::vector<const Scenario*> chosen = scenarios_matching(command.globs, command.excluded);
    Results results{.plan = {.options = command.settings.options,
                             .time_limit = command.time_limit,
                             .fail_fast = command.fail_fast,
                             .shrink_runs = command.shrink_runs,
                             .build = build_identity()},
                    .workers = 1};
    for (const Scenario* const scenario : chosen) {
        results.plan.scenarios.push_back(results.scenario(scenario->name).name);
    }
    prepare_outputs(command.report, {});
    count_interrupts();
    Progress progress{command.report.quiet};
    const Clock::time_point began = Clock::now();
    for (const Scenario* const scenario : chosen) {
        if (interrupts() > 0 || (command.fail_fast && results.exit() != Exit::Passed)) {
            break;
        }
        progress.note("searching " + scenario->name);
        try {
            results.add(search_in_child(*scenario, command));
        } catch (Nondeterminism& found) {
            results.add(std::move(found));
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
