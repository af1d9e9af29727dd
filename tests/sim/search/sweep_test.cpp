#include <filesystem>

#include <sluice/trace_file.hpp>

#include "support.hpp"
#include "support/folder.hpp"

namespace sluice::testing::sweeps {

void check_one_failure(const Scenario& scenario, const Findings& findings, const std::string& property) {
    REQUIRE_MESSAGE(findings.failures.size() == 1, findings.summary());
    CHECK_FALSE(findings.passed());
    CHECK(findings.finished);
    CHECK(findings.failures[0].trace.report.property == property);
    CHECK(replays_exactly(scenario, findings.failures[0].trace));
}

// A child of the scenario's job has the lamp to switch on and off.
Scenario with_lamp(std::function<Result<void>(Scope&, bool&)> body) {
    return scenario_of([body = std::move(body)](Simulation& sim) {
        bool& lamp = sim.make<bool>();
        static_cast<void>(sim.settle(sim.submit(task([&](Scope& scope) {
            return scope.submit(task([&](Scope& inner) { return body(inner, lamp); })).await();
        }))));
        always(sim, !lamp, "the lamp is off");
    });
}

Result<void> flashes_once(Scope& scope, bool& lamp) {
    for (int round = 0; round < 5; ++round) {
        lamp = round == 3;
        SLUICE_TRY(scope.sleep(1s));
    }
    return {};
}

TEST_CASE("a cancel is tried as each wait begins and ends") {
    const Scenario scenario = with_lamp(flashes_once);
    const Findings findings = sweep(scenario, Sweep::Cancel);
    check_one_failure(scenario, findings, "the lamp is off");
    CHECK(findings.runs == 1 + (2 * 6));  // five sleeps and the parent's await
    CHECK(findings.failures[0].count == 2);
    CHECK(findings.failures[0].trace.report.faults == 1);
    CHECK(findings.coverage == "It tried a cancel at 12 of 12 points in 1 seed from 0.");
}

TEST_CASE("a cancel between a wake and the job's turn is tried too") {
    const Scenario scenario = with_lamp([](Scope& scope, bool& lamp) -> Result<void> {
        SLUICE_TRY(scope.sleep(1s));
        lamp = true;
        return scope.uninterrupted(5s, [&](Scope& inner) -> Result<void> {
            SLUICE_TRY(inner.sleep(1s));
            lamp = false;
            return {};
        });
    });
    const Findings findings = sweep(scenario, Sweep::Cancel);
    check_one_failure(scenario, findings, "the lamp is off");
    CHECK(findings.failures[0].trace.choices.back().label == "cancel as a wait ends at task");
}

TEST_CASE("a power loss is tried after each step") {
    const Scenario scenario = with_lamp(flashes_once);
    const Findings findings = sweep(scenario, Sweep::Crash);
    check_one_failure(scenario, findings, "the lamp is off");
    CHECK(findings.runs == 1 + run(scenario).steps);
    CHECK(findings.failures[0].count == 2);
}

TEST_CASE("a job that cleans up passes a sweep of cancels, but not one of power losses") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        bool& lamp = sim.make<bool>();
        const auto off = [&](Scope& scope) -> Result<void> {
            SLUICE_TRY(scope.sleep(1s));
            lamp = false;
            return {};
        };
        static_cast<void>(sim.settle(sim.submit(task([&](Scope& scope) { return flashes_once(scope, lamp); }, off))));
        always(sim, !lamp, "the lamp is off");
    });
    CHECK(sweep(scenario, Sweep::Cancel, 3).passed());
    CHECK_FALSE(sweep(scenario, Sweep::Crash).passed());
}

TEST_CASE("each fault is tried alone at each opportunity, however unlikely it is") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        for (std::uint64_t nth = 0; nth < 10; ++nth) {
            const Duration length = Hiccup{.one_in = 1'000'000'000}(sim, nth);
            always(sim, nth != 7 || length < 500ms, "in time");
        }
    });
    const Findings findings = sweep(scenario, Sweep::Fault);
    check_one_failure(scenario, findings, "in time");
    CHECK(findings.runs == 1 + (2 * 10));  // the shortest and the longest
    CHECK(values_of(findings.failures[0].trace, ChoiceKind::Fault) == std::vector<std::uint64_t>{500'000'000});
    CHECK(sweep(with_lamp(flashes_once), Sweep::Fault).coverage.starts_with("It found no point for a fault"));
}

