#include <doctest/doctest.h>

#include "program.hpp"

namespace runner_tests::searches {

TEST_CASE("exhaust says whether it finished, and what it found replays") {
    const Workspace work;
    const Ran whole = work("exhaust good/serial --json");
    CHECK(whole.status == 0);
    CHECK(whole.json()["searches"][0]["complete"] == true);

    const Ran cut = work("exhaust fails/race --runs 30 --shrink-runs 20 --json");
    CHECK(cut.status == 1);
    CHECK(cut.json()["runs"] == 30);
    CHECK(cut.json()["searches"][0]["finished"] == false);
    CHECK(work.shell(cut.json()["failures"][0]["replay"]).status == 1);
}

TEST_CASE("a sweep finds what one cancel breaks") {
    const Workspace work;
    const Ran ran = work("sweep good/serial --kind cancel --json");
    CHECK(ran.status == 1);
    CHECK_SAYS(ran.json()["searches"][0]["coverage"], "a cancel");
    CHECK(work.shell(ran.json()["failures"][0]["replay"]).status == 1);
    CHECK(work.status("sweep good/plain --kind crash") == 0);
}

TEST_CASE("the widening check finds code that leans on a serial lane, even if it crashes") {
    const Workspace work;
    CHECK(work.status("campaign good/serial dies/when-widened --runs 20") == 0);
    CHECK(work.status("campaign good/serial --runs 20 --widen 1") == 1);
    const Ran ran = work("widen good/serial dies/when-widened --seeds 20 --json");
    const nlohmann::json failures = ran.json()["failures"];
    CHECK(ran.status == 1);
    REQUIRE(failures.size() == 2);
    CHECK(failures[0]["verdict"] == "crashed");
    for (const nlohmann::json& failure : failures) {
        CHECK_SAYS(failure["lead_up"], "made wider by 1.");
        CHECK(work.shell(failure["replay"]).status == 1);
    }
}

TEST_CASE("the guard watches searches too") { CHECK(Workspace{}.status("exhaust real/clock") == 3); }

}  // namespace runner_tests::searches
