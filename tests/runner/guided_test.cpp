// `campaign --guided`.
#include <doctest/doctest.h>

#include "program.hpp"

namespace runner_tests::guided {

TEST_CASE("a guided campaign finds what a `sometimes`, a device's state or new code leads to, and it replays") {
    const Workspace work;
    for (const std::string name : {"deep/five-faults", "deep/state", "deep/code", "deep/crash"}) {
        CAPTURE(name);
        const Ran ran = work("campaign " + name + " --guided --runs 20000 --fail-fast --workers 1 --json");
        REQUIRE(ran.status == 1);
        const nlohmann::json failure = ran.json()["failures"][0];
        CHECK(failure["faults"] == (name == "deep/five-faults" ? 5 : 0));
        CHECK(failure["guided_run"] > 128);
        CHECK(work.status("replay " + failure["trace"].get<std::string>()) == 1);
        CHECK(work.status("campaign " + name + " --runs " + ran.json()["runs"].dump() + " --no-guard") == 0);
    }
}

TEST_CASE("a guided campaign's result and corpus depend on neither its workers nor its processes") {
    const Workspace work;
    const auto found_with = [&](const std::string& options, const std::string& out) {
        const Ran ran = work("campaign deep/five-faults deep/code --guided --runs 300 --json --out " + out + options);
        return std::pair{findings_of(ran.json()), work.shell("ls " + out + "/corpus").out};
    };
    const auto alone = found_with(" --workers 1", "one");
    CHECK(alone.first["guided"][1]["added"] > 3);
    CHECK(found_with(" --workers 3", "three") == alone);
    CHECK(found_with(" --workers 2 --fork-each-run", "forked") == alone);
}

TEST_CASE("a guided campaign goes on from its corpus, and shards merge theirs") {
    const Workspace work;
    const std::string campaign = "campaign deep/five-faults --guided --no-guard ";
    const auto growth_of = [&](const std::string& options) {
        return work(campaign + "--json " + options).json()["guided"][0];
    };
    const nlohmann::json first = growth_of("--runs 600 --shard 1/2 --out a");
    const nlohmann::json second = growth_of("--runs 600 --shard 2/2 --out b");
    CHECK_SAYS(work("merge a b --out all").out, "Reached in deep/five-faults, shard 2:");

    const std::uint64_t stored = first["added"].get<std::uint64_t>() + second["added"].get<std::uint64_t>();
    const nlohmann::json next = growth_of("--seed 1000 --corpus all/corpus --runs 1");
    CHECK(next["stored"] == stored);
    CHECK(next["runs"] == stored + 1);
    CHECK(next["added"] <= 1);
    for (const nlohmann::json& shard : {first, second}) {
        CHECK(next["reached"].back()["sometimes"] >= shard["reached"].back()["sometimes"]);
        CHECK(next["reached"].back()["faults"] >= shard["reached"].back()["faults"]);
    }
    CHECK_SAYS(work(campaign + "--corpus all/corpus --for 1ns --workers 1").out, "anything new was never tested");
    CHECK_SAYS(work(campaign + "--corpus all/corpus --runs 100").out, "Nothing new came in the last");
}

TEST_CASE("a guided campaign says when it has nothing to go by, and names a stored run that is damaged") {
    const Workspace work;
    CHECK_SAYS(work("campaign fails/unlucky --guided --runs 20").out, "mark progress with sometimes()");
    work.write("sluice-out/corpus/good-plain-0.choices", "not a trace");
    const Ran ran = work("campaign good/plain --guided");
    CHECK(ran.status == 2);
    CHECK_SAYS(ran.err, "good-plain-0.choices");
    CHECK_SAYS(ran.err, "delete that file");
    CHECK(work.status("campaign good/plain --corpus somewhere") == 2);
    CHECK_SAYS(work("campaign good/plain --guided --strategy surw").err, "cannot use the strategy surw");
}

TEST_CASE("a guided campaign forces a fault that is unlikely, and none that has no chance") {
    const Workspace work;
    const auto fires = [&](const std::string& table, const std::string& chance, const std::string& out) {
        work.write("faults.toml", table + "\nchance = " + chance + "\n");
        const Ran ran =
            work("campaign deep/state --guided --runs 300 --no-guard --script faults.toml --json --out " + out);
        const nlohmann::json faults = ran.json()["faults"];
        return !faults.empty() && faults[0]["hit"] > 0;
    };
    const std::string fault = "[[fault]]\nkind = \"drop-request\"";
    CHECK(fires(fault, "0.0000001", "kept"));
    CHECK(!fires(fault, "0", "new"));
    CHECK_MESSAGE(!fires(fault, "0", "kept"), "the corpus has runs with that fault");
    CHECK(!fires("[[chaos]]\nkinds = [\"drop-request\"]", "0", "chaos"));
}

TEST_CASE("what only a run that crashed has reached counts as reached") {
    const Workspace work;
    const Ran ran = work("campaign dies/after-a-mark --runs 40 --shrink-runs 0");
    CHECK(ran.status == 1);
    CHECK(!ran.out.contains("Never reached"));
}

}  // namespace runner_tests::guided
