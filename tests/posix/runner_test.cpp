// Guests under the runner: other people's libraries, a process for each run, sanitizers and sluice-preempt.
#include <doctest/doctest.h>

#include "runner/program.hpp"

namespace runner_tests::guests {

// It gives each failure by its scenario, once that has replayed exactly in a new process.
std::map<std::string, nlohmann::json> failures_of(const Workspace& desk, const std::string& command) {
    const Ran ran = desk.shell(command + " --json");
    std::map<std::string, nlohmann::json> failures;
    const nlohmann::json report = ran.json();
    CHECK_MESSAGE(report.at("nondeterministic").empty(), ran.out);
    for (const nlohmann::json& failure : report.at("failures")) {
        CHECK(failures.emplace(failure.at("scenario"), failure).second);
        const Ran again = desk.shell(failure.at("replay"));
        CHECK_SAYS(again.out, "replayed exactly");
    }
    CHECK(ran.status == (failures.empty() ? 0 : 1));
    return failures;
}

TEST_CASE("other people's libraries pass without faults, and replay exactly in a new process") {
    const Workspace desk;
    CHECK(failures_of(desk, THIRD_PARTY " campaign --exclude '*/late-*' --runs 100 --require-coverage").empty());
    for (const std::string name :
         {"asio/relay", "libmodbus/rtu", "libmodbus/tcp", "libmosquitto/publish", "libserialport/shutter"}) {
        CHECK_SAYS(
            desk.shell(THIRD_PARTY " run " + name + " --seed 7 --trace t >/dev/null && " THIRD_PARTY " replay t").out,
            "replayed exactly");
    }
}

TEST_CASE("a campaign finds libmodbus's two bugs, and shrinks each to one fault") {
    auto failures = failures_of({}, THIRD_PARTY " campaign 'libmodbus/late-*' --runs 100");
    CHECK(failures["libmodbus/late-rtu"]["property"] == "a value is its register's");
    CHECK(failures["libmodbus/late-tcp"]["property"] == "it recovers");
    CHECK((failures["libmodbus/late-rtu"]["faults"] == 1 && failures["libmodbus/late-tcp"]["faults"] == 1));
}

TEST_CASE("a library that keeps state is reported, and with a process for each run every search finds its bug") {
    const Workspace desk;
    const Ran shared = desk("campaign lazy --runs 100");
    CHECK(shared.status == 3);
    CHECK_SAYS(shared.out, "NOT DETERMINISTIC");
    CHECK_SAYS(shared.out, "--fork-each-run");
    for (const std::string search : {"campaign lazy --runs 100", "campaign lazy --runs 100 --strategy surw",
                                     "exhaust lazy", "sweep lazy-with-faults --kind fault --seeds 20"}) {
        CAPTURE(search);
        const auto failures = failures_of(desk, "subject " + search + " --fork-each-run");
        REQUIRE(failures.size() == 1);
        CHECK(failures.begin()->second.at("choices") <= 3);
    }
}

#ifdef SUBJECT_IS_SANITIZED
TEST_CASE("AddressSanitizer's report from a guest's thread is the run's failure") {
    const Ran ran = Workspace{}("run overflow");
    CHECK(ran.status == 1);
    CHECK_SAYS(ran.out, "sanitizer error: heap-buffer-overflow");
}
#endif

#ifdef PREEMPTED
TEST_CASE("with sluice-preempt, an increment is lost unless it is locked or atomic, and a bare spin ends") {
    const auto failures = failures_of({}, PREEMPTED " campaign --runs 300");
    CHECK((failures.size() == 2 && failures.contains("plain/buggy") && failures.contains("atomic/buggy")));
}
#endif

}  // namespace runner_tests::guests
