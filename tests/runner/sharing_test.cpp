// What a campaign shares with others: its folder, and a cluster.
#include <doctest/doctest.h>

#include "program.hpp"

namespace runner_tests::sharing {

TEST_CASE("a campaign moves another's report aside and says so, and replaces only its own") {
    const Workspace work;
    REQUIRE(work.status("campaign fails/unlucky --runs 8") == 1);
    CHECK(work("campaign fails/unlucky --runs 8 --quiet").err.empty());
    CHECK_SAYS(work("campaign good/plain --runs 8 --quiet").err, "was the report of another campaign");
    CHECK(work.shell("cat sluice-out/earlier-*-report.json").json()["failed_runs"] > 0);
    CHECK_SAYS(work.shell("cat sluice-out/earlier-*-index.html").out, "luck holds");

    REQUIRE(work.status("sweep good/plain --kind crash") == 0);
    CHECK_SAYS(work("sweep good/plain --kind cancel").err, "was the report of another campaign");
    CHECK(work.shell("ls sluice-out/*report.json | wc -l").out == "4\n");
}

TEST_CASE("two campaigns that run in one folder at the same time both keep their reports") {
    const Workspace work;
    const Ran ran = work.shell(R"(subject campaign slow/plain --for 1h --workers 1 2>log >/dev/null & first=$!
        until grep -q simulating log; do sleep 0.01; done
        subject campaign fails/unlucky --runs 8 >/dev/null
        kill -TERM $first; wait $first; cat log)");
    CHECK_SAYS(ran.out, "was the report of another campaign");
    CHECK_SAYS(work.read("sluice-out/report.json"), "slow/plain");
    CHECK_SAYS(work.shell("cat sluice-out/earlier-*-report.json").out, "luck holds");
}

// Slurm's commands are scripts here. sbatch interrupts the runner, as a user would.
Ran interrupt_on_slurm(const Workspace& work, const std::string& options, const std::string& scancel) {
    work.write("../sbatch", "#!/bin/sh\nkill -TERM $PPID\n");
    work.write("../scancel", "#!/bin/sh\n" + scancel + "\n");
    return work.shell("chmod +x ../sbatch ../scancel; subject campaign good/plain --slurm 2 " + options);
}

TEST_CASE("a cancel on Slurm goes to each cluster that sbatch was given") {
    for (const char* const options : {"--sbatch=--clusters=east,west", "--sbatch=--clusters --sbatch=east,west",
                                      "--sbatch=-Meast,west", "--sbatch=-Mnorth --sbatch=-M --sbatch=east,west"}) {
        const Workspace work;
        const Ran ran = interrupt_on_slurm(work, options, "echo \"$3\" >>asked");
        CHECK(ran.status == 143);
        CHECK_SAYS(ran.err, "The job array is cancelled");
        CHECK(work.read("asked") == "--clusters=east\n--clusters=west\n");
    }
}

TEST_CASE("a cancel on Slurm that failed is not reported as done") {
    const Ran ran = interrupt_on_slurm(Workspace{}, "", "exit 1");
    CHECK_FALSE(ran.err.contains("is cancelled"));
    CHECK_SAYS(ran.err, "may still be running. To end it:\n  scancel ");
}

}  // namespace runner_tests::sharing
