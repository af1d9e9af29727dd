#include <iostream>

#include "commands.hpp"
#include "json.hpp"

namespace sluice::runner {

Exit execute(const ShowCommand& command) {
    const EventFilter& filter = command.filter;
    if (filter.from && filter.to && *filter.from > *filter.to) {
        throw CommandError{"--from is later than --to"};
    }
    if ((command.json || command.summary_only) &&
        (filter.from || filter.to || !filter.jobs.empty() || !filter.devices.empty())) {
        throw CommandError{"--json and --summary list no events to filter; `export --format json` has them all"};
    }
    const TraceSource trace = require(TraceSource::open(command.trace));
    if (command.json) {
        const Fields more{{"trace", command.trace}, {"events", trace.event_count()}, {"build", trace.header().build}};
        print(json_text(RunRecord{trace.header(), trace.report(), more}));
    } else if (command.summary_only) {
        print(describe_summary(trace) + "\n" + describe_lead_up(trace));
    } else {
        print(describe_summary(trace) + "\n");
        blaming(command.trace, [&] { require(print_events(std::cout, trace, filter)); });
        if (!std::cout.flush()) {
            throw_errno("cannot write to standard output");
        }
    }
    return Exit::Passed;
}

}  // namespace sluice::runner
