// The RapidCheck adapter: what its generators give, and how a generated case is kept, replayed and shrunk.
#include <tuple>

#include <sluice/models/sensor.hpp>
#include <sluice/rapidcheck.hpp>
#include <sluice/search.hpp>
#include <sluice/sim.hpp>
#include <sluice/trace_file.hpp>

#include "support/property.hpp"
#include "support/rig.hpp"
#include "traces/support.hpp"

namespace sluice::testing::generators_test {

std::size_t steps_in(const std::vector<TreeStep>& steps) {
    std::size_t count = steps.size();
    for (const TreeStep& step : steps) {
        count += steps_in(step.steps) + steps_in(step.cleanup);
    }
    return count;
}

std::vector<std::string> cases_in(const Trace& trace) {
    std::vector<std::string> shown;
    for (std::size_t index = 0; index < trace.events.size(); ++index) {
        if (trace.events.caption(index).name == Name{"generated"}) {
            shown.emplace_back(trace.events.caption(index).text);
        }
    }
    return shown;
}

Trace shrunk_failure(const Scenario& scenario) {
    std::uint64_t seed = 0;
    while (seed < 500 && run(scenario, {.seed = seed}).verdict == Verdict::Passed) {
        ++seed;
    }
    const auto shrunk = shrink(scenario, record(scenario, {.seed = seed}));
    REQUIRE_MESSAGE(shrunk.has_value(), shrunk.error());
    CHECK(shrunk->finished);
    CHECK(replay(scenario, shrunk->trace).value().diverged_at == std::nullopt);
    return shrunk->trace;
}

TEST_CASE("a generated policy is one that would compile, and so is each of its shrinks") {
    check_property(100, [] {
        const Policy policy = *gen::policy(10ms);
        RC_ASSERT(detail::is_declarable(policy));
        for (std::size_t nth = 0; const auto shrunk = simpler(policy, nth); ++nth) {
            RC_ASSERT(detail::is_declarable(*shrunk));
            RC_ASSERT(to_string(*shrunk) != to_string(policy));
        }
    });
}

TEST_CASE("a generated tree keeps to its limits, and it and its shrinks pass when their actions do") {
    check_property(60, [] {
        const JobTree tree = *gen::job_tree({.steps = 30, .throws = false});
        RC_ASSERT(steps_in(tree.steps) <= 30U);
        RC_ASSERT(!to_string(tree).contains("throw"));
        RC_ASSERT(!to_string(tree).contains("act"));
        const auto shrunk = simpler(tree, *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, 60)));
        RC_ASSERT((!shrunk || to_string(*shrunk) != to_string(tree)));
        Simulation sim;
        sim.boot(Builder<>{}.declare(lanes<TreeLane>())).value();
        std::ignore = sim.settle(submit_tree(sim, shrunk.value_or(tree)));
        RC_ASSERT(sim.finish().message == "");
    });
}

// The driver forgets its lamp when it is cut short.
void forgetful_driver(Simulation& sim) {
    int& lit = sim.make<int>(0);
    const auto flash = [&lit](Scope& scope, unsigned /*number*/) -> Result<void> {
        ++lit;
        SLUICE_TRY(scope.sleep(1500ms));
        --lit;
        return {};
    };
    sim.boot(Builder<>{}.declare(lanes<TreeLane>())).value();
    std::ignore = sim.settle(submit_tree(sim, generate(sim, gen::job_tree({.actions = 1})), {.act = flash}));
    always(sim, lit == 0, "the lamp is off");
}

TEST_CASE("a failing generated tree shrinks to a few steps, which its trace shows and replays") {
    const Trace trace = shrunk_failure({"forgetful", forgetful_driver});
    CHECK(trace.report.property == "the lamp is off");
    const std::string shown = cases_in(trace).at(0);
    CAPTURE(shown);
    CHECK(shown.contains("act 0"));
    CHECK(std::ranges::count(shown, '\n') <= 6);
}

