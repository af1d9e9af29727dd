// Runs whose choices are given, and whose record can be kept elsewhere. The searches and the runner are built on them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <sluice/shrink.hpp>

namespace sluice {

// Takes a run's events and choices as they happen. `chose` is called as `record` is, and under the same rules.
class Recorder : public EventSink {
public:
    virtual void chose(const Choice& choice) = 0;
};

// A recorded run, for a trace that is kept elsewhere, or that has to outlive a process that dies.
Report record(const Scenario& scenario, const SimulationOptions& options, Recorder& recorder);

// What a trace of that run says about how it was made.
TraceHeader header_of(const Scenario& scenario, const SimulationOptions& options);

// One run to make. A choice that the plan lacks takes its default, and one that does not fit the run is ignored.
struct Plan {
    TraceHeader header{};
    std::vector<Choice> choices{};
    std::uint64_t variation = 0;     // 0 follows the planned schedule; each other number varies it in a different way.
    bool recorded = true;            // Without it, the trace has no events and its choices have no labels.
    std::uint64_t spared_fault = 0;  // Of the faults that would fire, counted from 1, this one does not.
};

// The trace holds the choices that were really made. The error names an option that this version lacks.
Result<Trace, std::string> follow(const Scenario& scenario, const Plan& plan);

// The same, but events and choices go to the recorder as they happen, so that they can outlive a process that dies.
Result<Report, std::string> follow(const Scenario& scenario, const Plan& plan, Recorder& recorder);

// Does what `follow` does, somewhere else: in a child process, say. For a run that died it gives the verdict `Crashed`
// and the choices made until then or, failing that, the plan's.
using Trial = std::function<Result<Trace, std::string>(const Plan&)>;

// As in <sluice/shrink.hpp>, with every run made by `trial`.
Result<Shrunk, std::string> shrink(const Trial& trial, const Trace& failed, const Effort& effort = {});
Result<Regression, std::string> regress(const Trial& trial, const Trace& old, const Effort& effort = {.runs = 500});

}  // namespace sluice
