// Files that release 0.1.0 wrote from the subject's scenarios. They are never made again.
#include <doctest/doctest.h>

#include <sluice/trace_file.hpp>

#include "program.hpp"

namespace runner_tests::releases {

struct OldDesk : Workspace {
    OldDesk() { REQUIRE(shell("cp '" FIRST_RELEASE_FILES "'/* .").status == 0); }
};

TEST_CASE("a trace of an earlier release reproduces its failure, says where it is from, and shrinks to a new one") {
    const OldDesk work;
    const std::vector<std::pair<std::string, std::string>> traces{
        {"exception.trace", "Probe: runtime_error: bug A"},
        {"assertion.trace", "SIGABRT in Probe: Assertion `drawn != 7' failed at subject_verdicts.cpp:"},
        {"failure-then-crash.trace", "the shutter is closed"},
        {"bit-flip.trace", "the value is right"}};
    for (const auto& old : traces) {
        INFO(old.first);
        const Ran replayed = work("replay " + old.first);
        CHECK(replayed.status == 1);
        CHECK_SAYS(replayed.out, "is from an earlier release, 0.1.0");

        const nlohmann::json shrunk = work("shrink " + old.first + " --out new.trace --runs 10 --json").json();
        CHECK_SAYS(shrunk["property"], old.second);
        CHECK(shrunk["earlier_release"] == "0.1.0");
        CHECK_SAYS(work("replay new.trace").out, "replayed exactly");
    }
}

TEST_CASE("a trace of an earlier release diverges if the run ends in another way") {
    const OldDesk work;
    for (const char* const other : {"good/plain", "changes/pump", "several/assertions"}) {
        const Ran ran = work(std::string{"replay exception.trace --scenario "} + other);
        CHECK(ran.status == 3);
        CHECK_SAYS(ran.out, "from an earlier release");
    }
}

TEST_CASE("only a trace of an earlier release may have other events, whatever its build says") {
    const Workspace work;
    const std::string path = work.shell("subject run changes/pump --trace a.trace >&2; printf %s \"$PWD/a.trace\"").out;
    sluice::Trace trace = sluice::read_trace(path).value();
    trace.events.record({.kind = sluice::EventKind::Note}, {"an event", "that this release does not have"});
    const auto status = [&] {
        REQUIRE(sluice::write_trace(path, trace).has_value());
        return work.status("replay a.trace");
    };
    CHECK(status() == 3);
    trace.header.build.clear();  // as the library writes it
    CHECK(status() == 3);
    trace.header.options["release"] = "0.10.0";
    CHECK(status() == 3);
    trace.header.options.erase("release");
    CHECK(status() == 1);
}

TEST_CASE("the shards of an earlier release still merge") {
    const Ran ran = OldDesk{}("merge . --require-coverage --json");
    CHECK(ran.status == 0);
    CHECK(ran.json()["runs"] == 40);
}

}  // namespace runner_tests::releases
