// Contract V1, V5 and V6: what a run depends on, and how virtual time moves.
#include <set>

#include <sluice/scenario.hpp>

#include "support/bodies.hpp"

namespace sluice::testing::clock_test {

using namespace bodies;

// Its schedule, its ties and its draws all reach the events.
void busy_day(Simulation& sim) {
    sim.boot(application()).value();
    const auto works = [](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.yield("shared"));
        return scope.sleep(scope.random(4) * 1s);
    };
    for (int count = 4 + sim.random(4); count > 0; --count) {
        sim.submit(job(task<Lanes::Pair>(works, sleeps(1s)))
                       .under({.timeout = 2s, .retries = 2, .backoff = {.base = 1s, .cap = 4s, .jitter = true}}));
    }
    sim.advance(10s);
}

TEST_CASE("V1: a run is a function of the scenario, the seed and the options") {
    const Scenario scenario{"busy-day", busy_day};
    for (const Strategy strategy : all_strategies()) {
        std::set<std::uint64_t> digests;
        std::vector<Report> reports;
        for (std::uint64_t seed = 0; seed < 10; ++seed) {
            reports.push_back(run(scenario, {.seed = seed, .strategy = strategy}));
            digests.insert(reports.back().digest);
        }
        CHECK(digests.size() == 10);
        for (const std::uint64_t seed : {9, 4, 0, 7, 2}) {
            CHECK(run(scenario, {.seed = seed, .strategy = strategy}) == reports[seed]);
        }
    }
}

TEST_CASE("V1: the digest reads the time, the names and the text of events") {
    const auto digest_of = [](Duration when, const std::string& topic, const std::string& text) {
        Rig rig;
        rig.sim.advance(when);
        CHECK(rig.run([&](Scope& scope) -> Result<void> {
            scope.note(topic, text);
            return {};
        }));
        return rig.sim.finish().digest;
    };
    const std::uint64_t digest = digest_of(1s, "lid", "open");
    CHECK(digest_of(1s, "lid", "open") == digest);
    CHECK(digest_of(1s + 1ns, "lid", "open") != digest);
    CHECK(digest_of(1s, "door", "open") != digest);
    CHECK(digest_of(1s, "lid", "shut") != digest);
}

TEST_CASE("V1: virtual time starts at 0, is exact, and moves only when nothing is ready") {
    Rig rig{{.seed = 1, .strategy = Strategy::Random}};
    CHECK(rig.sim.now() == at(0s));
    auto napper = rig.sim.submit(sleeper(1ns));
    CHECK(rig.run([](Scope& scope) -> Result<Instant> {
        for (int count = 0; count < 100; ++count) {  // NOLINT(bugprone-inc-dec-in-conditions): only a loop
            SLUICE_TRY(scope.yield());
        }
        return scope.now();
    }) == at(0s));
    CHECK(rig.sim.settle(napper).has_value());
    CHECK(rig.sim.now() == at(1ns));
}

Lines order_under(const SimulationOptions& options, Duration delay) {
    Lines lines;
    Rig rig{options};
    for (const char* const name : {"a", "b", "c"}) {
        rig.sim.submit(task([&lines, name, delay](Scope& scope) -> Result<void> {
            SLUICE_TRY(scope.sleep(delay));
            lines.emplace_back(name);
            return {};
        }));
    }
    rig.sim.advance(delay);
    return lines;
}

TEST_CASE("V1: Fifo always takes the oldest, and Random reaches every order of ready jobs and of due timers") {
    for (const Duration delay : {0s, 1s}) {
        std::set<Lines> orders;
        for (std::uint64_t seed = 0; seed < 60; ++seed) {
            CHECK(order_under({.seed = seed, .strategy = Strategy::Fifo}, delay) == Lines{"a", "b", "c"});
            orders.insert(order_under({.seed = seed, .strategy = Strategy::Random}, delay));
        }
        CHECK(orders.size() == 6);
    }
}

TEST_CASE("V1: a sleep that ends exactly at its deadline can go either way, and one just short of it cannot") {
    for (const Strategy strategy : {Strategy::Random, Strategy::Mixed}) {
        std::set<bool> answers;
        for (std::uint64_t seed = 0; seed < 40; ++seed) {
            Rig rig{{.seed = seed, .strategy = strategy}};
            answers.insert(rig.run_under({.timeout = 1s}, sleeps(1s)).has_value());
            CHECK(rig.run_under({.timeout = 1s}, sleeps(1s - 1ns)).has_value());
            CHECK(rig.sim.now() == at(2s - 1ns));
            CHECK(rig.sim.finish().faults == 0);
        }
        CHECK(answers.size() == 2);
    }
}

