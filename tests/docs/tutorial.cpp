#include "context.hpp"

namespace manual::tutorial {

#include "tutorial-1.inc"

TEST_CASE("The tutorial's scenario finds the second dose") {
    const sluice::Findings findings = explore_scenario("pump/one-dose");
    REQUIRE(findings.failures.size() == 1);
    CHECK(findings.failures[0].trace.report.property == "a well gets one dose at the most");
}

struct Instrument {
    struct {
        bool open;
    } laser;
    bool door_open;

    void watch(sluice::Simulation& sim) {
#include "tutorial-2.inc"
    }
};

}  // namespace manual::tutorial
