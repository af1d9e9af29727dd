#include <sluice/scenario.hpp>

#include <algorithm>
#include <charconv>

#include "sim_executor.hpp"

namespace sluice {
namespace {

std::vector<Scenario>& registry() {
    static std::vector<Scenario> all;
    return all;
}

Report run_body(const Scenario& scenario, Simulation& sim) {
    detail::SimExecutor& executor = detail::executor_of(sim);
    executor.world.guarded(executor.scenario.name, [&] { scenario.body(sim); });
    return sim.finish();
}

// With `choices`, the run follows them and not its strategy.
Trace record_run(const Scenario& scenario, const SimulationOptions& options, const std::vector<Choice>* choices) {
    Trace trace;
    trace.header = {.scenario = scenario.name,
                    .seed = options.seed,
                    .options = {{"strategy", std::string{to_string(options.strategy)}},
                                {"step-limit", std::to_string(options.step_limit)}},
                    .script = options.script};
    Simulation sim{options};
    detail::SimExecutor& executor = detail::executor_of(sim);
    executor.chooser.record_into(trace.choices);
    if (choices != nullptr) {
        executor.follow(*choices);
    }
    sim.observe(trace.events);
    trace.report = run_body(scenario, sim);
    return trace;
}

Result<SimulationOptions, std::string> options_of(const TraceHeader& header) {
    SimulationOptions options{.seed = header.seed, .script = header.script};
    for (const auto& [key, value] : header.options) {
        bool understood = false;
        if (key == "strategy") {
            // A replay follows the choices, so it can do without a strategy that it does not know.
            options.strategy = strategy_named(value).value_or(options.strategy);
            understood = true;
        } else if (key == "step-limit") {
            const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), options.step_limit);
            understood = error == std::errc{} && end == value.data() + value.size();
        }
        if (!understood) {
            return std::unexpected("it was recorded with the option " + key + " = " + value +
                                   ", which this version does not know");
        }
    }
    return options;
}

}  // namespace

bool detail::register_scenario(const char* name, void (*body)(Simulation&)) noexcept {
    // Sorted, because the order in which files are initialised is the linker's.
    std::vector<Scenario>& all = registry();
    all.insert(std::ranges::upper_bound(all, std::string{name}, {}, &Scenario::name), {name, body});
    return true;
}

std::span<const Scenario> scenarios() { return registry(); }

Report run(const Scenario& scenario, const SimulationOptions& options) {
    Simulation sim{options};
    return run_body(scenario, sim);
}

Trace record(const Scenario& scenario, const SimulationOptions& options) {
    return record_run(scenario, options, nullptr);
}

Result<Replay, std::string> replay(const Scenario& scenario, const Trace& recorded) {
    const SimulationOptions options = SLUICE_TRY(options_of(recorded.header));
    Replay again{.trace = record_run(scenario, options, &recorded.choices), .diverged_at = {}};
    const EventLog& before = recorded.events;
    const EventLog& after = again.trace.events;
    std::size_t at = 0;
    while (at < before.size() && at < after.size() && before.event(at) == after.event(at) &&
           before.caption(at) == after.caption(at)) {
        ++at;
    }
    if (at < before.size() || at < after.size()) {
        again.diverged_at = at;
    }
    return again;
}

}  // namespace sluice
