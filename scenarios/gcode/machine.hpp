// What the driver and the operators share. Operators never touch the port: they say here what they want.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/sluice.hpp>

#include "protocol.hpp"

namespace gcode {

using namespace std::chrono_literals;
using sluice::DeviceResult;
using sluice::Duration;
using sluice::Scope;

enum class Lanes { Any };

constexpr auto lane_catalog(Lanes /*tag*/) { return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any")}; }

// The base of a job that runs until its parent ends. Each of its waits that can hang has a limit of its own.
struct Service {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = Duration::max()};
};

enum class Phase {
    Stopping,  // the driver is bringing the machine to rest
    Unsafe,    // it has not been able to, and goes on trying
    Ready,     // the controller has confirmed that nothing moves and the spindle is off
    Unlocking,
    Running,
};

inline std::string_view name_of(Phase phase) {
    switch (phase) {
        case Phase::Stopping: return "stopping";
        case Phase::Unsafe: return "unsafe";
        case Phase::Ready: return "ready";
        case Phase::Unlocking: return "unlocking";
        case Phase::Running: return "running";
    }
    return {};
}

enum class FeedOrder { None, Hold, Resume };

// It has to outlive the jobs that use it.
struct Machine {
    Machine(sluice::Port& its_port, Program its_program) : port(its_port), program(std::move(its_program)) {}

    // The first reason is kept, because what follows it is usually its consequence.
    void stop(std::string reason) {
        if (!is_stopping()) {
            outcome = std::move(reason);
            phase.set(Phase::Stopping);
        }
    }

    [[nodiscard]] bool is_stopping() const { return phase.get() == Phase::Stopping || phase.get() == Phase::Unsafe; }

    sluice::Port& port;
    Program program;
    Duration patience = 2s;  // for a controller that is silent, or is idle and owes an acknowledgement

    sluice::Watch<Phase> phase{"phase", Phase::Stopping};
    sluice::Watch<FeedOrder> feed{"feed order", FeedOrder::None};
    sluice::Watch<Report> report{"status report"};  // a Report has no `==`, so each one counts as a change
    std::size_t acknowledged = 0;                   // lines since the last start or unlock
    std::string outcome = "none";                   // "finished", "unlocked", or why the machine was last stopped
};

}  // namespace gcode
