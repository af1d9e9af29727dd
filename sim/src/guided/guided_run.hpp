// A run that follows an earlier one up to some point, and searches on from there.
#pragma once

#include <memory>
#include <optional>

#include "landmarks.hpp"
#include "runs/parcel.hpp"
#include "runs/plan.hpp"

namespace sluice::detail {

struct Lead {
    std::uint64_t first_seed = 0;  // the earlier run's, which also gives what is no choice, such as a chaos's kinds
    std::shared_ptr<const std::vector<Choice>> choices{};  // the earlier run's, or null if there is none
    std::uint64_t decisions = 0;                           // how many are made as they were in that run
    std::uint64_t seed = 0;                                // for the rest
    std::uint64_t forced_fault = 0;  // If it is not 0, a fault fires at that occasion after them, however unlikely.
};

// The run is one of this scenario, with `first_seed` for its seed. Its trace replays on the original.
Scenario led_by(const Scenario& scenario, Strategy strategy, const Lead& lead);

// A run with landmarks that are news.
struct Find {
    std::uint64_t first_seed = 0;
    std::vector<Choice> choices{};
    std::vector<Landmark> landmarks{};

    void carry_in(Parcel& parcel) { parcel.carry(first_seed, choices, landmarks); }
};

struct GuidedRun {
    Report report;
    std::optional<Find> find;  // Only a run that passes has one.
};

GuidedRun run_guided(const Scenario& scenario, SimulationOptions options, const Lead& lead, const Landmarks& known);

}  // namespace sluice::detail
