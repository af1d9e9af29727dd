// Small scenarios for the tests of searches.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <sluice/search.hpp>

#include "executor/sim_executor.hpp"
#include "support/rig.hpp"

namespace sluice::testing {

using Body = std::function<Result<void>(Scope&)>;

// The body is called on a booted simulation.
inline Scenario scenario_of(std::function<void(Simulation&)> body) {
    return {"test", [body = std::move(body)](Simulation& sim) {
                sim.boot(application()).value();
                body(sim);
            }};
}

// Submits each as a detached job, and lets a minute pass.
inline void run_together(Simulation& sim, const std::vector<Body>& bodies) {
    for (const Body& body : bodies) {
        sim.submit(task(body));
    }
    sim.advance(1min);
}

// Reads the count and writes it back one higher, with a schedule point before each.
inline Body increments(int& count) {
    return [&count](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.yield("count"));
        const int seen = count;
        SLUICE_TRY(scope.yield("count"));
        count = seen + 1;
        return {};
    };
}

// A fault of any length in a range, offered straight to the chooser, so that these tests need no fault library.
struct Hiccup {
    std::uint64_t one_in = 2;
    Duration least = 1ms;
    Duration most = 1s;
    bool delays_host = false;

    // Its length at the n-th opportunity, or zero.
    Duration operator()(const Simulation& sim, std::uint64_t nth) const {
        detail::Chooser& chooser = detail::executor_of(sim).chooser;
        detail::FaultOffer offer{.key = {.kind = ChoiceKind::Fault, .who = 1, .nth = nth},
                                 .least = static_cast<std::uint64_t>(least.count()),
                                 .most = static_cast<std::uint64_t>(most.count()),
                                 .delays_host = delays_host,
                                 .kind = "hiccup",
                                 .where = "the test"};
        if (const std::uint64_t bits = chooser.bits(offer.key); bits % one_in == 0) {
            offer.proposal = offer.least + detail::scale(bits, offer.most - offer.least + 1);
        }
        return Duration{static_cast<std::int64_t>(chooser.fault(offer))};
    }
};

inline std::vector<std::uint64_t> values_of(const Trace& trace, ChoiceKind kind) {
    std::vector<std::uint64_t> values;
    for (const Choice& choice : trace.choices) {
        if (choice.key.kind == kind) {
            values.push_back(choice.value);
        }
    }
    return values;
}

inline Trace first_failure(const Scenario& scenario, SimulationOptions options = {}) {
    for (int runs = 0; runs < 2000 && run(scenario, options).verdict == Verdict::Passed; ++runs) {
        ++options.seed;
    }
    Trace trace = record(scenario, options);
    REQUIRE(trace.report.verdict != Verdict::Passed);
    return trace;
}

inline bool replays_exactly(const Scenario& scenario, const Trace& trace) {
    const auto again = replay(scenario, trace);
    return again && !again->diverged_at && again->trace.report == trace.report && again->trace.choices == trace.choices;
}

}  // namespace sluice::testing
