// What the manual's examples take for granted. Each file here includes one page's examples, where they would stand.
#pragma once

#include <doctest/doctest.h>

#include <iostream>
#include <set>
#include <tuple>

// An example's own #include then does nothing, so it can stand inside a namespace or a function.
#include <sluice/flight_recorder.hpp>
#include <sluice/rapidcheck.hpp>
#include <sluice/sim.hpp>
#include <sluice/stand_in.hpp>

#include "examples.inc"

namespace manual {

using namespace std::chrono_literals;

enum class Lanes { Any, Optics };
constexpr auto lane_catalog(Lanes /*tag*/) {
    return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"), sluice::concurrent(Lanes::Optics, "optics", 2)};
}

template <class O = void, class E = sluice::Refusal>
struct AnyJob {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 1min};

    static sluice::Result<O, E> attempt(sluice::Scope& /*scope*/) { return {}; }
};

template <class O = void, class E = sluice::Refusal>
struct WellJob {
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 1min};

    int well;

    static sluice::Result<O, E> attempt(sluice::Scope& /*scope*/) { return {}; }
};

inline sluice::Builder<> application(auto& /*hardware*/) { return sluice::Builder<>{}.declare(sluice::lanes<Lanes>()); }

inline sluice::Findings explore_scenario(std::string_view name) {
    const auto found = std::ranges::find(sluice::scenarios(), name, &sluice::Scenario::name);
    REQUIRE(found != sluice::scenarios().end());
    return sluice::explore(*found, 200);
}

}  // namespace manual
