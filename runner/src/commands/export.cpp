#include "commands.hpp"
#include "json.hpp"
#include "outputs.hpp"

namespace sluice::runner {

Exit execute(const ExportCommand& command) {
    const TraceSource trace = require(TraceSource::open(command.trace));
    refuse_to_overwrite(command.trace, command.out);
    require(export_trace(trace, command.format, command.out));
    if (command.json) {
        print(json_text(Fields{{"out", command.out}, {"events", trace.event_count()}}));
    }
    return Exit::Passed;
}

}  // namespace sluice::runner
