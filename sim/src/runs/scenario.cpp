#include "scenario.hpp"

#include <algorithm>
#include <charconv>

#include <sluice/shrink.hpp>

#include "executor/sim_executor.hpp"
#include "generated/cases.hpp"
#include "release.hpp"
#include "search/interruptions.hpp"
#include "strategies/surw.hpp"
#include "text/varying.hpp"

namespace sluice {
namespace {

using detail::SimExecutor;

std::vector<Scenario>& registry() {
    static std::vector<Scenario> all;
    return all;
}

bool read_option(const std::string& text, std::integral auto& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && end == text.data() + text.size();
}

Result<SimulationOptions, std::string> options_of(const TraceHeader& header) {
    if (!header.simulated) {
        return std::unexpected("it was recorded in production, so it holds no choices to follow");
    }
    // The run follows the choices, so it can do without the strategy, and need not know it.
    SimulationOptions options{.seed = header.seed, .strategy = Strategy::Fifo, .script = header.script};
    for (const auto& [key, value] : header.options) {
        const bool understood = key == "strategy" || key == detail::release_option ||
                                detail::is_case_option(key, value) ||
                                (key == "step-limit" && read_option(value, options.step_limit)) ||
                                (key == "max-steps" && read_option(value, options.max_steps)) ||
                                (key == "extra-lane-width" && read_option(value, options.extra_lane_width));
        if (!understood) {
            return std::unexpected("it was recorded with the option " + key + " = " + value +
                                   ", which this version does not know");
        }
    }
    return options;
}

Result<Report, std::string> follow_plan(const Scenario& scenario, const Plan& plan,
                                        const std::function<void(SimExecutor&)>& listen,
                                        const detail::RunResults& results = {}) {
    const SimulationOptions options = SLUICE_TRY(options_of(plan.header));
    const auto prepare = [&](SimExecutor& executor) {
        listen(executor);
        executor.follow(plan.choices);
        executor.spared_fault = plan.spared_fault;
        detail::offer_interruptions(executor, plan.choices);
        detail::offer_cases(executor, plan.header);
        const std::uint64_t seed = options.seed + (plan.variation / 2);
        if (plan.variation % 2 == 1) {
            executor.ready().use(detail::make_straying_picker(executor.chooser, seed));
        } else if (plan.variation != 0) {
            executor.ready().use(detail::make_mixed_picker(seed));
        }
    };
    return detail::run_prepared(scenario, options, prepare, results);
}

detail::RunResults record_in(Trace& trace) {
    return [&trace](detail::Parcel& parcel) { parcel.carry(trace.choices, trace.events); };
}

Report run_here(const Scenario& scenario, const SimulationOptions& options,
                const std::function<void(SimExecutor&)>& prepare) {
    Simulation sim{options};
    SimExecutor& executor = detail::executor_of(sim);
    executor.runs_scenario = true;
    prepare(executor);
    executor.world.guarded(executor.scenario.name, [&] { scenario.body(sim); });
    return sim.finish();
}

void listen_with(SimExecutor& executor, Recorder& recorder) {
    executor.chooser.record_into(recorder);
    executor.observe(recorder);
}

void listen_with(SimExecutor& executor, Trace& trace, bool recorded) {
    executor.chooser.record_into(trace.choices, recorded);
    if (recorded) {
        executor.observe(trace.events);
    }
}

}  // namespace

bool detail::register_scenario(const char* name, void (*body)(Simulation&)) noexcept {
    // Sorted, because the order in which files are initialised is the linker's.
    std::vector<Scenario>& all = registry();
    all.insert(std::ranges::upper_bound(all, std::string{name}, {}, &Scenario::name), {name, body});
    return true;
}

std::span<const Scenario> scenarios() { return registry(); }

Report detail::run_prepared(const Scenario& scenario, const SimulationOptions& options,
                            const std::function<void(SimExecutor&)>& prepare, const RunResults& results) {
    if (call_in_copy == nullptr) {
        return run_here(scenario, options, prepare);
    }
    Report report;
    const auto carry_in = [&](Parcel parcel) {
        parcel.carry(report);
        if (results) {
            results(parcel);
        }
        return std::move(parcel.bytes);
    };
    carry_in(Parcel{call_in_copy([&] {
        report = run_here(scenario, options, prepare);
        return carry_in({});
    })});
    return report;
}

void detail::prepare_strategy(SimExecutor& executor, const Scenario& scenario, const SimulationOptions& options) {
    if (options.strategy == Strategy::Surw) {
        // The profile has the run's own seed, and so the same workload.
        std::vector<Access> profile;
        run_prepared(
            scenario, options, [&](SimExecutor& pilot) { pilot.ready().use(make_profiling_picker(profile)); },
            [&](Parcel& parcel) { parcel.carry(profile); });
        executor.ready().use(make_surw_picker(options.seed, std::move(profile)));
    }
}

TraceHeader header_of(const Scenario& scenario, const SimulationOptions& options) {
    TraceHeader header{.scenario = scenario.name, .seed = options.seed, .script = options.script};
    detail::stamp_release(header);
    header.options["strategy"] = to_string(options.strategy);
    header.options["step-limit"] = std::to_string(options.step_limit);
    if (options.max_steps != 0) {
        header.options["max-steps"] = std::to_string(options.max_steps);
    }
    if (options.extra_lane_width != 0) {
        header.options["extra-lane-width"] = std::to_string(options.extra_lane_width);
    }
    return header;
}

Report run(const Scenario& scenario, const SimulationOptions& options) {
    const auto prepare = [&](SimExecutor& executor) { detail::prepare_strategy(executor, scenario, options); };
    return detail::run_prepared(scenario, options, std::cref(prepare));
}

Trace record(const Scenario& scenario, const SimulationOptions& options) {
    Trace trace{.header = header_of(scenario, options)};
    const auto prepare = [&](SimExecutor& executor) {
        listen_with(executor, trace, true);
        detail::prepare_strategy(executor, scenario, options);
    };
    trace.report = detail::run_prepared(scenario, options, prepare, record_in(trace));
    return trace;
}

Report record(const Scenario& scenario, const SimulationOptions& options, Recorder& recorder) {
    return detail::run_prepared(scenario, options, [&](SimExecutor& executor) {
        listen_with(executor, recorder);
        detail::prepare_strategy(executor, scenario, options);
    });
}

Result<Trace, std::string> follow(const Scenario& scenario, const Plan& plan) {
    Trace trace{.header = plan.header};
    trace.header.scenario = scenario.name;
    trace.header.build.clear();
    detail::stamp_release(trace.header);
    const auto listen = [&](SimExecutor& executor) { listen_with(executor, trace, plan.recorded); };
    trace.report = SLUICE_TRY(follow_plan(scenario, plan, listen, record_in(trace)));
    return trace;
}

Result<Report, std::string> follow(const Scenario& scenario, const Plan& plan, Recorder& recorder) {
    return follow_plan(scenario, plan, [&](SimExecutor& executor) { listen_with(executor, recorder); });
}

Result<Replay, std::string> replay(const Scenario& scenario, const Trace& recorded) {
    Replay again;
    again.trace = SLUICE_TRY(follow(scenario, {.header = recorded.header, .choices = recorded.choices}));
    if (detail::earlier_release(recorded.header) && detail::ends_as(recorded, again.trace.report)) {
        return again;
    }
    const EventLog& before = recorded.events;
    const EventLog& after = again.trace.events;
    std::size_t at = 0;
    while (at < before.size() && at < after.size() && before.event(at) == after.event(at) &&
           detail::same_caption(before.event(at).kind, before.caption(at), after.caption(at))) {
        ++at;
    }
    if (at < before.size() || at < after.size()) {
        again.diverged_at = at;
    }
    return again;
}

}  // namespace sluice
