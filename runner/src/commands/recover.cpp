#include <sluice/flight_recorder.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "outputs.hpp"

namespace sluice::runner {

Exit execute(const RecoverCommand& command) {
    refuse_to_overwrite(command.ring, command.out);
    const Trace trace = require(recover_trace(command.ring));
    require(write_trace(command.out, trace));
    const Fields more{{"trace", command.out}, {"events", trace.events.size()}};
    print(command.json ? json_text(RunRecord{trace.header, trace.report, more})
                       : describe_summary(trace) + "\nTo read it:\n  " +
                             own_command({"show", path_argument(command.out)}) + "\n");
    return Exit::Passed;
}

}  // namespace sluice::runner