template <Lanes Lane>
Scenario at_most_at_once(int most) {
    return scenario_of([most](Simulation& sim) {
        int& inside = sim.make<int>();
        for (int job = 0; job < 5; ++job) {
            sim.submit(task<Lane>([most, &inside](Scope& scope) -> Result<void> {
                always(scope, ++inside <= most, "few at once");
                SLUICE_TRY(scope.sleep(1s));
                --inside;
                return {};
            }));
        }
        sim.advance(1min);
    });
}

TEST_CASE("widening finds what leans on a lane as a lock") {
    for (const int most : {1, 4}) {
        const Scenario scenario = at_most_at_once<Lanes::Serial>(most);
        const Findings findings = sweep(scenario, Sweep::Widen, 2);
        check_one_failure(scenario, findings, "few at once");
        CHECK(findings.summary().contains(most == 1 ? "wider by 1\n" : "wider by 1000000\n"));
        CHECK(findings.coverage.ends_with("1 failure showed only with wider lanes."));
    }
    CHECK(sweep(at_most_at_once<Lanes::Serial>(5), Sweep::Widen, 2).passed());
    CHECK(sweep(at_most_at_once<Lanes::Pair>(1), Sweep::Widen)
              .coverage.ends_with("0 failures showed only with wider lanes."));
}

void lose_an_update(Simulation& sim) {
    sim.boot(application()).value();
    int& count = sim.make<int>();
    run_together(sim, {increments(count), increments(count)});
    sometimes(sim, count == 2, "both count");
    sometimes(sim, count == 3, "three count");
    always(sim, count == 2, "no update is lost");
    always(sim, sim.random(50) != 7, "not seven");
}

TEST_CASE("explore gives each distinct failure once, shrunk, and says what led to it") {
    const Findings findings = explore(lose_an_update, 400);
    CHECK(findings.runs == 400);
    CHECK_FALSE(findings);
    REQUIRE(findings.failures.size() == 2);
    const Finding& lost = findings.failures[findings.failures[0].trace.report.property == "not seven" ? 1 : 0];
    CHECK(lost.trace.report.choices == 0);
    CHECK(lost.count == findings.tallies[0].seen - findings.tallies[0].hit);
    const std::string summary = findings.summary();
    for (const char* part : {"400 simulated runs, 2 distinct failures", "no update is lost",
                             "Never true: \"three count\"", "a draw below 50 by the scenario: 7"}) {
        CHECK_MESSAGE(summary.contains(part), summary);
    }
    CHECK(explore([](Simulation& sim) { always(sim, true, "true"); }).passed());
    CHECK_THROWS_AS(static_cast<void>(explore(lose_an_update, 0)), Misuse);
}

TEST_CASE("explore ends at the first failure, or when it is told to") {
    const Findings fast = explore(lose_an_update, 400, {.first = {.seed = 50}, .fail_fast = true});
    CHECK(fast.runs == fast.failures.at(0).run);
    CHECK(fast.failures[0].trace.header.seed == 49 + fast.runs);
    CHECK_FALSE(fast.finished);
    int asked = 0;
    CHECK(explore(lose_an_update, 400, {.stop = [&] { return ++asked > 5; }}).runs == 5);
}

TEST_CASE("explore writes traces that replay, inside its folder whatever the scenario is called") {
    const TemporaryFolder folder;
    const Scenario scenario{"../a name/with parts", lose_an_update};
    const std::string path = explore(scenario, 20, {.out = folder / "new"}).failures.at(0).path;
    CHECK(std::filesystem::path{path}.parent_path() == folder / "new");
    CHECK(replays_exactly(scenario, read_trace(path).value()));
    CHECK(explore(scenario, 20, {.out = path + "/under a file"}).summary().contains("A trace was not saved"));
}

TEST_CASE("explore does not pass a scenario that keeps something between runs") {
    int runs = 0;
    const Findings drifting = explore([&](Simulation& sim) { sometimes(sim, ++runs % 2 == 0, "even"); });
    CHECK_FALSE(drifting.passed());
    CHECK(drifting.not_deterministic.starts_with("seed 0 gave two runs"));

    runs = 0;
    const Findings once = explore([&](Simulation& sim) { always(sim, ++runs != 50, "not the fiftieth"); });
    CHECK(once.not_deterministic.contains("no longer fails"));
}

}  // namespace sluice::testing::sweeps