// Asks for six channels in turn, and believes whatever comes next.
void trusting_reader(Simulation& sim) {
    sim.device<models::Sensor>("sensor").truth = [](std::int64_t channel) { return static_cast<double>(channel); };
    sim.boot(application()).value();
    std::ignore = sim.settle(sim.submit(task([&port = sim.link("sensor")](Scope& scope) -> DeviceResult<> {
        SLUICE_TRY(port.connect(scope));
        for (const std::string channel : {"1", "2", "3", "4", "5", "6"}) {
            const auto reply = port.exchange(scope, "READ " + channel + "\n", Framing::delimited(), 1s);
            always(scope, !reply || reply->starts_with(channel), "an answer belongs to its question");
            SLUICE_TRY(scope.sleep(1s));
        }
        return {};
    })));
}

TEST_CASE("a generated fault script is sound, and its TOML makes the same faults fire") {
    std::uint64_t fired = 0;
    const auto faults_in = [](const Trace& trace) {
        std::vector<std::string> faults;
        for (std::size_t index = 0; index < trace.events.size(); ++index) {
            if (const Event& event = trace.events.event(index); event.kind == EventKind::FaultFired) {
                faults.push_back(std::string{trace.events.caption(index).text} + " " + std::to_string(event.value) +
                                 " at " + to_string(event.time.time_since_epoch()));
            }
        }
        std::ranges::sort(faults);
        return faults;
    };
    check_property(150, [&] {
        const FaultScript drawn = *gen::fault_script({.at = {"sensor"}});
        const FaultScript script = simpler(drawn, *rc::gen::inRange<std::size_t>(0, 20)).value_or(drawn);
        const auto injects = [&](Simulation& sim) {
            inject(sim, script);
            trusting_reader(sim);
        };
        const Trace coded = record({"coded", injects}, {.strategy = Strategy::Fifo});
        const Trace typed =
            record({"typed", trusting_reader}, {.strategy = Strategy::Fifo, .script = to_string(script)});
        RC_ASSERT((coded.report.verdict == Verdict::Passed || coded.report.verdict == Verdict::PropertyFailed));
        RC_ASSERT(faults_in(typed) == faults_in(coded));
        fired += coded.report.faults;
    });
    CHECK(fired > 50);
}

TEST_CASE("a script is printed with every field, and with its text quoted") {
    const FaultScript script{{{.kind = FaultKind::Unsolicited,
                               .at = "it's",
                               .when = {.event = "go", .match = "READ", .chance = 0.5, .delay = {{1s, 2s}}},
                               .text = "a\nb",
                               .at_most = 2}}};
    const std::string text = to_string(script);
    for (const char* const part : {"\"it's\"", "go", "READ", "chance = 0.5", "1 s", "2 s", "at-most = 2", "text = "}) {
        CHECK_MESSAGE(text.contains(part), text);
    }
    CHECK_NOTHROW(Simulation{{.script = text}});
}

TEST_CASE("explore finds a bug with generated fault scripts, and hands back a script of one fault") {
    const Scenario scenario{"scripted", [](Simulation& sim) {
                                inject(sim, generate(sim, gen::fault_script()));
                                trusting_reader(sim);
                            }};
    const Findings findings = explore(scenario, 100);
    REQUIRE(findings.failures.size() == 1);
    const Trace& trace = findings.failures[0].trace;
    const std::string shown = cases_in(trace).at(0);
    CHECK_MESSAGE(shown.rfind("[[fault]]") == 0, shown);
    CHECK(replay(scenario, trace).value().diverged_at == std::nullopt);
    CHECK(run({"typed", trusting_reader}, {.seed = trace.header.seed, .script = shown}).verdict ==
          Verdict::PropertyFailed);
}

void two_values(Simulation& sim) {
    const auto numbers = generate(sim, rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 1000)));
    const int odd = generate(sim, rc::gen::suchThat(rc::gen::inRange(0, 1000), [](int n) { return n % 2 == 1; }));
    always(sim, odd % 2 == 1, "the generator's own condition");
    always(sim, odd < 10 || std::ranges::none_of(numbers, [](int number) { return number >= 100; }), "all are small");
}

