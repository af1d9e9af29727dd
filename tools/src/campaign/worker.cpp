#include "worker.hpp"

#include "../json.hpp"
#include "../process/probe.hpp"

namespace sluice::runner {
namespace {

// Counted from the campaign's first seed, so the same runs are repeated however the seeds are shared out.
constexpr std::uint64_t always_repeated = 8;
constexpr std::uint64_t repeat_one_in = 61;

bool repeats_alike(const Scenario& scenario, const SimulationOptions& options, const Report& first, std::uint64_t nth) {
    if (nth >= always_repeated && nth % repeat_one_in != 0) {
        return true;
    }
    const auto held = nth < always_repeated ? disturb_heap() : std::vector<std::string>{};
    return run(scenario, options).digest == first.digest;
}

Results run_batch(const Batch& batch, const Scenario& scenario, const CampaignPlan& plan, Pulse& pulse,
                  bool repeat_runs) {
    const Clock::time_point began = Clock::now();
    Results results;
    ScenarioResults& sums = results.scenario(scenario.name);
    SimulationOptions options = plan.options;
    for (std::uint64_t done = 0; done < batch.count && !pulse.stop.load(std::memory_order_relaxed); ++done) {
        pulse.done.store(done, std::memory_order_relaxed);
        options.seed = plan.seed_at(batch.first + done);
        const Report report = run(scenario, options);
        if (repeat_runs && !repeats_alike(scenario, options, report, options.seed - plan.options.seed)) {
            results.add(Nondeterminism{scenario.name, options.seed, {}});
            break;
        }
        results.add_run(sums, options.seed, report);
        if (plan.fail_fast && sums.failed > 0) {
            break;
        }
    }
    sums.seconds = std::chrono::duration<double>{Clock::now() - began}.count();
    return results;
}

}  // namespace

void serve_batches(Mailbox& mailbox, std::span<const Scenario* const> scenarios, const CampaignPlan& plan,
                   bool repeat_runs) {
    for (;;) {
        const std::string request = mailbox.receive(sizeof(Batch));
        std::string_view bytes = request;
        const auto batch = take_value<Batch>(bytes);
        const Results results = run_batch(batch, probed(*scenarios[batch.scenario]), plan, mailbox.pulse, repeat_runs);
        die_of_leaks();
        mailbox.post(Topic::Done, {pack(results)});
        mailbox.flush();
    }
}

}  // namespace sluice::runner
