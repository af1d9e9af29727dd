#include "support.hpp"

#include "reorderings.hpp"
#include "runs/plan.hpp"

namespace sluice::testing::shrinking {

using Values = std::vector<std::uint64_t>;

Trace shrunk(const Scenario& scenario, const Trace& failed) {
    const auto result = shrink(scenario, failed);
    REQUIRE_MESSAGE(result.has_value(), result.error());
    CHECK(result->finished);
    CHECK(result->trace.report.verdict == failed.report.verdict);
    CHECK(result->trace.report.property == failed.report.property);
    CHECK(replays_exactly(scenario, result->trace));
    return result->trace;
}

Trace shrunk(const Scenario& scenario, std::uint64_t seed = 0) {
    return shrunk(scenario, first_failure(scenario, {.seed = seed}));
}

// The oldest-first order runs the two writers one after the other, so it takes two choices to lose an update.
void race_to_count(Simulation& sim, int bystanders) {
    int& count = sim.make<int>();
    int& other = sim.make<int>();
    std::vector<Body> bodies(bystanders, increments(other));
    bodies.push_back(increments(count));
    bodies.emplace_back([&count](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.yield());
        SLUICE_TRY(scope.yield());
        return increments(count)(scope);
    });
    run_together(sim, bodies);
    always(sim, count == 2, "no update is lost");
}

Scenario threshold_at(std::uint64_t edge) {
    return scenario_of([edge](Simulation& sim) { always(sim, sim.random(std::uint64_t{1'000'000}) < edge, "small"); });
}

Scenario tolerating(Duration longest) {
    return scenario_of([longest](Simulation& sim) {
        for (std::uint64_t nth = 0; nth < 40; ++nth) {
            const Duration length = Hiccup{}(sim, nth);
            always(sim, nth < 5 || length <= longest, "in time");
        }
    });
}

TEST_CASE("one draw says nothing about the next") {
    std::vector<int> pairs(64);
    for (std::uint64_t seed = 0; seed < 64; ++seed) {
        Simulation sim{{.seed = seed}};
        for (int pair = 0; pair < 100; ++pair) {
            const int first = sim.random(8);
            ++pairs[(first * 8) + sim.random(8)];
        }
    }
    CHECK(std::ranges::min(pairs) > 60);
    CHECK(std::ranges::max(pairs) < 140);
}

TEST_CASE("a draw shrinks to the edge of its failure") {
    CHECK(values_of(shrunk(threshold_at(123'456)), ChoiceKind::Draw) == Values{123'456});
}

TEST_CASE("of many faults one is left, as early and as short as it can be") {
    const Trace trace = shrunk(tolerating(300ms));
    REQUIRE(trace.choices.size() == 1);
    CHECK(trace.choices[0].key.nth == 5);
    CHECK(trace.choices[0].value == 300'000'001);
    CHECK(trace.choices[0].label == "hiccup at the test");
}

TEST_CASE("two short faults give way to one long one") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        Duration total{};
        for (std::uint64_t nth = 0; nth < 40; ++nth) {
            total += Hiccup{}(sim, nth);
        }
        always(sim, total < 1s, "in time");
    });
    CHECK(values_of(shrunk(scenario), ChoiceKind::Fault) == Values{1'000'000'000});
}

TEST_CASE("a drawn list shrinks to the one item that matters") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        for (int items = sim.random(30); items > 0; --items) {
            const int row = sim.random(8);
            const int column = sim.random(12);
            always(sim, row < 6 || column < 10, "the well is in reach");
        }
    });
    for (const std::uint64_t seed : {0, 100, 200}) {
        CHECK(values_of(shrunk(scenario, seed), ChoiceKind::Draw) == Values{1, 6, 10});
    }
}

TEST_CASE("faults, schedule and workload shrink together") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        const int bystanders = sim.random(12);
        bool disturbed = false;
        for (std::uint64_t nth = 0; nth < 10; ++nth) {
            disturbed = Hiccup{}(sim, nth) > 10ms || disturbed;
        }
        if (disturbed) {
            race_to_count(sim, bystanders);
        }
    });
    for (const std::uint64_t seed : {0, 100, 200, 300}) {
        const Trace trace = shrunk(scenario, seed);
        CHECK(values_of(trace, ChoiceKind::Draw) == Values{0});
        CHECK(values_of(trace, ChoiceKind::Fault) == Values{10'000'001});
        CHECK(values_of(trace, ChoiceKind::Schedule).size() == 1);
    }
}