TEST_CASE("any generator will do, each value shrinks as its own generator says, and a file holds them all") {
    const Scenario scenario{"two-values", two_values};
    const Trace trace = shrunk_failure(scenario);
    CHECK(trace.report.property == "all are small");
    CHECK(cases_in(trace).at(0) == "[100]");
    CHECK(trace.header.options.contains("case-2"));
    CHECK(shrink(scenario, trace).value().trace.header == trace.header);

    const trace_support::Folder folder;
    const std::string path = folder / "case.trace";
    REQUIRE(write_trace(path, trace).has_value());
    const Trace read = read_trace(path).value();
    CHECK(cases_in(replay(scenario, read).value().trace) == cases_in(trace));
}

void run_a_job(Simulation& sim, std::function<void()> body = [] {}) {
    sim.boot(application()).value();
    static_cast<void>(sim.settle(sim.submit(task([&](Scope&) { return body(), Result<void>{}; }))));
}

TEST_CASE("RC_PRE and a suchThat that gives up discard the run, and runs that are all discarded have a gap") {
    const Findings some = explore(
        [](Simulation& sim) {
            const bool wanted = sim.random(2) == 0;
            sim.eventually(1s, "it is wanted", [wanted] { return wanted; });
            RC_PRE(wanted);
            run_a_job(sim);
        },
        40);
    CHECK(some.passed());
    CHECK(some.uncovered().empty());
    CHECK(some.tallies.at(0).name == "RapidCheck discards the run");
    CHECK((some.tallies.at(0).hit > 5 && some.tallies.at(0).hit < 35));

    const auto gives_up = [](Simulation& sim) {
        run_a_job(sim);
        generate(sim, rc::gen::suchThat(rc::gen::just(1), [](int number) { return number == 2; }));
    };
    const auto in_a_job = [](Simulation& sim) { run_a_job(sim, [] { RC_PRE(false); }); };
    for (const Findings& none : {explore(gives_up, 5), explore(in_a_job, 5)}) {
        CHECK(none.passed());
        CHECK(none.uncovered().at(0).contains("RapidCheck discarded the case"));
    }
    const auto fails_first = [](Simulation& sim) {
        always(sim, false, "first");
        RC_PRE(false);
    };
    CHECK(run({"fails-first", fails_first}).property == "first");

    const auto waits_for_the_job = [](Simulation& sim) {
        run_a_job(sim, [] { RC_PRE(false); });
        while (sim.now() < at(24h)) {
            sim.advance(1s);
        }
    };
    CHECK(run({"waits", waits_for_the_job}).elapsed < 4h);
}

TEST_CASE("RC_ASSERT keeps its message, in the scenario and in a job") {
    const auto asserts = [] {
        const int doses = 2;
        RC_ASSERT(doses == 1);
    };
    for (const Report& report : {run({"body", [&](Simulation&) { asserts(); }}),
                                 run({"job", [&](Simulation& sim) { run_a_job(sim, asserts); }})}) {
        CHECK(report.verdict == Verdict::Panicked);
        CHECK(report.message.contains("RC_ASSERT(doses == 1)"));
        CHECK(report.message.contains("2 == 1"));
        CHECK(report.property.ends_with("RC_ASSERT(doses == #)"));
    }
    CHECK(run({"succeeds", [](Simulation&) { RC_SUCCEED("enough"); }}).verdict == Verdict::Passed);
}

TEST_CASE("a value depends on the seed and its place among the generated ones, and on nothing else") {
    const Scenario scenario{"twice", [](Simulation& sim) {
                                generate(sim, rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
                                generate(sim, rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
                            }};
    const auto shown = cases_in(record(scenario, {.seed = 1}));
    CHECK(shown.at(0) != shown.at(1));
    CHECK(cases_in(record(scenario, {.seed = 2})) != shown);
    CHECK(cases_in(record(scenario, {.seed = 1, .strategy = Strategy::Fifo})) == shown);
}

TEST_CASE("a stored case that is damaged, or that the generator no longer gives, is named as such") {
    const Scenario scenario{"two-values", two_values};
    Trace trace = record(scenario);
    trace.header.options["case-1"] = "100000";
    CHECK(replay(scenario, trace).value().trace.report.message.contains("no longer gives"));
    trace.header.options["case-1"] = "1,2";
    CHECK(replay(scenario, trace).error().contains("case-1"));
}

}  // namespace sluice::testing::generators_test
