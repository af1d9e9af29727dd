
#include "commands.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "rigs.hpp"
#include "telling.hpp"
#include "text/printable.hpp"

namespace sluice::runner {

Exit execute(const RunCommand& command) {
    if (command.scenario.empty() && rig_in_use() == nullptr) {
        throw CommandError{"the name of a scenario, or --rig, is required (--help tells the usage)"};
    }
    const Scenario& scenario = command.scenario.empty() ? *rig_in_use() : scenario_named(command.scenario);
    const RunSettings& settings = command.settings;
    const bool saved = !command.trace_file.empty();
    check_writable(command.trace_file);

    Recording made = Sandbox{scenario, settings.isolation}.run(settings.options, saved);
    Trace& trace = made.trace;
    Fields more{{"replay", run_command(scenario.name, settings.options.seed, settings)}};
    if (saved) {
        save_trace(command.trace_file, trace);
        more = {{"trace", command.trace_file}, {"replay", replay_command(command.trace_file, settings.isolation)}};
    }
    if (command.json) {
        print(json_text(RunRecord{trace.header, trace.report, more}));
    } else {
        print(describe_outcome(trace.header, trace.report) + describe_evidence(made));
        if (saved || trace.report.verdict != Verdict::Passed) {
            print("\n  To replay it:\n    " + std::get<std::string>(more["replay"]) + "\n");
        }
    }
    return exit_for(trace.report);
}

}  // namespace sluice::runner
