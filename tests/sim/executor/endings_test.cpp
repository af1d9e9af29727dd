// Contract V4 and V8: which failures are the same, and runs that do not end by themselves.
#include <sluice/describe.hpp>
#include <sluice/sim.hpp>

#include "support/bodies.hpp"

namespace sluice::testing::endings_test {

using namespace bodies;

Scenario in_job(std::function<void(Scope&)> act) {
    return {"test", [act = std::move(act)](Simulation& sim) {
                sim.boot(application()).value();
                std::ignore = sim.settle(sim.submit(task([&act](Scope& scope) -> Result<void> {
                    act(scope);
                    return {};
                })));
            }};
}

std::string property_of(const std::string& text) {
    return run(in_job([&](Scope&) { throw std::runtime_error(text); })).property;
}

TEST_CASE("V4: exceptions are one failure if they differ only in numbers") {
    CHECK(property_of("well 7 is dry") == "task: runtime_error: well # is dry");
    for (const std::string number : {"1234567", "-3", "0.25", "1.5e-07", "0xBEEF", "7ffd3a2c"}) {
        CHECK(property_of("well " + number + " is dry") == property_of("well 7 is dry"));
    }
    CHECK(property_of("well A1 is dry") != property_of("well B1 is dry"));
    CHECK(property_of("it is decade") != property_of("it is facade"));
}

TEST_CASE("V4: exceptions with other words or of other types are other failures, from a job or from the scenario") {
    const auto raise = [](int which) {
        switch (which) {
            case 0: throw std::runtime_error("bug A");
            case 1: throw std::runtime_error("bug B");
            case 2: throw std::logic_error("bug B");
            default: throw std::runtime_error("bug " + std::to_string(which));
        }
    };
    CHECK(explore(in_job([&](Scope& scope) { raise(scope.random(8)); }), 100).failures.size() == 4);
    CHECK(explore([&](Simulation& sim) { raise(sim.random(8)); }, 100).failures.size() == 4);
}

TEST_CASE("V1: an address in a message changes neither the digest nor a replay, and any other number does") {
    std::string word;
    const Scenario scenario = in_job([&](Scope& scope) {
        scope.note("buffer", "at " + word + ", again at " + word);
        always(scope, true, "it is at " + word);
        throw std::runtime_error("lost " + word);
    });
    const auto agree = [&](const std::string& first, const std::string& second) {
        word = first;
        const Trace recorded = record(scenario);
        CHECK(recorded.report.message.ends_with(first));
        word = second;
        const Replay again = replay(scenario, recorded).value();
        CHECK((again.trace.report.digest == recorded.report.digest) == !again.diverged_at);
        CHECK(describe_difference(recorded, "", again.trace, "").has_value() == again.diverged_at.has_value());
        return !again.diverged_at;
    };
    CHECK(agree("0x55d0c8a3f2b0", "0x7ffe12345678"));
    CHECK(agree("000055D0C8A3F2B0", "00007FFE12345678"));
    CHECK(agree("94355206992560", "140729203840632"));
    CHECK_FALSE(agree("0xdeadbeef", "0xdeadbeee"));
    CHECK_FALSE(agree("5000000000", "5000000001"));
}

void tick(Simulation& sim) {
    sim.after(25ms, [&sim] { tick(sim); });
}

Result<void> poll_for_ever(Scope& scope) {
    for (;;) {
        SLUICE_TRY(scope.sleep(1ns));
    }
}

// Each boots, and never ends.
std::vector<std::function<void(Simulation&)>> endless_bodies() {
    const auto loop = [](Simulation& sim, Duration stride) {
        for (;;) {
            try {
                sim.advance(stride);
            } catch (const std::exception& error) {
                FAIL_CHECK(error.what());
                return;
            }
        }
    };
    return {[=](Simulation& sim) { loop(sim, 1s); },
            [=](Simulation& sim) { loop(sim, 0s); },
            [=](Simulation& sim) {
                tick(sim);
                loop(sim, 1s);
            },
            [](Simulation& sim) {
                for (;;) {
                    std::ignore = sim.settle(sim.submit(task(sleeps(1s))));
                }
            },
            [](Simulation& sim) { std::ignore = sim.settle(sim.submit(task(poll_for_ever))); },
            [](Simulation& sim) {
                sim.submit(task(sleeps(1min), poll_for_ever));  // the final stop waits for this cleanup
                sim.advance(1s);
            }};
}

TEST_CASE("V8: a run that has failed is halted, keeps its verdict, and replays") {
    for (const auto& body : endless_bodies()) {
        const Scenario scenario{"test", [&](Simulation& sim) {
                                    sim.boot(application()).value();
                                    always(sim, false, "the work is done");
                                    body(sim);
                                }};
        const Trace trace = record(scenario);
        CHECK(trace.report.property == "the work is done");
        CHECK(trace.report.steps <= 10'000);
        CHECK_FALSE(replay(scenario, trace).value().diverged_at);
    }
}

TEST_CASE("V8: a run that reaches max_steps is unfinished, and replays with no option") {
    for (const auto& body : endless_bodies()) {
        const Scenario scenario{"test", [&](Simulation& sim) {
                                    sim.boot(application()).value();
                                    body(sim);
                                }};
        const Trace trace = record(scenario, {.max_steps = 100});
        CHECK(trace.report.verdict == Verdict::Unfinished);
        CHECK(trace.report.message == "the run had not ended after 100 steps");
        CHECK_FALSE(replay(scenario, trace).value().diverged_at);
    }
}

TEST_CASE("V8: max_steps changes nothing in a run that keeps within it") {
    const Scenario scenario = in_job([](Scope& scope) { std::ignore = scope.sleep(1s); });
    const Report unbounded = run(scenario);
    CHECK(run(scenario, {.max_steps = unbounded.steps}) == unbounded);
    CHECK(run(scenario, {.max_steps = unbounded.steps - 1}).verdict == Verdict::Unfinished);
}

TEST_CASE("V8: a simulation outside a scenario goes on after a failure, and throws only at max_steps") {
    Rig rig{{.max_steps = 20'000}};
    rig.expected = Verdict::PropertyFailed;
    always(rig.sim, false, "it holds");
    tick(rig.sim);
    rig.sim.advance(25ms * 15'000);
    CHECK(rig.sim.booted());
    CHECK_THROWS_AS(rig.sim.advance(1h), Misuse);
}

}  // namespace sluice::testing::endings_test
