#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "campaign/evidence.hpp"
#include "campaign/pool.hpp"
#include "campaign/reporting.hpp"
#include "campaign/slurm.hpp"
#include "commands.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "telling.hpp"

namespace sluice::runner {
namespace {

CampaignPlan plan_for(const CampaignCommand& command, std::span<const Scenario* const> chosen) {
    CampaignPlan plan{.options = command.settings.options,
                      .runs = command.runs == 0 && command.time_limit == Duration{} ? default_runs : command.runs,
                      .time_limit = command.time_limit,
                      .fail_fast = command.fail_fast,
                      .require_coverage = command.require_coverage,
                      .shrink_runs = command.shrink_runs,
                      .shard = command.shard,
                      .build = build_identity(),
                      .guided = command.guided};
    if ((plan.runs != 0 ? plan.runs - 1 : 1) > std::numeric_limits<std::uint64_t>::max() - plan.options.seed) {
        throw CommandError{fmt::format("the runs from seed {} go past the last seed, 2^64 - 1", plan.options.seed)};
    }
    if (plan.guided && plan.options.strategy == Strategy::Surw) {
        throw CommandError{"--guided cannot use the strategy surw, which plans a run from its very start"};
    }
    for (const Scenario* const scenario : chosen) {
        plan.scenarios.push_back(scenario->name);
    }
    return plan;
}

// A mistake in the script is reported at once, instead of by every shard after its wait in the queue.
void try_script(std::span<const Scenario* const> chosen, const RunSettings& settings) {
    const Task first_run = [&](const Scenario& scenario) {
        run(scenario, settings.options);
        return Product{};
    };
    for (const Scenario* const scenario : settings.script_file.empty() ? chosen.first(0) : chosen) {
        static_cast<void>(Sandbox{*scenario, settings.isolation}.attempt(first_run));
    }
}

std::string describe_start(const Results& results) {
    const CampaignPlan& plan = results.plan;
    std::string text = "simulating " + counted(plan.scenarios.size(), "scenario");
    if (plan.runs != 0) {
        text += fmt::format(", {} each", counted(plan.runs, "run"));
    }
    if (plan.time_limit != Duration{}) {
        text += ", for " + to_string(plan.time_limit);
    }
    text += plan.guided ? ", guided" : "";
    if (plan.shard.count > 1) {
        text += fmt::format(", shard {} of {}", plan.shard.index, plan.shard.count);
    }
    return text + fmt::format(", from seed {} on {}", plan.options.seed, counted(results.workers, "worker"));
}

}  // namespace

Exit execute(const CampaignCommand& command) {
    const std::vector<const Scenario*> chosen = scenarios_matching(command.globs, command.excluded);
    Results results{.plan = plan_for(command, chosen),
                    .workers = command.workers != 0 ? command.workers : available_processors()};
    prepare_outputs(command.report, results.plan);
    if (command.guided) {
        make_folder(command.corpus_folder());
    }
    count_interrupts();
    if (command.slurm.shards != 0) {
        try_script(chosen, command.settings);
        return publish(run_on_slurm(command, results.plan), command.report);
    }
    for (const Scenario* const scenario : chosen) {
        results.scenario(scenario->name);
    }

    Progress progress{command.report.quiet};
    progress.note(describe_start(results));
    const Clock::time_point began = Clock::now();
    run_workers(chosen, command.settings.isolation, command.corpus_folder(), results, progress);
    results.seconds = std::chrono::duration<double>{Clock::now() - began}.count();
    gather_evidence(results, command.settings, command.report.folder, progress);
    if (interrupts() > 0) {
        results.unfinished = "it was interrupted";
    }
    progress.clear();
    return publish(results, command.report);
}

}  // namespace sluice::runner
