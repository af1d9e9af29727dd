// How the rest of a simulation hooks into its executor: invariants, faults, scripts.
#pragma once

#include <sluice/detail/list.hpp>
#include <sluice/event.hpp>

#include "kernel/executor.hpp"

namespace sluice::detail {

// A run with no extension pays for none of this. The first five functions may be called on a job's stack.
class Extension : public EventSink {
public:
    // It must not call into the kernel from here: note what to do, and do it in `between_steps`.
    void record(const Event& /*event*/, const Caption& /*caption*/) override {}

    // Before each pick, and before the clock moves.
    virtual void between_steps() {}

    // A ready step that has to run next, or null to leave it to the strategy.
    virtual Step* insist(const List<Step>& /*ready*/) { return nullptr; }

    // How much later than now this timer of the application's fires. It is asked again when that has passed.
    virtual Duration lateness(const Timer& /*timer*/) { return {}; }

    // Adds what its faults do to a job that passes this fault point.
    virtual void disturb(const Name& /*point*/, std::string_view /*detail*/, Disturbance& /*so_far*/) {}

    // The host has lost power, and its jobs are about to unwind.
    virtual void power_lost() {}

    // While true, `finish` lets time go on: first with the application running, and then again after its stop.
    [[nodiscard]] virtual bool undecided(bool /*stopped*/) const { return false; }

    // The run is over.
    virtual void finish() {}
};

}  // namespace sluice::detail
