#include <doctest/doctest.h>

#include <algorithm>

#include "program.hpp"

namespace runner_tests::campaigns {

// Starts a campaign in the background as $runner, and waits until it has the workers in $workers.
std::string with_workers(const std::string& arguments) {
    return "set -m; subject campaign " + arguments + R"( --workers 2 --json >report.json & runner=$!
        until workers=$(cat /proc/$runner/task/*/children) && [[ $workers == *' '*' ' ]]; do sleep 0.01; done
    )";
}

constexpr const char* until_workers_end = R"(
    for worker in $workers; do
        for _ in {1..500}; do grep -qs '^State:.[^Z]' /proc/$worker/status || continue 2; sleep 0.01; done
        echo "left behind"
    done
)";

TEST_CASE("another run that fails in the same way from the same seed does not take an earlier trace's place") {
    const Workspace work;
    const auto first = work("campaign fails/race --runs 50 --json").json()["failures"][0];
    const auto second = work("campaign fails/race --runs 50 --widen 1 --json").json()["failures"][0];
    REQUIRE(first["seed"] == second["seed"]);
    CHECK(first["trace"] != second["trace"]);
}

TEST_CASE("a campaign makes a thousand runs from seed 0, and passes") {
    const Workspace work;
    const Ran ran = work("campaign good/plain --json");
    const nlohmann::json report = ran.json();
    CHECK(ran.status == 0);
    CHECK(report["runs"] == 1000);
    CHECK(report["failures"] == nlohmann::json::array());
    CHECK(report["simulated"] == true);
    CHECK(report["simulated_time"]["seconds"] == 1000);
    CHECK(report["scenarios"][0]["tallies"][0]["seen"] == 1000);
    CHECK(work.read("sluice-out/report.json") == ran.out);
    CHECK_FALSE(ran.err.contains('\r'));
}

TEST_CASE("failures are grouped by property, each with a count and one trace") {
    const Workspace work;
    const int sixes = std::stoi(
        work.shell("for seed in {10..29}; do subject run fails/two-ways --seed $seed --json; done | grep -c 'not six'")
            .out);
    const Ran ran = work("campaign fails/two-ways --seed 10 --runs 20 --out out --json");
    const nlohmann::json failures = ran.json()["failures"];
    CHECK(ran.status == 1);
    REQUIRE(failures.size() == 2);
    CHECK(failures[1]["property"] == "it is not six");
    CHECK(failures[1]["count"] == sixes);
    CHECK(work.shell("ls out/*.trace | wc -l").out == "2\n");
    for (const nlohmann::json& failure : failures) {
        const std::string page = failure["timeline_file"];
        CHECK_SAYS(work.read("out/index.html"), page + "\">");
        CHECK(work.has("out/" + page));
        CHECK(work("replay --json " + failure["trace"].get<std::string>()).json()["digest"] == failure["digest"]);
    }
}

TEST_CASE("a campaign shrinks its traces") {
    const nlohmann::json failure =
        Workspace{}("campaign fails/race --runs 2 --strategy random --json").json()["failures"][0];
    CHECK(failure["choices"] < failure["found"]["choices"]);
}

TEST_CASE("results depend on neither workers nor shards") {
    const Workspace work;
    const std::string campaign = "campaign 'fails/*' 'good/*' dies/exit --runs 20 --seed 7 --shrink-runs 30 --json ";
    const nlohmann::json alone = findings_of(work(campaign + "--workers 1 --out one").json());
    CHECK(alone["runs"] == 160);
    CHECK(alone["failures"].size() >= 4);
    CHECK(findings_of(work(campaign + "--workers 5 --out five").json()) == alone);

    for (const char* const shard : {"--shard 1/3 --out a", "--shard 2/3 --out b", "--shard 3/3 --out b"}) {
        CHECK(work.status(campaign + shard) <= 1);
    }
    const Ran merged = work("merge b a --out 'all of it' --json");
    CHECK(merged.status == 1);
    CHECK(findings_of(merged.json()) == alone);
    CHECK(work.shell("for trace in one/*.trace; do cmp $trace 'all of it'/${trace#one/} || exit; done").status == 0);
    CHECK(work.shell("rm -r a b; " + merged.json()["failures"][0]["replay"].get<std::string>()).status == 1);
}

TEST_CASE("merge refuses shards that are missing, repeated, damaged or from another campaign") {
    const Workspace work;
    REQUIRE(work.shell(R"(set -e
        for shard in 1 2 3; do subject campaign good/plain --runs 2 --shard $shard/3 --out $shard; done
        subject campaign good/plain --runs 9 --shard 3/3 --out longer
        cp "$DESK/subject" other; echo >>other; ./other campaign good/plain --runs 2 --shard 3/3 --out rebuilt
        mkdir cut deep none; head -c 90 3/*.json >cut/report.json; printf '[%.0s' {1..20000} >deep/report.json)")
                .status == 0);
    CHECK(work("merge 1 2 3 --json").json()["runs"] == 2);
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"1 3", "shard 2 of 3 is missing"},      {"1", "shards 2-3 of 3 are missing"},
        {"1 2 2 3", "shard 2 of 3 is repeated"}, {"1 2 longer", "different numbers of runs"},
        {"1 2 rebuilt", "different builds"},     {"1 2 cut", "cut/report.json"},
        {"1 2 deep", "nested too deeply"},       {"1 2 none", "none holds no campaign's report"}};
    for (const auto& mistake : mistakes) {
        const Ran ran = work("merge " + mistake.first);
        CHECK(ran.status == 2);
        CHECK_SAYS(ran.err, mistake.second);
    }
}

TEST_CASE("what was never reached is reported, and fails only when coverage is required") {
    const Workspace work;
    const Ran ran = work("campaign good/uncovered good/plain --runs 30");
    CHECK(ran.status == 0);
    CHECK_SAYS(ran.out, "Never reached:\n  good/uncovered: sometimes \"pigs fly\"\n\n");
    CHECK(work.status("campaign good/uncovered --runs 3 --require-coverage") == 1);
    CHECK(work.status("campaign good/plain --runs 30 --require-coverage") == 0);

    CHECK(work.status("campaign good/uncovered --runs 4 --require-coverage --shard 1/2 --out shards") == 0);
    CHECK(work.status("campaign good/uncovered --runs 4 --require-coverage --shard 2/2 --out shards") == 0);
    CHECK(work.status("merge shards") == 1);
}

TEST_CASE("--fail-fast and --for end a campaign that has no end of its own") {
    const Workspace work;
    CHECK(work.status("campaign fails/unlucky good/plain --runs 1000000000000 --fail-fast") == 1);
    const Ran timed = work("campaign 'good/*' --for 100ms --json");
    CHECK(timed.status == 0);
    CHECK(timed.json()["runs"] > 0);
}

TEST_CASE("JUnit has a case for each scenario") {
    const Workspace work;
    CHECK(work.status("campaign fails/two-ways good/plain --runs 40 --out out --junit out/junit.xml") == 1);
    const auto query = [&](const std::string& path) {
        return work.shell("xmllint --xpath '" + path + "' out/junit.xml").out;
    };
    CHECK(query("concat(//testsuite/@tests, //testsuite/@failures, count(//testcase), count(//failure))") == "2121\n");
    CHECK_SAYS(query("string(//testcase[@name=\"fails/two-ways\"]/failure)"), "it is not six");
    CHECK_SAYS(query("string(//failure)"), "subject replay out/");
}

TEST_CASE("odd names stay text in the terminal, XML, JSON, file names and commands") {
    const Workspace work;
    const Ran ran = work(R"(campaign 'odd/*' --runs 2 --junit junit.xml --out $'-a \'$(touch hit)\e\xff')");
    CHECK(ran.status == 1);
    const auto unsafe = [](unsigned char byte) { return (byte < ' ' && byte != '\n') || byte >= 0xfe; };
    CHECK(std::ranges::none_of(ran.out + ran.err + work("list").out, unsafe));
    CHECK(work.shell("xmllint --noout junit.xml").status == 0);
    CHECK(work.shell("find .. -name '*.trace' | grep -ac '/odd-b-touch-hit-31m-property-failed-0-'").out == "1\n");

    const nlohmann::json failure = work.shell("cat ./-a*/report.json").json()["failures"][0];
    CHECK(work.shell(failure["replay"]).status == 1);
    const Ran by_listed_name = work(R"sh(run "$(subject list 'odd/*')" --json)sh");
    CHECK(work.shell(by_listed_name.json()["replay"]).status == 1);
    CHECK_FALSE(work.has("hit"));
}

TEST_CASE("killing a worker loses no seed") {
    const Workspace work;
    const Ran ran = work.shell(with_workers("slow/plain fails/unlucky --runs 300") +
                               "sleep 0.05; kill -KILL ${workers%% *}; wait $runner; cat report.json");
    CHECK_SAYS(ran.err, "a worker was lost (SIGKILL)");
    CHECK(ran.json()["runs"] == 600);
    CHECK(findings_of(ran.json()) ==
          findings_of(work("campaign slow/plain fails/unlucky --runs 300 --workers 8 --json").json()));
}

TEST_CASE("Ctrl-C writes the report so far, and leaves no process behind") {
    const Workspace work;
    const Ran ran = work.shell(with_workers("changes/pump slow/plain --for 1h --junit junit.xml 2>log") + R"(
        until grep -q found log; do sleep 0.01; done
        kill -INT -- -$runner; wait $runner; echo $?)" +
                               until_workers_end);
    CHECK(ran.out == "130\n");
    const nlohmann::json report = nlohmann::json::parse(work.read("sluice-out/report.json"));
    CHECK(report["runs"] > 0);
    CHECK(report["unfinished"] == "it was interrupted");
    CHECK(work.has(report["failures"][0]["trace"]));
    CHECK_SAYS(work.read("junit.xml"), "errors=\"1\"");
    CHECK_SAYS(work("merge sluice-out").err, "is not complete");
}

TEST_CASE("workers that hang go with a runner that is killed, and no earlier report is left") {
    const Workspace work;
    REQUIRE(work.status("campaign good/plain --runs 1") == 0);
    CHECK(work.shell(with_workers("hangs/spin") + "kill -KILL $runner" + until_workers_end).out.empty());
    CHECK_FALSE(work.has("sluice-out/report.json"));
}

TEST_CASE("a full disk is an error, and never a green build or half a trace") {
    const Workspace work;
    const Ran failing =
        work.shell("set -o pipefail; (ulimit -f 1; subject campaign fails/race --runs 5 --out out) | cat");
    CHECK(failing.status == 2);
    CHECK_SAYS(failing.err, "File too large");
    CHECK_SAYS(failing.out, "subject run fails/race --seed");
    CHECK(work.shell("ls -A out").out.empty());

    const Ran passing = work("campaign good/plain --runs 5 --junit /dev/full");
    CHECK(passing.status == 2);
    CHECK_SAYS(passing.err, "No space left on device");
}

TEST_CASE("a terminal gets a bar, which is taken away at the end") {
    const Ran ran = Workspace{}.shell("TERM=xterm script -qec 'subject campaign slow/plain --for 300ms' /dev/null");
    CHECK(ran.status == 0);
    CHECK_SAYS(ran.out, "\r[#");
    CHECK_SAYS(ran.out, "\r\x1b[Kscenario");
}

}  // namespace runner_tests::campaigns
