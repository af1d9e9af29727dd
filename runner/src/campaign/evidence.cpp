#include "evidence.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <sluice/describe.hpp>

#include "export/timeline.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "process/post_mortem.hpp"
#include "report_folder.hpp"
#include "telling.hpp"

namespace sluice::runner {
namespace {

// A longer trace, such as a livelock's, gets its page only from `export`.
constexpr std::size_t most_events_for_a_page = 200'000;

// At Ctrl-C the trace is kept as it was found.
void shrink_in_place(const Sandbox& sandbox, Trace& trace, std::uint64_t most_runs, Progress& progress) {
    progress.note(fmt::format("shrinking {}, seed {}", trace.header.scenario, trace.header.seed));
    try {
        trace = sandbox.shrink(trace, most_runs).trace;
    } catch (const Interrupted&) {
        progress.note("interrupted while a failure was being shrunk");
    } catch (const CommandError& error) {
        progress.note(fmt::format("it stays as it was found: {}", error.what()));
    }
}

}  // namespace

void file_evidence(Failure& failure, Recording& recording, const Isolation& isolation, const std::string& folder,
                   const Shard& shard) {
    Trace& trace = recording.trace;
    const std::string stem = failure_file_stem(failure.scenario, trace.report, failure.seed);
    failure.folder = folder;
    failure.report = trace.report;
    failure.lead_up = describe_lead_up(trace);
    if (const auto wider = trace.header.options.find("extra-lane-width"); wider != trace.header.options.end()) {
        failure.lead_up.insert(0, fmt::format("Every bounded lane was made wider by {}.\n", wider->second));
    }
    failure.output = last_words(recording.output);
    save_trace(failure.path_of(stem + ".trace"), trace);
    failure.trace_file = stem + ".trace";
    failure.replay = replay_command(failure.path_of(failure.trace_file), isolation);
    if (trace.events.size() <= most_events_for_a_page) {
        require(
            detail::export_timeline(trace, {index_file_name(shard), failure.replay}, failure.path_of(stem + ".html")));
        failure.timeline_file = stem + ".html";
    }
}

void gather_evidence(Results& results, const RunSettings& settings, const std::string& folder, Progress& progress) {
    for (Failure& failure : results.failures) {
        const Scenario& scenario = scenario_named(failure.scenario);
        const PlannedRun run{scenario, results.plan, failure.seed, failure.lead ? &*failure.lead : nullptr};
        // No seed gives a run that followed another, so only its trace can make it again.
        failure.seed = run.options.seed;
        failure.replay = failure.guided_run == 0 ? run_command(failure.scenario, failure.seed, settings) : "";
        if (interrupts() > 1) {
            continue;
        }
        const Sandbox sandbox{scenario, settings.isolation};
        try {
            Recording recording = Sandbox{run.scenario, settings.isolation}.record_failure(run.options, failure.found);
            // Shrinking makes many runs in one process, where kept state could lead it to a trace that does not replay.
            const bool sound =
                std::ranges::count(results.nondeterministic, failure.scenario, &Nondeterminism::scenario) == 0;
            if (results.plan.shrink_runs > 0 && sound && interrupts() == 0 && !has_hung(failure.found)) {
                shrink_in_place(sandbox, recording.trace, results.plan.shrink_runs, progress);
            }
            file_evidence(failure, recording, settings.isolation, folder, results.plan.shard);
        } catch (Nondeterminism& found) {
            results.add(std::move(found));
        } catch (const Interrupted&) {
            progress.note("interrupted while a failure was being recorded");
        } catch (const CommandError& error) {
            results.unfinished = error.what();
        }
    }
}

}  // namespace sluice::runner
