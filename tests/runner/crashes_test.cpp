#include <doctest/doctest.h>

#include "program.hpp"

namespace runner_tests::crashes {

TEST_CASE("a run that dies is a crashed failure whose trace replays, and the campaign goes on") {
    const Workspace work;
    // Every one of these scenarios goes wrong at the same seeds.
    const nlohmann::json unlucky = work("campaign fails/unlucky --runs 8 --json").json()["failures"][0]["count"];
    for (const std::string name : {"dies/segfault", "dies/abort", "dies/exit", "dies/overflow"}) {
        INFO(name);
        const Ran ran = work("campaign " + name + " --runs 8 --shrink-runs 0 --json");
        const nlohmann::json report = ran.json();
        CHECK(ran.status == 1);
        CHECK(report["runs"] == 8);
        REQUIRE(report["failures"].size() == 1);
        const nlohmann::json& failure = report["failures"][0];
        CHECK(failure["verdict"] == "crashed");
        CHECK(failure["count"] == unlucky);
        CHECK_SAYS(failure["message"], "Probe#1 crashed");

        const Ran replayed = work.shell(failure["replay"].get<std::string>() + " --json");
        CHECK(replayed.status == 1);
        CHECK(replayed.json()["digest"] == failure["digest"]);
    }
}

#ifdef SUBJECT_IS_SANITIZED
TEST_CASE("a run that trips a sanitizer is a crashed failure whose trace replays") {
    const Workspace work;
    const nlohmann::json unlucky = work("campaign fails/unlucky --runs 8 --json").json()["failures"][0];
    const nlohmann::json report = work("campaign 'unsound/*' --runs 8 --shrink-runs 0 --json").json();
    CHECK(report["runs"] == 24);
    REQUIRE(report["failures"].size() == 3);
    CHECK_SAYS(report["failures"][0]["message"], "memory leak");
    CHECK_SAYS(report["failures"][1]["output"], "signed integer overflow");
    CHECK_SAYS(report["failures"][2]["output"], "heap-use-after-free");
    for (const nlohmann::json& failure : report["failures"]) {
        CHECK(failure["count"] == unlucky["count"]);
        CHECK(work.shell(failure["replay"]).status == 1);
    }
}
#endif

TEST_CASE("run reports a crash with its signal and the process's last words") {
    const Workspace work;
    const std::string seed = work("campaign fails/unlucky --runs 8 --json").json()["failures"][0]["seed"].dump();
    const Ran ran = work("run dies/abort --seed " + seed + " --trace a.trace");
    CHECK(ran.status == 1);
    CHECK_SAYS(ran.out, "crashed: Probe#1 crashed: SIGABRT");
    CHECK_SAYS(ran.out, "the pump is on fire");
    CHECK(work.status("replay a.trace") == 1);
    CHECK(work("run dies/overflow --json --seed " + seed).json()["message"] == "Probe#1 crashed: stack overflow");
}

TEST_CASE("a crash that needs a schedule keeps its choices, and shrinks") {
    const Workspace work;
    const nlohmann::json found = work("run dies/after-a-race --seed 3 --strategy random --trace a.trace --json").json();
    REQUIRE(found["verdict"] == "crashed");
    CHECK(work.status("replay a.trace") == 1);
    const nlohmann::json shrunk = work("shrink a.trace --out b.trace --runs 20 --json").json();
    CHECK(shrunk["verdict"] == "crashed");
    CHECK(shrunk["choices"] < found["choices"]);
    CHECK(work.status("replay b.trace") == 1);
}

TEST_CASE("a replay that newly crashes, or no longer does, has diverged") {
    const Workspace work;
    REQUIRE(work.status("run changes/pump --trace fails.trace") == 1);
    const Ran crashing = work.shell("SUBJECT_PUMP=crashing subject replay fails.trace --trace dies.trace --json");
    CHECK(crashing.status == 3);
    CHECK(crashing.json()["verdict"] == "crashed");
    CHECK(work.status("replay dies.trace") == 3);
}

TEST_CASE("the watchdog stops a run that never yields, and names the job") {
    const Workspace work;
    const Ran ran = work("campaign 'hangs/*' --runs 1 --watchdog 200ms --json");
    const nlohmann::json failures = ran.json()["failures"];
    CHECK(ran.status == 1);
    REQUIRE(failures.size() == 2);
    for (const nlohmann::json& failure : failures) {
        CHECK(failure["verdict"] == "crashed");
        CHECK_SAYS(failure["message"], "Probe#1 never yielded");
        CHECK(work.shell(failure["replay"]).status == 1);
    }
}

TEST_CASE("the watchdog leaves a long run alone while it takes steps") {
    const Ran ran = Workspace{}("campaign slow/long-run --runs 1 --watchdog 300ms --no-guard");
    CHECK(ran.status == 0);
    CHECK_FALSE(ran.err.contains("a worker was lost"));
}

TEST_CASE("the guard names the job and the real call that it made") {
    const Workspace work;
    const std::vector<std::pair<std::string, std::string>> calls{{"real/clock", "clock_gettime"},
                                                                 {"real/time", "time"},
                                                                 {"real/sleep", "nanosleep"},
                                                                 {"real/entropy", "std::random_device"},
                                                                 {"real/thread", "pthread_create"}};
    for (const auto& call : calls) {
        const Ran ran = work("run " + call.first);
        CHECK(ran.status == 3);
        CHECK_SAYS(ran.out, "Probe#1 called " + call.second);
    }
    const Ran campaign = work("campaign 'real/*' good/plain --runs 20 --json");
    CHECK(campaign.status == 3);
    CHECK(campaign.json()["nondeterministic"].size() == calls.size());
    CHECK(campaign.json()["runs"] == 20);
    CHECK(work.status("campaign 'real/*' --runs 3 --no-guard") == 0);
}

TEST_CASE("a campaign repeats its first runs, and shows the first event that differs") {
    const Workspace work;
    const Ran ran = work("campaign leaks/state --runs 1");
    CHECK(ran.status == 3);
    CHECK_SAYS(ran.out, "NOT DETERMINISTIC leaks/state, seed 0");
    CHECK_SAYS(ran.out, "it is the first run");
    CHECK(work.status("campaign leaks/addresses --runs 8") == 3);
    CHECK(work.status("campaign leaks/state --runs 1 --no-guard") == 0);
}

TEST_CASE("a crash that depends on earlier runs is never green") {
    const Ran ran = Workspace{}("campaign leaks/until-it-dies --runs 100 --workers 1");
    CHECK(ran.status == 3);
    CHECK_SAYS(ran.out, "SIGABRT");
}

}  // namespace runner_tests::crashes