TEST_CASE("each bundled bug comes back with at most 3 faults and 10 choices") {
    std::size_t bugs = 0;
    for (const Scenario& scenario : scenarios()) {
        // The reorders need a choice for each job that is overtaken.
        if (scenario.name.ends_with("/buggy") && !scenario.name.starts_with("reorder")) {
            CAPTURE(scenario.name);
            const Report report = shrunk(scenario).report;
            CHECK(report.faults <= 3);
            CHECK(report.choices <= 10);
            ++bugs;
        }
    }
    CHECK(bugs >= 13);
}

TEST_CASE("shrinking does not slip to a simpler failure of another property") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        const int value = sim.random(1000);
        always(sim, value >= 10, "not tiny");
        always(sim, value < 20, "not large");
    });
    const Trace failed = first_failure(scenario);
    REQUIRE(failed.report.property == "not large");
    CHECK(values_of(shrunk(scenario, failed), ChoiceKind::Draw) == Values{20});
}

TEST_CASE("each limit on effort ends shrinking, with a trace that still fails") {
    const Scenario scenario = scenario_of([](Simulation& sim) { race_to_count(sim, 8); });
    const Trace failed = first_failure(scenario, {.strategy = Strategy::Random});
    int asked = 0;
    for (const Effort& effort :
         {Effort{.runs = 4}, Effort{.steps = 100}, Effort{.stop = [&] { return ++asked > 3; }}}) {
        const Shrunk result = shrink(scenario, failed, effort).value();
        CHECK_FALSE(result.finished);
        CHECK(result.runs <= 5);
        CHECK(result.trace.report.property == "no update is lost");
        CHECK(replays_exactly(scenario, result.trace));
    }
    CHECK(shrink(scenario, failed)->trace.choices == shrink(scenario, failed)->trace.choices);
}

TEST_CASE("a crash shrinks through a trial that only gives back its plan") {
    const Scenario scenario = tolerating(300ms);
    const Trial dying = [&](const Plan& plan) {
        Result<Trace, std::string> trace = follow(scenario, plan);
        if (trace->report.verdict != Verdict::Passed) {
            *trace = {.header = plan.header, .choices = plan.choices, .report = {.verdict = Verdict::Crashed}};
        }
        return trace;
    };
    Trace crashed = first_failure(scenario);
    crashed.report = {.verdict = Verdict::Crashed};
    CHECK(values_of(shrink(dying, crashed).value().trace, ChoiceKind::Fault) == Values{300'000'001});
}

TEST_CASE("a trace that cannot be shrunk says why") {
    const Scenario scenario = threshold_at(10);
    Trace trace = first_failure(scenario);
    CHECK(shrink(threshold_at(1'000'000), trace).error().ends_with("\"small\", and now ends as passed"));
    CHECK(shrink(scenario, record(threshold_at(1'000'000))).error().starts_with("its run passed"));
    trace.header.options["colour"] = "blue";
    CHECK(shrink(scenario, trace).error().contains("colour = blue"));
    trace.header.simulated = false;
    CHECK(regress(scenario, trace).error().contains("production"));
}

TEST_CASE("a recorder gets what a trace would hold") {
    struct Copy final : Recorder {
        Trace trace;
        void record(const Event& event, const Caption& caption) override { trace.events.record(event, caption); }
        void chose(const Choice& choice) override { trace.choices.push_back(choice); }
    };
    const Scenario scenario = scenario_of([](Simulation& sim) { race_to_count(sim, 1 + sim.random(3)); });
    const SimulationOptions options{.seed = 5, .strategy = Strategy::Random};
    Copy first;
    first.trace.header = header_of(scenario, options);
    first.trace.report = record(scenario, options, first);
    CHECK(replays_exactly(scenario, first.trace));
    Copy second;
    CHECK(follow(scenario, {first.trace.header, first.trace.choices}, second) == first.trace.report);
    CHECK(second.trace.choices == first.trace.choices);
}

