#include <set>

#include "executor/generator.hpp"
#include "support.hpp"

namespace sluice::testing::exhaustive {

// A job of `steps` steps: its start, and one for each yield.
Body takes(int steps, const std::string& object = {}) {
    return [=](Scope& scope) -> Result<void> {
        for (int step = 1; step < steps; ++step) {
            SLUICE_TRY(scope.yield(object));
        }
        return {};
    };
}

Scenario together(std::vector<Body> bodies) {
    return scenario_of([bodies = std::move(bodies)](Simulation& sim) { run_together(sim, bodies); });
}

std::uint64_t interleavings(const Scenario& scenario, const Bounds& bounds = {}) {
    const Exhaustion result = exhaust(scenario, bounds);
    CHECK_MESSAGE(result.passed(), result.summary());
    CHECK(result.finished);
    return result.interleavings;
}

TEST_CASE("the interleavings of jobs that may touch anything are the multinomial") {
    for (const bool reduce : {false, true}) {
        CHECK(interleavings(together({takes(5)}), {.reduce = reduce}) == 1);
        CHECK(interleavings(together({takes(3), takes(3)}), {.reduce = reduce}) == 20);
        CHECK(interleavings(together({takes(2), takes(2), takes(2)}), {.reduce = reduce}) == 90);
        CHECK(interleavings(together({takes(1), takes(1), takes(1), takes(1)}), {.reduce = reduce}) == 24);
        CHECK(interleavings(together({takes(4, "x"), takes(3, "x")}), {.reduce = reduce}) == 35);
    }
}

TEST_CASE("no run is made twice") {
    std::set<std::string> orders;
    const Scenario scenario = scenario_of([&](Simulation& sim) {
        auto& order = sim.make<std::string>();
        std::vector<Body> bodies;
        for (const char letter : {'a', 'b', 'c'}) {
            bodies.emplace_back([letter, &order](Scope& scope) -> Result<void> {
                order += letter;
                SLUICE_TRY(scope.yield());
                order += letter;
                return {};
            });
        }
        run_together(sim, bodies);
        orders.insert(order);
    });
    const Exhaustion result = exhaust(scenario);
    CHECK(result.runs == 90);
    CHECK(orders.size() == 90);
    CHECK(result.complete);
    CHECK(result.coverage.starts_with("It finished, and covered every schedule"));
}

TEST_CASE("steps on different objects are taken in one order only") {
    // Of the 70 orders of s x x e and s y y e, the reduction keeps those in which no y comes right before an x.
    std::uint64_t kept = 0;
    std::string order = "aaaabbbb";
    do {
        std::string steps;
        std::map<char, int> taken;
        for (const char job : order) {
            steps += (job == 'a' ? "sxxe" : "syye")[taken[job]++];
        }
        kept += steps.contains("yx") ? 0 : 1;
    } while (std::ranges::next_permutation(order).found);

    const Scenario scenario = together({takes(4, "x"), takes(4, "y")});
    CHECK(interleavings(scenario, {.reduce = false}) == 70);
    CHECK(interleavings(scenario) == kept);
    CHECK(kept < 70);
}

TEST_CASE("the name of a library's wait is no promise about the code after it") {
    const auto waits_for = [](const char* name) -> Body {
        return [name](Scope& scope) -> Result<void> {
            for (int step = 1; step < 4; ++step) {
                SLUICE_TRY(scope.yield(name, Site::here()));
            }
            return {};
        };
    };
    CHECK(interleavings(together({waits_for("x"), waits_for("y")})) == 70);
}

TEST_CASE("a bound on preemptions leaves the known number, and says what it left out") {
    const Scenario scenario = together({takes(3), takes(3)});
    // Orders of aaabbb in 2, 3 and 4 blocks number 2, 4 and 8.
    CHECK(interleavings(scenario, {.preemptions = 0}) == 2);
    CHECK(interleavings(scenario, {.preemptions = 1}) == 6);
    CHECK(interleavings(scenario, {.preemptions = 2}) == 14);
    const Exhaustion bounded = exhaust(scenario, {.preemptions = 1});
    CHECK_FALSE(bounded.complete);
    CHECK(bounded.coverage.ends_with("It left out: runs with more than 1 preemption."));
    CHECK(exhaust(scenario, {.preemptions = 4}).complete);
}

TEST_CASE("faults and small draws are branches") {
    const Scenario faulty = scenario_of([](Simulation& sim) {
        for (std::uint64_t nth = 0; nth < 4; ++nth) {
            Hiccup{.least = 1s, .most = 1s}(sim, nth);
        }
    });
    CHECK(interleavings(faulty, {.faults = 0}) == 1);
    CHECK(interleavings(faulty, {.faults = 2}) == 1 + 4 + 6);
    CHECK_FALSE(exhaust(faulty, {.faults = 3}).complete);
    CHECK(exhaust(faulty, {.faults = 4}).complete);

    const Scenario drawing = scenario_of([](Simulation& sim) {
        sim.random(3);
        sim.random(10);
    });
    CHECK(interleavings(drawing, {.draws = 10}) == 30);
    CHECK(interleavings(drawing) == 3);
    CHECK(exhaust(drawing).coverage.contains("a draw with more than 4 values"));
}

TEST_CASE("a sleep that ends at its limit goes both ways") {
    const Exhaustion result = exhaust(together({[](Scope& scope) -> Result<void> {
        always(scope, scope.within(1s, sleeps(1s)).has_value(), "it woke");
        always(scope, false, "it timed out");
        return {};
    }}));
    CHECK(result.failures.size() == 2);
    CHECK(result.complete);
}

TEST_CASE("a search that is cut short says so") {
    const Scenario scenario = together({takes(3), takes(3)});
    CHECK(exhaust(scenario, {.runs = 20}).complete);
    const Exhaustion cut = exhaust(scenario, {.runs = 19});
    CHECK(cut.runs == 19);
    CHECK_FALSE(cut.finished);
    CHECK(cut.coverage.starts_with("It did not finish"));
    CHECK_FALSE(exhaust(scenario, {}, {.stop = [] { return true; }}).finished);
    CHECK(exhaust(scenario, {.depth = 2}).coverage.contains("after 2 choices"));
}

TEST_CASE("a job that polls is no livelock, even with no preemption") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        bool& flag = sim.make<bool>();
        run_together(sim, {[&flag](Scope& scope) -> Result<void> {
                               while (!flag) {
                                   SLUICE_TRY(scope.yield("flag"));
                               }
                               return {};
                           },
                           [&flag](Scope& /*scope*/) -> Result<void> {
                               flag = true;
                               return {};
                           }});
    });
    CHECK(interleavings(scenario, {.preemptions = 0}) == 2);
}