TEST_CASE("V1: a job's draws do not depend on the schedule") {
    const auto drawn_under = [](Strategy strategy) {
        Rig rig{{.seed = 5, .strategy = strategy}};
        std::vector<Handle<std::uint64_t>> handles(8);
        for (auto& handle : handles) {
            handle = rig.sim.submit(task([](Scope& scope) -> Result<std::uint64_t> { return scope.random(~0ULL); }));
        }
        std::vector<std::uint64_t> drawn;
        for (auto& handle : handles) {
            drawn.push_back(rig.sim.settle(handle).value());
        }
        CHECK(std::set(drawn.begin(), drawn.end()).size() == 8);
        return drawn;
    };
    CHECK(drawn_under(Strategy::Fifo) == drawn_under(Strategy::Random));
}

TEST_CASE("a replay makes the recorded choices again, whatever the strategy was") {
    const Scenario scenario{"busy-day", busy_day};
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        const SimulationOptions options{.seed = seed, .strategy = Strategy::Random};
        Trace trace = record(scenario, options);
        CHECK(trace.report == run(scenario, options));
        CHECK(trace.report.choices > 0);
        trace.header.seed += 100;  // the draws are in the record too
        const Replay again = replay(scenario, trace).value();
        CHECK(again.diverged_at == std::nullopt);
        CHECK(again.trace.report == trace.report);
    }
}

TEST_CASE("a replay without its schedule choices is the Fifo run") {
    const Scenario scenario{"busy-day", busy_day};
    Trace trace = record(scenario, {.seed = 1, .strategy = Strategy::Random});
    trace.choices.clear();
    const Replay again = replay(scenario, trace).value();
    CHECK(again.diverged_at.has_value());
    CHECK(again.trace.report.choices == 0);
    CHECK(again.trace.report.digest == run(scenario, {.seed = 1, .strategy = Strategy::Fifo}).digest);
}

TEST_CASE("a replay of a changed program names the first event that differs") {
    const auto noting = [](std::string text) {
        return Scenario{"noting", [text = std::move(text)](Simulation& sim) {
                            sim.boot(application()).value();
                            sim.submit(task([text](Scope& scope) {
                                scope.note("lid", text);
                                return scope.yield();
                            }));
                            sim.advance(1s);
                        }};
    };
    const Trace trace = record(noting("open"));
    const Replay again = replay(noting("shut"), trace).value();
    REQUIRE(again.diverged_at.has_value());
    CHECK(trace.events.caption(*again.diverged_at).text == "open");
    CHECK(again.trace.events.caption(*again.diverged_at).text == "shut");
}

TEST_CASE("a replay refuses an option that it does not know, and names it") {
    const Scenario scenario{"busy-day", busy_day};
    Trace trace = record(scenario);
    trace.header.options["gravity"] = "low";
    CHECK(replay(scenario, trace).error().contains("gravity"));
}

TEST_CASE("V5: advance runs all that is due up to and including its end, and leaves the clock there") {
    Rig rig;
    auto handle = rig.sim.submit(task([](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.sleep(2s));
        return scope.submit(sleeper(0s)).await();
    }));
    rig.sim.advance(2s - 1ns);
    CHECK_FALSE(handle.done());
    CHECK(rig.sim.now() == at(2s - 1ns));
    rig.sim.advance(1ns);
    CHECK(handle.done());
    rig.sim.advance(1h);
    CHECK(rig.sim.now() == at(1h + 2s));
    CHECK_THROWS_AS(rig.sim.advance(-1ns), Misuse);
    rig.sim.advance(std::chrono::hours::max());
    CHECK(rig.sim.now() == Instant::max());
}

TEST_CASE("V5: settle runs until that handle has its answer, and no further") {
    Rig rig;
    auto later = rig.sim.submit(sleeper(5s));
    auto earlier = rig.sim.submit(sleeper(1s));
    CHECK(rig.run(sleeps(2s)).has_value());
    CHECK_FALSE(later.done());
    CHECK(rig.sim.settle(earlier).has_value());
    CHECK(rig.sim.now() == at(2s));
}

TEST_CASE("the scenario's own timers act at their time, booted or not") {
    Times times;
    Rig rig;
    auto handle = rig.sim.submit(sleeper(1min));
    rig.sim.after(2s, [&] { handle.cancel(); });
    rig.sim.after(5s, [&] { times.push_back(rig.sim.now()); });
    CHECK(rig.sim.settle(handle) == refused(Refusal::Cancelled));
    CHECK(rig.sim.now() == at(2s));
    rig.sim.stop();
    rig.sim.advance(1min);
    CHECK(times == Times{at(5s)});
}

TEST_CASE("V6: every report and trace says that it is simulated") {
    const Trace trace = record({"busy-day", busy_day});
    CHECK(trace.header.simulated);
    CHECK(trace.report.simulated);
    CHECK(Simulation{}.finish().simulated);
}

}  // namespace sluice::testing::clock_test
