// How the rest of a simulation hooks into its executor: invariants, faults, scripts.
#pragma once

#include <bitset>
#include <initializer_list>

#include <sluice/detail/list.hpp>
#include <sluice/event.hpp>

#include "kernel/executor.hpp"

namespace sluice::detail {

class EventKinds {
public:
    EventKinds(std::initializer_list<EventKind> kinds = {}) {
        for (const EventKind kind : kinds) {
            bits_[std::to_underlying(kind)] = true;
        }
    }

    static EventKinds all() {
        EventKinds kinds;
        kinds.bits_.set();
        return kinds;
    }

    [[nodiscard]] bool has(EventKind kind) const { return bits_[std::to_underlying(kind)]; }
    void add(const EventKinds& more) { bits_ |= more.bits_; }

private:
    std::bitset<UINT8_MAX + 1> bits_;
};

// A run pays only for the functions that an extension overrides. `record` and the four after it may be called on a
// job's stack.
class Extension : public EventSink {
public:
    // What `record` is given at first. `SimExecutor::watch` can change it.
    [[nodiscard]] virtual EventKinds kinds_read() const { return EventKinds::all(); }

    // It must not call into the kernel from here: note what to do, and do it in `between_steps`.
    void record(const Event& /*event*/, const Caption& /*caption*/) override {}

    // Before each pick, and before the clock moves.
    virtual void between_steps() {}
    bool is_idle = false;  // While this is set, `between_steps` is not called.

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
