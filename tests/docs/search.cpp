// search.md, generators.md and testing.md
#include "context.hpp"
#include "support/rig.hpp"

namespace manual::search {

struct Lamp {
    bool on = false;

    void receive(sluice::Device& /*device*/, std::string_view /*request*/) { on = !on; }
};
struct ReadWell : AnyJob<> {
    static sluice::Result<void> attempt(sluice::Scope& scope) { return scope.sleep(1s); }
};

#include "search-1.inc"

struct Stage {
    bool moving = false;

    void receive(sluice::Device& /*device*/, std::string_view /*request*/) {}
};
using Home = AnyJob<>;
using Move = AnyJob<>;

#include "generators-1.inc"

TEST_CASE("The manual's generated scenario passes") {
    const sluice::Findings findings = explore_scenario("stage/any-workload");
    CHECK_MESSAGE(findings.passed(), findings.summary());
}

}  // namespace manual::search

namespace sluice::testing::manual_test {

#include "testing-1.inc"

}  // namespace sluice::testing::manual_test