TEST_CASE("a regression fails at once while the bug is there, and passes when it is gone") {
    const Trace trace = shrunk(tolerating(300ms));
    const Regression unfixed = regress(tolerating(300ms), trace).value();
    CHECK(unfixed.runs == 1);
    CHECK(unfixed.failure.value().report == trace.report);

    const Regression fixed = regress(tolerating(1s), trace).value();
    CHECK(fixed.runs == 500);
    CHECK_FALSE(fixed.failure.has_value());
    CHECK(fixed.warning().empty());
}

TEST_CASE("a regression sees through a fix that only moves the edge") {
    for (const auto& [before, after] :
         {std::pair{tolerating(300ms), tolerating(900ms)}, std::pair{threshold_at(1000), threshold_at(1500)}}) {
        const Regression regression = regress(after, shrunk(before)).value();
        CHECK(regression.runs > 1);
        CHECK(replays_exactly(after, regression.failure.value()));
    }
}

TEST_CASE("a regression finds a race again that an added job has moved") {
    const Trace trace = shrunk(scenario_of([](Simulation& sim) { race_to_count(sim, 0); }));
    const Regression regression = regress(scenario_of([](Simulation& sim) { race_to_count(sim, 3); }), trace).value();
    CHECK(regression.runs > 1);
    CHECK(regression.failure.value().report.property == "no update is lost");
}

TEST_CASE("a regression tells which hints no longer apply") {
    const Regression regression = regress(threshold_at(1'000'000), shrunk(tolerating(300ms))).value();
    CHECK_FALSE(regression.failure.has_value());
    CHECK(regression.unused.size() == 1);
    CHECK(regression.warning().starts_with("the hints no longer apply (hiccup at the test)"));
}

TEST_CASE("an order in which one job overtakes a hundred shrinks to one hold") {
    const Scenario scenario = shapes::reordering("plain", shapes::nothing, shapes::nothing);
    const Trace small = shrunk(scenario);
    REQUIRE(small.choices.size() == 1);
    CHECK(small.choices[0].label == "hold each Setter before it touches b, until nothing else is ready");
    CHECK(small.report.choices == 1);
    CHECK(small.what_if.contains("Its schedule is to hold each Setter"));

    const Trace unnamed = shrunk(shapes::reordering("unnamed", shapes::nothing, shapes::nothing, 99, {"", ""}));
    REQUIRE(unnamed.choices.size() == 1);
    CHECK(unnamed.choices[0].label == "hold each Setter at its wait number 2, until nothing else is ready");
}

TEST_CASE("a hold from an old trace makes no livelock of a fix that polls") {
    const Trace old = shrunk(shapes::reordering("plain", shapes::nothing, shapes::nothing));
    const Scenario polling{"fixed", [](Simulation& sim) {
                               auto& shared = sim.make<shapes::Shared>();
                               const Body await_b = [&shared](Scope& scope) -> Result<void> {
                                   while (shared.b == 0) {
                                       SLUICE_TRY(scope.yield());
                                   }
                                   return {};
                               };
                               races::Parent parent;
                               const Body touch_b_often = [](Scope& scope) -> Result<void> {
                                   for (int touch = 0; touch < 20; ++touch) {
                                       SLUICE_TRY(scope.yield("b"));
                                   }
                                   return {};
                               };
                               parent.add(shapes::Setter{{}, &shared, touch_b_often, {}});
                               parent.add(shapes::Checker{{}, &shared, await_b, {}});
                               races::run(sim, std::move(parent));
                           }};
    Plan plan{.header = old.header, .choices = old.choices};
    plan.header.options["step-limit"] = "800";
    const Trace again = follow(polling, plan).value();
    CHECK(again.report.verdict == Verdict::Passed);
    CHECK(again.report.steps > 100);
    CHECK(replays_exactly(polling, again));
}

TEST_CASE("shrinking does next to no work that its runs do not count") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        for (int draw = 0; draw < 3000; ++draw) {
            sim.random(100);
        }
        always(sim, sim.random(100) == 0, "the last draw is 0");
    });
    // An edit that needs no run costs a step for each choice, so this is enough for a hundred of them.
    const Shrunk result = shrink(scenario, first_failure(scenario), {.steps = 300'000}).value();
    CHECK(result.finished);
    CHECK(result.runs < 100);
    CHECK(std::ranges::count(values_of(result.trace, ChoiceKind::Draw), 0) == 3000);
}

}  // namespace sluice::testing::shrinking
