#include "commands.hpp"
#include "export/timeline.hpp"
#include "inputs.hpp"
#include "json.hpp"
#include "outputs.hpp"
#include "rigs.hpp"
#include "telling.hpp"

namespace sluice::runner {
namespace {

// A trace names neither the program that has its scenario nor its rig's file, so the reader may have to fill those in.
std::string command_to_replay(const TraceHeader& header, const std::string& path) {
    if (!header.simulated) {
        return {};
    }
    if (is_of_a_rig(header)) {
        return replay_command(path, {.rig_file = "RIG.toml"});
    }
    try {
        scenario_named(header.scenario);
        return replay_command(path, {});
    } catch (const CommandError&) {
        return shell_command({"PROGRAM", "replay", path_argument(path)});
    }
}

}  // namespace

Exit execute(const ExportCommand& command) {
    const TraceSource trace = require(TraceSource::open(command.trace));
    refuse_to_overwrite(command.trace, command.out);
    if (command.format == ExportFormat::Html) {
        require(detail::export_timeline(trace, {.replay_command = command_to_replay(trace.header(), command.trace)},
                                        command.out));
    } else {
        require(export_trace(trace, command.format, command.out));
    }
    if (command.json) {
        print(json_text(Fields{{"out", command.out}, {"events", trace.event_count()}}));
    }
    return Exit::Passed;
}

}  // namespace sluice::runner