TEST_CASE("a scenario that changes between runs is reported") {
    int runs = 0;
    const Exhaustion result = exhaust(
        scenario_of([&](Simulation& sim) { run_together(sim, std::vector<Body>(runs++ == 0 ? 3 : 2, takes(2))); }));
    CHECK_FALSE(result.passed());
    CHECK_FALSE(result.finished);
}

TEST_CASE("an invariant sees the states between steps that would otherwise commute") {
    const Scenario scenario = scenario_of([](Simulation& sim) {
        auto& on = sim.make<std::array<bool, 2>>();
        sim.always("not both", [&on] { return !on[0] || !on[1]; });
        const auto blinks = [](bool& lamp, const char* name) -> Body {
            return [&lamp, name](Scope& scope) -> Result<void> {
                for (const bool state : {true, false, false}) {
                    SLUICE_TRY(scope.yield(name));
                    lamp = state;
                }
                return {};
            };
        };
        run_together(sim, {blinks(on[0], "x"), blinks(on[1], "y")});
    });
    CHECK(exhaust(scenario).failures.at(0).count == exhaust(scenario, {.reduce = false}).failures.at(0).count);
}

// A random program of a few jobs. Every run fails, with all that its jobs saw as the property's name.
struct Program {
    std::array<std::string, 2> variables;
    std::array<std::string, 3> seen;
    std::vector<Handle<void>> handles;

    void touch(int job, std::size_t variable) {
        seen[job] += variables[variable] + ",";
        variables[variable] += static_cast<char>('0' + job);
    }

    // As a lock or a channel of the library's does, it names one thing and lets its caller touch another.
    static Result<void> wait_elsewhere(Scope& scope, Site site = Site::here()) { return scope.yield("other", site); }

    Result<void> step(Scope& scope, int job, std::uint64_t what) {
        const std::size_t variable = what % 2;
        if (what < 12) {
            SLUICE_TRY(scope.yield(variable == 0 ? "x" : "y"));
        } else if (what < 14) {
            SLUICE_TRY(wait_elsewhere(scope));
        } else if (what < 16) {
            SLUICE_TRY(scope.sleep(1s));
        } else if (what == 16) {
            SLUICE_TRY(scope.yield("x"));
            handles[(job + 1) % handles.size()].cancel();
        } else if (what == 17) {
            SLUICE_TRY(scope.submit(task<Lanes::Serial>([](Scope& /*inner*/) { return Result<void>{}; })).await());
        } else if (what == 18) {
            SLUICE_TRY(scope.yield("x"));
            seen[job] += std::to_string(scope.random(2));
        } else {
            SLUICE_TRY(scope.yield());
        }
        touch(job, variable);
        return {};
    }
};

Scenario program(std::uint64_t number, int jobs, int steps) {
    return scenario_of([=](Simulation& sim) {
        Program& state = sim.make<Program>();
        for (int job = 0; job < jobs; ++job) {
            state.handles.push_back(sim.submit(task([=, &state](Scope& scope) -> Result<void> {
                detail::Generator generator{number, static_cast<std::uint64_t>(job)};
                for (int step = 0; step < steps; ++step) {
                    SLUICE_TRY(state.step(scope, job, generator.below(20)));
                }
                return {};
            })));
        }
        sim.advance(1min);
        always(sim, false, state.seen[0] + "/" + state.seen[1] + "/" + state.seen[2]);
    });
}

TEST_CASE("the reduction finds the same failures, under every bound on preemptions") {
    std::map<bool, std::uint64_t> runs;
    const auto compare = [&](const Scenario& scenario, std::optional<std::uint64_t> preemptions) {
        std::map<bool, std::set<std::string>> found;
        for (const bool reduce : {false, true}) {
            const Exhaustion result =
                exhaust(scenario, {.preemptions = preemptions, .reduce = reduce}, {.shrinking = {.runs = 0}});
            REQUIRE(result.finished);
            runs[reduce] += result.runs;
            for (const Finding& finding : result.failures) {
                found[reduce].insert(finding.trace.report.property);
            }
        }
        CHECK(found[false] == found[true]);
    };
    for (std::uint64_t number = 0; number < 12; ++number) {
        CAPTURE(number);
        compare(program(number, 2, 3), std::nullopt);
        compare(program(number + 100, 2, 4), 1 + (number % 3));
    }
    compare(program(200, 3, 2), 2);
    CHECK(runs[true] < runs[false]);
}

}  // namespace sluice::testing::exhaustive
