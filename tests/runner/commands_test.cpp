#include <doctest/doctest.h>

#include <sluice/trace_file.hpp>

#include "program.hpp"

namespace runner_tests::commands {

TEST_CASE("list prints one name a line, in order") {
    const Workspace work;
    CHECK(work("list 'fails/*'").out == "fails/race\nfails/two-ways\nfails/unlucky\n");
    CHECK(work("list '[f]ails/rac[e]' good/plain").out == "fails/race\ngood/plain\n");
    CHECK(work.status("campaign fails/race good/plain --runs 50 --exclude='[f]ails/rac[e]' --out 'o[1]'") == 0);
    CHECK_SAYS(work.read("o[1]/index.html"), "good/plain");
    CHECK_SAYS(work("list").out, "\ngood/plain\n");
    CHECK(work("list 'good/p*' --json").json()["scenarios"] == nlohmann::json{"good/plain"});
}

TEST_CASE("a run's JSON is one object, whatever the scenario prints") {
    const Workspace work;
    const Ran ran = work("run good/chatty --seed 18446744073709551615 --json");
    const nlohmann::json json = ran.json();
    CHECK(ran.status == 0);
    CHECK(json["scenario"] == "good/chatty");
    CHECK(json["seed"] == 18446744073709551615U);
    CHECK(json["verdict"] == "passed");
    CHECK(json["message"] == "");
    CHECK(json["digest"].get<std::string>().size() == 16);
    CHECK(json["choices"] == 0);
    CHECK(json["faults"] == 0);
    CHECK(json["simulated"] == true);
    CHECK(ran.err == "hello from the scenario\n");
}

TEST_CASE("a failure says what broke, what led to it, and a command that gives it again") {
    const Workspace work;
    const Ran ran = work("run changes/pump --seed 5 --strategy fifo");
    CHECK(ran.status == 1);
    CHECK_SAYS(ran.out, "property-failed: \"the pump runs\" is false in Probe#1");
    CHECK_SAYS(ran.out, "What led to it:");
    CHECK_SAYS(ran.out, "\n    subject run changes/pump --seed 5 --strategy fifo\n");
    CHECK(work("run changes/pump --seed 5 --strategy fifo --no-fork").out == ran.out);
}

TEST_CASE("a trace replays in a new process, and names the build that made it") {
    const Workspace work;
    const nlohmann::json recorded = work("run fails/race --seed 3 --strategy random --trace a.trace --json").json();
    const Ran replayed = work("replay a.trace --json");
    CHECK(replayed.status == 1);
    CHECK(replayed.json()["digest"] == recorded["digest"]);
    CHECK(replayed.json()["choices"] == recorded["choices"]);
    CHECK(work("show a.trace --json").json()["build"].get<std::string>() + "\n" == work("--version").out);

    REQUIRE(work.status("run good/plain --trace good.trace") == 0);
    CHECK(work.status("replay good.trace") == 0);
    const Ran both = work("replay good.trace a.trace --json");
    CHECK(both.status == 1);
    CHECK(both.json()["scenario"] == "fails/race");
    CHECK(both.json()["traces"].size() == 2);
}

TEST_CASE("a replay that diverges shows both sides, and as a regression it passes once mended") {
    const Workspace work;
    REQUIRE(work.status("run changes/pump --trace a.trace") == 1);
    const Ran diverged = work.shell("SUBJECT_PUMP=mended subject replay a.trace");
    CHECK(diverged.status == 3);
    CHECK_SAYS(diverged.out, "recorded");
    CHECK_SAYS(diverged.out, "replayed");
    CHECK_SAYS(diverged.out, "the pump runs");

    CHECK(work.status("replay --regress a.trace") == 1);
    const Ran mended = work.shell("SUBJECT_PUMP=mended subject replay --regress a.trace --json");
    CHECK(mended.status == 0);
    CHECK(mended.json()["verdict"] == "passed");
    CHECK(work.shell("SUBJECT_PUMP=crashing subject replay --regress a.trace --json").json()["verdict"] == "crashed");
}

TEST_CASE("a regression says when its hints no longer apply") {
    const Workspace work;
    REQUIRE(work.status("run fails/race --seed 3 --strategy random --trace a.trace") == 1);
    const Ran ran = work("replay --regress a.trace --scenario good/chatty --runs 5");
    CHECK(ran.status == 0);
    CHECK_SAYS(ran.out, "warning: ");
}

TEST_CASE("shrink writes a simpler trace of the same failure") {
    const Workspace work;
    const nlohmann::json found = work("run fails/race --seed 3 --strategy random --trace a.trace --json").json();
    const Ran shrunk = work("shrink a.trace --out b.trace --runs 300 --json");
    CHECK(shrunk.status == 1);
    CHECK(shrunk.json()["property"] == found["property"]);
    CHECK(shrunk.json()["choices"] < found["choices"]);
    CHECK(work("replay b.trace --json").json()["digest"] == shrunk.json()["digest"]);

    REQUIRE(work.status("run good/plain --trace good.trace") == 0);
    CHECK(work.status("shrink good.trace --out c.trace") == 2);
    REQUIRE(work.status("run changes/pump --trace pump.trace") == 1);
    CHECK(work.shell("SUBJECT_PUMP=mended subject shrink pump.trace --out c.trace").status == 3);
    CHECK_FALSE(work.has("c.trace"));
}

TEST_CASE("diff tells equal traces from different ones, and show filters") {
    const Workspace work;
    REQUIRE(work.shell("for seed in 3 4; do subject run fails/race --seed $seed --strategy random --trace $seed.trace;"
                       "done; subject run good/plain --trace plain.trace")
                .status == 0);
    CHECK(work.status("diff 3.trace 3.trace") == 0);
    const Ran different = work("diff 3.trace 4.trace --json");
    CHECK(different.status == 1);
    CHECK(different.json()["diverged_at"] > 0);

    const std::string one_job = work("show 3.trace --job 2").out;
    CHECK_SAYS(one_job, "Increment#2");
    CHECK_FALSE(one_job.contains("Increment#3"));
    CHECK(work("show plain.trace --from 1s").out.size() < work("show plain.trace").out.size());
    CHECK(work("show plain.trace --to 999ms").out.size() < work("show plain.trace").out.size());
    CHECK(work.status("show plain.trace --device nothing") == 2);
}

TEST_CASE("diff --wire compares each port's bytes, whatever their times and pieces") {
    const Workspace work;
    const auto write = [&](const std::string& file, const std::vector<std::string>& pieces) {
        sluice::Trace trace;
        for (const std::string& piece : pieces) {
            trace.events.record(
                {.time = sluice::Instant{sluice::Duration{std::ssize(piece)}}, .kind = sluice::EventKind::Sent},
                {"pump", piece});
        }
        REQUIRE(sluice::write_trace(work.shell("printf %s \"$PWD\"").out + "/" + file, trace));
    };
    write("whole", {"ON\nOFF\n"});
    write("parts", {"ON\n", "OFF\n"});
    write("other", {"ON\n", "OUT\n"});
    CHECK(work.status("diff whole parts") == 1);
    CHECK(work.status("diff whole parts --wire") == 0);
    CHECK(work.status("diff whole other --wire") == 1);
    CHECK_SAYS(work("diff whole other --wire").out, "pump");
}

TEST_CASE("an exported page's replay command shows what the reader has to fill in, and production has none") {
    const Workspace work;
    const std::string folder = work.shell("printf %s \"$PWD\"").out;
    const auto page_of = [&](const sluice::TraceHeader& header) {
        REQUIRE(sluice::write_trace(folder + "/a.trace", {.header = header}).has_value());
        REQUIRE(work.status("export a.trace --format html --out a.html") == 0);
        return work.read("a.html");
    };
    CHECK_SAYS(page_of({.scenario = "another/program"}), ">PROGRAM replay a.trace<");
    CHECK_SAYS(page_of({.scenario = "bench", .build = "sluice, rig file 0"}), " replay a.trace --rig RIG.toml<");
    CHECK_FALSE(page_of({.scenario = "changes/pump", .simulated = false}).contains("replay a.trace"));
}

TEST_CASE("export writes each format, and never over its own trace") {
    const Workspace work;
    REQUIRE(work.status("run changes/pump --trace a.trace") == 1);
    CHECK(work.status("export a.trace --format html --out a.html") == 0);
    CHECK_SAYS(work.read("a.html"), "subject replay a.trace</code>");
    CHECK(work("export a.trace --format perfetto --out /dev/stdout | cat").json().contains("traceEvents"));
    CHECK(work("export a.trace --format json --out /dev/stdout | cat").json().contains("events"));
    CHECK(work.status("export a.trace --format json --out ./a.trace") == 2);
    CHECK(work.status("show a.trace >/dev/full") == 2);
    CHECK(work.status("replay a.trace") == 1);
}

TEST_CASE("a script goes into the trace, and a mistake in it is told after its file's name") {
    const Workspace work;
    work.write("abort.toml", "[[fault]]\nkind = \"abort\"\nat = \"Probe\"\ntime = \"500ms\"\n");
    const Ran ran = work("run changes/pump --script abort.toml --trace a.trace --json");
    CHECK(ran.status == 0);
    CHECK(ran.json()["faults"] == 1);
    CHECK_SAYS(work("campaign changes/pump --runs 7 --script abort.toml").out,
               "Faults fired:\n  abort                                    7\n");
    CHECK(work.shell("rm abort.toml; subject replay a.trace").status == 0);

    work.write("bad.toml", "\n[[fault]]\nkind = \"abrot\"\n");
    for (const std::string command :
         {"run good/plain", "run good/plain --no-fork", "campaign good/plain", "exhaust good/plain"}) {
        const Ran refused = work(command + " --script bad.toml");
        CHECK(refused.status == 2);
        CHECK_SAYS(refused.err, "error: bad.toml: line 3");
    }
}

TEST_CASE("bad usage exits 2, and names what was wrong") {
    const Workspace work;
    work.write("big.toml", std::string((1U << 20U) + 1, '#'));
    work.write("empty.trace", "");
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"", "Run many seeds"},
        {"campain", "did you mean campaign?"},
        {"run", "the name of a scenario, or --rig, is required"},
        {"run good/plian", "did you mean good/plain"},
        {"campaign 'fials/*'", "did you mean fails/race"},
        {"run good/plain --seed -1", "--seed \"-1\""},
        {"run good/plain --seed 18446744073709551616", "--seed \"18446744073709551616\""},
        {"run good/plain --strategy best", "fifo, random"},
        {"run good/plain --frob", "--frob"},
        {"run good/plain --script none.toml", "none.toml: No such file"},
        {"run good/plain --script big.toml", "larger than the limit of 1 MiB"},
        {"run good/plain --script /dev/zero", "larger than the limit of 1 MiB"},
        {"run good/plain --trace none/a.trace", "none/a.trace"},
        {"campaign good/plain --runs 0", "--runs \"0\""},
        {"campaign good/plain --runs 1,000", "plain digits"},
        {"campaign good/plain --seed 18446744073709551615 --runs 2", "past the last seed"},
        {"campaign good/plain --workers 0", "--workers"},
        {"campaign good/plain --for 10", "needs a unit"},
        {"campaign good/plain --shard 0/2", "counts from 1"},
        {"campaign good/plain --shard 3/2", "counts from 1"},
        {"campaign hangs/spin --out big.toml/out", "output folder big.toml/out"},
        {"campaign hangs/spin --out /proc", "output folder /proc"},
        {"campaign hangs/spin --junit none/junit.xml", "none/junit.xml"},
        {"replay empty.trace", "empty.trace"},
        {"show big.toml", "big.toml"},
        {"list >/dev/full", "standard output"},
        {"run good/plain >&-", "standard output"},
    };
    for (const auto& mistake : mistakes) {
        INFO(mistake.first);
        const Ran ran = work(mistake.first);
        CHECK(ran.status == 2);
        CHECK(ran.out.empty());
        CHECK_SAYS(ran.err, mistake.second);
    }
    CHECK_SAYS(work.shell("SUBJECT_TWICE=1 subject list").err, "two scenarios are named \"good/plain\"");
    CHECK(work.status("campaign --help") == 0);
}

}  // namespace runner_tests::commands
