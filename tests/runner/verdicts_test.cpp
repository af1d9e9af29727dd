// A pass means something, and a failure is told as it happened.
#include <doctest/doctest.h>

#include "program.hpp"

namespace runner_tests::verdicts {

TEST_CASE("every report says what a scenario did not test, though another scenario fires the same kind of fault") {
    const Workspace work;
    const std::string campaign = "campaign 'empty/*' meter/silent --runs 10 --junit junit.xml ";
    for (const bool required : {false, true}) {
        const std::string flag = required ? "--require-coverage " : "";
        const Ran text = work(campaign + flag);
        const Ran tap = work(campaign + flag + "--tap");
        const Ran json = work(campaign + flag + "--json");
        const std::string page = work.read("sluice-out/index.html");
        const std::string junit = work.read("junit.xml");
        for (const std::string& report : {text.out, tap.out, json.out, page, junit}) {
            CHECK_SAYS(report, "no job ran: Probe was refused because its lanes are not declared");
            CHECK_SAYS(report, "differs only in case");
            CHECK_SAYS(report, "the chaos fired no fault");
        }
        CHECK(text.status == (required ? 1 : 0));
        CHECK_FALSE(text.out.contains("PASSED"));
        CHECK_SAYS(text.out, required ? "0  NOT COVERED\nmeter/silent" : "0  not covered\nmeter/silent");
        CHECK_SAYS(page, ">not covered<");
        CHECK(tap.out.contains("not ok 3 - empty/no-lanes") == required);
        CHECK_SAYS(junit, required ? "failures=\"3\"" : "failures=\"0\"");
        CHECK(json.json()["uncovered"].size() == 3);
    }
    CHECK_SAYS(work("campaign meter/silent --runs 10 --require-coverage").out, "PASSED");
    CHECK_SAYS(work("run empty/no-lanes").out, "warning: no job ran");
}

TEST_CASE("merged shards and searches say what was not tested") {
    const Workspace work;
    for (const std::string shard : {"1/2", "2/2"}) {
        CHECK(work.status("campaign empty/match --runs 4 --require-coverage --out shards --shard " + shard) == 0);
    }
    for (const std::string command :
         {"merge shards", "exhaust empty/match --require-coverage", "widen empty/match --seeds 2 --require-coverage",
          "sweep empty/match --kind cancel --require-coverage"}) {
        const Ran ran = work(command);
        CHECK(ran.status == 1);
        CHECK_SAYS(ran.out, "empty/match: the fault drop-reply matching \"read\" never had an occasion");
    }
    CHECK(work.status("exhaust meter/silent --require-coverage") == 0);
}

TEST_CASE("exhaust finds the bit that matters, or says that it left bits out") {
    const Workspace work;
    CHECK_SAYS(work("exhaust meter/bit-flips").out, "a bound of 144 on draws would try each");
    CHECK(work("exhaust meter/bit-flips --draws 144 --json").json()["failed_runs"] == 8);
}

TEST_CASE("state that is kept between runs hides no failure, with any number of workers") {
    const Workspace work;
    // From this seed on, the failure lies within the smaller sample that a sanitizer allows.
    const std::string campaign = "campaign 'kept/*' --seed 150 --runs 300 --json --workers ";
    const Ran ran = work(campaign + "1");
    const nlohmann::json report = ran.json();
    CHECK(ran.status == 3);
    REQUIRE(report["nondeterministic"].size() == 2);
    REQUIRE(report["failures"].size() == 2);
    for (const int at : {0, 1}) {
        CHECK_SAYS(report["nondeterministic"][at]["detail"], "\"it is calibrated before use\" is false");
        CHECK(work.shell(report["failures"][at]["replay"]).status == 1);
    }
    CHECK(report["scenarios"][0]["name"] == "kept/harmlessly");
    CHECK(report["scenarios"][0]["runs"] == 300);
    CHECK(findings_of(work(campaign + "5").json()) == findings_of(report));

    const Ran searched = work("widen kept/in-a-static --seed 150 --seeds 60");
    CHECK(searched.status == 3);
    CHECK_SAYS(searched.out, "In a fresh process it fails");
}

TEST_CASE("a scenario's results do not depend on the scenarios before it") {
    const nlohmann::json report = Workspace{}("campaign 'order/*' --runs 600 --workers 1 --no-guard --json").json();
    CHECK(report["scenarios"][1]["failed"] == 600);
}

TEST_CASE("a run that fails and then goes on for ever is reported, with its trace") {
    const Workspace work;
    const Ran ran = work.shell("timeout 60 subject campaign endless/after-a-failure --runs 8 --shrink-runs 5 --json");
    REQUIRE(ran.status == 1);
    CHECK(ran.json()["failures"][0]["property"] == "the work is done");
    CHECK(work.shell(ran.json()["failures"][0]["replay"]).status == 1);
}

TEST_CASE("a run that never ends is never called passed") {
    const Workspace work;
    const nlohmann::json bounded =
        work("campaign endless/without-one --runs 3 --max-steps 500 --shrink-runs 5 --json").json();
    CHECK(bounded["failures"][0]["verdict"] == "unfinished");
    CHECK(work.shell(bounded["failures"][0]["replay"]).status == 1);

    REQUIRE(work.shell(R"(for command in campaign\ --workers=1 exhaust; do
            { nice timeout 60 subject $command endless/without-one --for 10ms --watchdog 0 --out "$command" \
                --junit "$command.xml"; echo "status $?"; } >"$command.txt" &
        done; wait)")
                .status == 0);
    for (const std::string command : {"campaign --workers=1", "exhaust"}) {
        CHECK_SAYS(work.read(command + ".txt"), "0  NOT FINISHED\n");
        CHECK_SAYS(work.read(command + ".txt"), "status 2");
        CHECK_SAYS(work.read(command + ".xml"), "errors=\"2\"");
    }
}

TEST_CASE("a signal to the whole process group does not turn an unfinished run into a pass") {
    // The runner is held still, so that it finds its worker dead before it has looked at the signal.
    const Ran ran = Workspace{}.shell(R"(set -m
        subject campaign endless/without-one --watchdog 0 --workers 1 2>log & runner=$!
        until grep -q simulating log; do sleep 0.01; done; sleep 0.3
        kill -STOP $runner; kill -TERM -- -$runner; sleep 0.2; kill -CONT $runner; wait -f $runner)");
    CHECK_SAYS(ran.out, "0  NOT FINISHED\n");
}

TEST_CASE("a scenario that keeps hanging is stopped at the same seed by any number of workers") {
    const Workspace work;
    const std::string campaign = "timeout 100 subject campaign endless/hangs-often --watchdog 150ms --json --workers ";
    const Ran ran = work.shell(campaign + "1");
    REQUIRE(ran.status == 1);
    CHECK(ran.json()["failed_runs"] == 3);
    CHECK_SAYS(ran.json()["scenarios"][0]["cut_short"], "it hung 3 times");
    CHECK(findings_of(work.shell(campaign + "4").json()) == findings_of(ran.json()));
}

TEST_CASE("the first failure stays the verdict when a crash or a hang follows, which is told beside it") {
    const Workspace work;
    const nlohmann::json failures = work("campaign 'then/*' --runs 8 --watchdog 150ms --json").json()["failures"];
    REQUIRE(failures.size() == 2);
    CHECK_SAYS(failures[0]["message"], "is false in Probe#1\nAfter that, Probe#1 crashed: SIGABRT");
    CHECK(failures[1]["crash"] == "hang in Probe");
    for (const nlohmann::json& failure : failures) {
        CHECK(failure["verdict"] == "property-failed");
        CHECK(failure["property"] == "the shutter is closed");
        CHECK(work.shell(failure["replay"]).status == 1);
    }
}

TEST_CASE("each exception and each assertion is a failure of its own, whatever numbers and addresses it names") {
    const Workspace work;
    const Ran ran = work("campaign 'several/*' --runs 40 --shrink-runs 10 --json");
    const nlohmann::json failures = ran.json()["failures"];
    const std::vector<std::string> properties{"no buffer at #",
                                              "Assertion `drawn != 6' failed at subject_verdicts.cpp:",
                                              "Assertion `drawn != 7' failed",
                                              "SIGABRT in Probe: check failed: # is too high",
                                              "bug A",
                                              "well # is dry"};
    CHECK(ran.status == 1);
    REQUIRE(failures.size() == properties.size());
    for (std::size_t at = 0; at < properties.size(); ++at) {
        CHECK_SAYS(failures[at]["property"], properties[at]);
        CHECK(work.shell(failures[at]["replay"]).status == 1);
    }
}

TEST_CASE("the guard names a call that waits on a real descriptor, and lets through those that cannot") {
    const Workspace work;
    const nlohmann::json stopped = work("campaign 'blocks/*' --runs 1 --json").json()["nondeterministic"];
    CHECK(stopped.size() == 9);
    for (const nlohmann::json& each : stopped) {
        const std::string name = each["scenario"];
        CHECK_SAYS(each["message"], "Probe#1 called " + name.substr(name.rfind('/') + 1) + ": ");
    }
    CHECK(work.status("campaign 'blocks/*' vendor/libmodbus --runs 1 --no-guard") == 0);
    CHECK(work.status("campaign 'never-blocks/*' --runs 1") == 0);

    const Ran vendor = work("run vendor/libmodbus");
    CHECK(vendor.status == 3);
    CHECK_SAYS(vendor.out, "Probe#1, in its call 'read registers' on 'plc', called select");
}

#ifdef SUBJECT_IS_SANITIZED
TEST_CASE("T6: AddressSanitizer reports a child that borrows a local of attempt, and not one that borrows a member") {
    const Workspace work;
    const Ran ran = work("run borrows/a-local");
    CHECK(ran.status == 1);
    CHECK_SAYS(ran.out, "crashed: Count#2 crashed: sanitizer error: stack-use-after-return");
    CHECK(work.status("run borrows/a-member") == 0);
}
#endif

}  // namespace runner_tests::verdicts
