// The job of README.md. Its driver is in existing_driver.cpp.
#include "context.hpp"

namespace manual::readme {

#include "README-2.inc"

TEST_CASE("The README's scenario finds the lamp that stays on") {
    const sluice::Findings findings = explore_scenario("lamp/flash");
    REQUIRE(findings.failures.size() == 1);
    CHECK(findings.failures[0].trace.report.property == "the lamp is off at the end");
}

}  // namespace manual::readme
