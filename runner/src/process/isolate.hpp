// Runs, recordings and replays that survive whatever the scenario does to its process.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sluice/shrink.hpp>

#include "child.hpp"

namespace sluice::runner {

// Evidence that a run is not a function of its seed and options.
struct Nondeterminism : std::exception {
    Nondeterminism() = default;
    Nondeterminism(std::string name, std::uint64_t at, std::string what, std::string more = {})
        : scenario(std::move(name)), seed(at), message(std::move(what)), detail(std::move(more)) {}

    std::string scenario;
    std::uint64_t seed = 0;
    std::string message;
    std::string detail;  // printable lines
};

// A run went on for too long after the isolation's deadline.
struct OutOfTime : std::exception {
    explicit OutOfTime(std::uint64_t at) : seed(at) {}

    std::uint64_t seed;
};

// What a task hands back from its child.
struct Product {
    std::vector<Trace> traces{};
    std::string text{};
    std::vector<std::uint64_t> numbers{};
};

// It must make the same runs each time that it is called, on the scenario that it is given.
using Task = std::function<Product(const Scenario&)>;

struct Recording {
    Trace trace;
    std::string output{};  // the last that a crashed run printed
};

// Every member throws Nondeterminism if the guard catches a call, and Interrupted at the next Ctrl-C.
class Sandbox {
public:
    Sandbox(const Scenario& scenario, Isolation isolation) : scenario_(scenario), isolation_(std::move(isolation)) {}

    [[nodiscard]] Result<Product, Death> attempt(const Task& task) const;

    // As `attempt`, but where the process dies, the task is done again for a trace of the run that killed it.
    [[nodiscard]] Result<Product, Recording> perform(const Task& task, const TraceHeader& header) const;

    // The trace has its events only if the run failed, or they are wanted.
    [[nodiscard]] Recording run(const SimulationOptions& options, bool events_wanted) const;

    // Makes the recorded choices again. It throws CommandError if the trace has an unknown option.
    [[nodiscard]] Recording replay(const Trace& recorded) const;

    // Runs the seed at which a worker died. Unless it dies again, the trace has only a report.
    [[nodiscard]] Recording examine(const SimulationOptions& options, const Death& death) const;

    // Runs a failure again to record its events. It throws Nondeterminism if this run ends differently.
    [[nodiscard]] Recording record_failure(const SimulationOptions& options, const Report& found) const;

    // Two runs of these options had different digests: this looks for the first event that differs.
    [[nodiscard]] Nondeterminism explain_difference(const SimulationOptions& options) const;

    // How the task's one trace differs from the same run in a fresh process. Empty if it does not.
    [[nodiscard]] std::string explain_kept_state(const Trace& fresh, const Task& after_other_runs) const;

    // Shrinking is bounded by counts alone, so that every machine gives the same result. Where runs die, each needs a
    // process of its own, and far fewer are made. It throws CommandError if the trace no longer fails in the recorded
    // way.
    [[nodiscard]] Shrunk shrink(const Trace& failed, std::uint64_t most_runs) const;

private:
    struct Watch {
        const Death* earlier = nullptr;  // the run to witness
        bool hurry = true;               // do not wait out the watchdog again
        bool echo = false;
    };

    Result<Product, Death> supervise(const Task& task, const Watch& watch, Trace& witnessed) const;
    [[nodiscard]] Result<Product, Recording> witness(const Task& task, TraceHeader header, const Watch& watch) const;

    const Scenario& scenario_;
    Isolation isolation_;
};

// Holds on to some blocks of every small size, so that the next run's objects lie elsewhere and in another order.
std::vector<std::string> disturb_heap();

}  // namespace sluice::runner
