#include <set>

#include "reorderings.hpp"
#include "support.hpp"

namespace sluice::testing::strategies {

const Scenario& bundled(std::string_view name) {
    const auto found = std::ranges::find(scenarios(), name, &Scenario::name);
    REQUIRE(found != scenarios().end());
    return *found;
}

// Up to `most` runs from each of `starts` seeds.
double mean_runs_to_fail(const Scenario& scenario, Strategy strategy, std::uint64_t starts, std::uint64_t most) {
    std::uint64_t runs = 0;
    for (std::uint64_t start = 0; start < starts; ++start) {
        SimulationOptions options{.seed = start * 10'000, .strategy = strategy};
        for (++runs; options.seed % 10'000 < most && run(scenario, options).verdict == Verdict::Passed; ++runs) {
            ++options.seed;
        }
    }
    return static_cast<double>(runs) / static_cast<double>(starts);
}

TEST_CASE("Mixed finds the races in no more runs than the published searches") {
    CHECK(mean_runs_to_fail(bundled("reorder-10/buggy"), Strategy::Mixed, 20, 100) <= 17);
    CHECK(mean_runs_to_fail(bundled("reorder-100/buggy"), Strategy::Mixed, 20, 200) <= 30);
    CHECK(mean_runs_to_fail(bundled("stop-race/buggy"), Strategy::Mixed, 20, 200) <= 36);
    CHECK(mean_runs_to_fail(bundled("stack/buggy"), Strategy::Mixed, 20, 100) <= 10);
    CHECK(mean_runs_to_fail(bundled("lock-order/buggy"), Strategy::Mixed, 20, 100) <= 13);
}

// Each bound is about twice the mean that docs/search.md gives.
void check_runs_to_fail(const std::vector<Scenario>& all, const std::vector<std::uint64_t>& bounds) {
    REQUIRE(all.size() == bounds.size());
    for (std::size_t at = 0; at < all.size(); ++at) {
        CAPTURE(all[at].name);
        const std::uint64_t starts = std::clamp<std::uint64_t>(1500 / bounds[at], 4, 12);
        CHECK(mean_runs_to_fail(all[at], Strategy::Mixed, starts, 5 * bounds[at]) <= static_cast<double>(bounds[at]));
    }
}

TEST_CASE("Mixed finds races of other shapes") {
    check_runs_to_fail(shapes::all(), {320, 140, 18, 270, 1600, 180, 10, 130, 62, 14, 140, 38});
}

TEST_CASE("Mixed finds a race between two objects whatever its jobs did before") {
    std::vector<Scenario> all = shapes::reorderings();
    all.resize(7);
    check_runs_to_fail(all, {15, 28, 20, 24, 30, 24, 28});
}

TEST_CASE("each strategy finds the kind of race that it is for, where Random does not") {
    const std::vector<std::pair<Strategy, Scenario>> cases{{Strategy::Pct, shapes::exact_order("aaaaabbbbbbbbbbaaaaa")},
                                                           {Strategy::Pos, shapes::straggler(10)},
                                                           {Strategy::Surw, bundled("reorder-10/buggy")}};
    for (const auto& one : cases) {
        CAPTURE(one.second.name);
        const double random = mean_runs_to_fail(one.second, Strategy::Random, 1, 600);
        CHECK(random > 600);
        CHECK(mean_runs_to_fail(one.second, one.first, 3, 600) < 300);
    }
}

TEST_CASE("Surw takes every order of one object's accesses equally often") {
    // Random would put the b first in half of its runs.
    std::map<std::string, int> orders;
    const Scenario scenario = shapes::family(
        "orders",
        [](auto& shared) { return std::vector{shapes::writes(shared, 'a', 4), shapes::writes(shared, 'b', 1)}; },
        [&](const auto& shared) { return ++orders[shared.order] > 0; });
    std::map<std::string, int> drawn;
    for (std::uint64_t seed = 0; seed < 1000; ++seed) {
        const Trace trace = record(scenario, {.seed = seed, .strategy = Strategy::Surw});
        orders.clear();  // of the profile's run too
        REQUIRE(replays_exactly(scenario, trace));
        ++drawn[orders.begin()->first];
    }
    CHECK(drawn.size() == 5);
    for (const auto& [order, count] : drawn) {
        CHECK(count > 150);
        CHECK(count < 250);
    }
}

TEST_CASE("the fixed twins of the races pass") {
    for (const char* name : {"reorder-10/fixed", "stop-race/fixed", "stack/fixed", "lock-order/fixed"}) {
        const Findings findings = explore(bundled(name), 200);
        CHECK_MESSAGE(findings.passed(), findings.summary());
    }
}

std::uint64_t bare_digest(const Scenario& scenario, const SimulationOptions& options) {
    Simulation sim{options};
    scenario.body(sim);
    return sim.finish().digest;
}

TEST_CASE("one seed gives one run, whatever ran before, and its trace replays") {
    const std::vector<Scenario> some{bundled("reorder-10/buggy"), shapes::timer_ties(5),
                                     shapes::cancel_at_completion()};
    for (const Strategy strategy : all_strategies()) {
        CAPTURE(to_string(strategy));
        std::vector<std::pair<std::uint64_t, std::uint64_t>> digests;
        for (std::uint64_t seed = 0; seed < 24; ++seed) {
            const SimulationOptions options{.seed = seed, .strategy = strategy};
            digests.emplace_back(run(some[seed % 3], options).digest, bare_digest(some[seed % 3], options));
            CHECK((digests.back().first == digests.back().second || strategy == Strategy::Surw));
        }
        CHECK(std::set(digests.begin(), digests.end()).size() >= (strategy == Strategy::Fifo ? 3 : 20));
        for (std::uint64_t seed = 24; seed-- > 0;) {
            const SimulationOptions options{.seed = seed, .strategy = strategy};
            CHECK(bare_digest(some[seed % 3], options) == digests[seed].second);
            const Trace trace = record(some[seed % 3], options);
            CHECK(trace.report.digest == digests[seed].first);
            CHECK(replays_exactly(some[seed % 3], trace));
        }
    }
}

// The numbers are from one build. They hold every other compiler and machine to it.
TEST_CASE("a seed gives the same schedule in every build") {
    const std::map<Strategy, std::uint64_t> known{{Strategy::Random, 563962},
                                                  {Strategy::Pct, 464672},
                                                  {Strategy::Pos, 372114},
                                                  {Strategy::Surw, 593221},
                                                  {Strategy::Mixed, 739513}};
    for (const auto& [strategy, expected] : known) {
        std::uint64_t hash = 0;
        for (std::uint64_t seed = 0; seed < 40; ++seed) {
            const Scenario scenario = seed % 2 == 0 ? bundled("reorder-10/buggy") : shapes::cancel_at_completion();
            for (const Choice& choice : record(scenario, {.seed = seed, .strategy = strategy}).choices) {
                hash = detail::combine(hash, choice.value);
            }
        }
        CHECK(hash % 1'000'000 == expected);
    }
}

Scenario polling(int needed, int steps) {
    return shapes::family("polling", [=](shapes::Shared& shared) {
        const Body poll = [=, &shared](Scope& scope) -> Result<void> {
            while (std::cmp_less(shared.order.size(), needed)) {
                SLUICE_TRY(scope.yield("flag"));
            }
            return {};
        };
        return std::vector{poll, shapes::writes(shared, 'a', steps), poll, shapes::writes(shared, 'b', steps)};
    });
}

TEST_CASE("no strategy makes a livelock of jobs that poll, or hides a real one") {
    for (const Strategy strategy : all_strategies()) {
        CAPTURE(to_string(strategy));
        for (std::uint64_t seed = 0; seed < 24; ++seed) {
            const SimulationOptions tight{.seed = seed, .strategy = strategy, .step_limit = 400};
            CHECK(run(polling(40, 20), tight).verdict == Verdict::Passed);
            CHECK(run(polling(41, 20), tight).verdict == Verdict::Livelock);
        }
        CHECK(run(polling(40, 20), {.strategy = strategy}).steps < 20'000);
    }
}

// The answer is lost only if it comes at the very nanosecond of the limit, and then wins the tie.
Scenario stalling() {
    return scenario_of([](Simulation& sim) {
        auto job = sim.submit(task([&sim](Scope& scope) {
            const Result<void> answered = scope.within(700ms, [&sim](Scope& inner) -> Result<void> {
                SLUICE_TRY(inner.sleep(100ms));
                return inner.sleep(Hiccup{.delays_host = true}(sim, 0));
            });
            always(scope, !answered || scope.now() < at(700ms), "an answer comes before its limit");
            return Result<void>{};
        }));
        sim.settle(job).value();
    });
}

TEST_CASE("a delay is aimed at a deadline") {
    CHECK(mean_runs_to_fail(stalling(), Strategy::Mixed, 20, 500) < 40);
    CHECK(mean_runs_to_fail(stalling(), Strategy::Random, 1, 500) > 500);
    const Exhaustion every = exhaust(stalling());
    CHECK(values_of(every.failures.at(0).trace, ChoiceKind::Fault) == std::vector<std::uint64_t>{600'000'000});
}

}  // namespace sluice::testing::strategies
