// Faults for devices that only push, faults at a rate in time, faults that match a reply, and a model's own faults.
#include <algorithm>

#include <sluice/fault_script.hpp>
#include <sluice/shrink.hpp>

#include "faults/wires/line.hpp"

namespace sluice::testing::own_faults {

struct Feeder {
    bool jammed = false;
    bool pushes = true;
    int sent = 0;

    void start(Device& device) {
        device.on_fault("jam", [this] { jammed = true; }, [this] { jammed = false; });
        device.on_fault("limit switch", [&device] { device.push("ALARM\n"); });
        if (pushes) {
            tick(device);
        }
    }

    void tick(Device& device) {
        device.after(100ms, [this, &device] {
            device.reply(std::to_string(sent++) + "\n");
            tick(device);
        });
    }

    void receive(Device& device, std::string_view /*line*/) const { device.reply(jammed ? "jammed\n" : "fed\n"); }
};

// Five commands to a feeder that pushes nothing, each of which has to work.
void feed_five(Simulation& sim) {
    sim.device<Feeder>("feeder", Feeder{.pushes = false});
    sim.boot(application()).value();
    std::ignore = sim.settle(sim.submit(task([&port = sim.link("feeder")](Scope& scope) -> DeviceResult<> {
        SLUICE_TRY(port.connect(scope));
        for (int times = 0; times < 5; ++times) {
            always(scope, SLUICE_TRY(ask(scope, port, "FEED")) != "jammed", "it never jams");
        }
        return {};
    })));
}

const Fault jam{.kind = FaultKind::ModelFault, .lasts = Lasting::window(1s), .name = "jam"};

TEST_CASE("chance and chaos work on a device that is never asked anything, and nth still counts commands") {
    Line line;
    line.sim.device<Feeder>("lidar");
    line.sim.inject({.kind = FaultKind::Reset, .when = {.nth = 1}, .optional = true});
    line.sim.inject({.kind = FaultKind::Disconnect, .when = {.time = 250ms, .chance = 1}, .at_most = 1});
    REQUIRE(line.connect(line.sim.link("lidar")) == "done");
    CHECK(line.read_all() == Texts{"0", "1"});
    CHECK(line.sim.times_fired(FaultKind::Disconnect, "lidar") == 1);
    CHECK(line.sim.times_fired(FaultKind::Disconnect, "elsewhere") == 0);
    CHECK(line.sim.times_fired(FaultKind::Reset) == 0);

    const Findings findings = explore(
        [](Simulation& sim) {
            sim.device<Feeder>("lidar");
            sim.chaos({});
            sim.advance(5s);
        },
        50);
    for (const std::string kind : {"disconnect", "reset", "drop-reply", "jam", "limit switch"}) {
        CHECK_MESSAGE(std::ranges::find(findings.tallies, kind, &Tally::name)->hit > 0, kind);
    }
}

TEST_CASE("a fault with a rate comes that often on average, at uneven times, until it is healed") {
    Line line;
    line.sim.device<Feeder>("lidar", Feeder{.pushes = false});
    line.sim.inject({.kind = FaultKind::Disconnect, .when = {.every = 10min}});
    line.sim.inject({.kind = FaultKind::Reset, .when = {.every = 1min}, .at_most = 3});
    line.sim.inject({.kind = FaultKind::DropReply, .when = {.every = 1min}});
    line.sim.advance(10'000min);
    CHECK(line.sim.times_fired(FaultKind::Disconnect) == doctest::Approx(1000).epsilon(0.1));
    CHECK(line.sim.times_fired(FaultKind::Reset) == 3);
    REQUIRE(line.connect(line.sim.link("lidar")) == "done");
    CHECK(line.say("FEED") == silence);
    CHECK(line.say("FEED") == "fed");
    line.sim.heal();
    const std::size_t so_far = line.events.count(EventKind::FaultFired);
    line.sim.advance(10h);
    CHECK(line.events.count(EventKind::FaultFired) == so_far);

    CHECK_THROWS_WITH_AS(line.sim.inject({.when = {.chance = 0.5, .every = 1s}}), doctest::Contains("only one of"),
                         Misuse);
    CHECK_THROWS_AS(line.sim.inject({.when = {.every = 0s}}), Misuse);
}

TEST_CASE("a fault can strike, or be set off by, the replies that contain a text") {
    Line line;
    line.sim.device<Feeder>("lidar");
    line.sim.inject({.kind = FaultKind::DropReply, .when = {.nth = 2, .reply = "1"}});
    line.sim.inject({.kind = FaultKind::Wedge, .when = {.reply = "11"}});
    REQUIRE(line.connect(line.sim.link("lidar")) == "done");
    CHECK(line.read_all() == Texts{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "11"});
    CHECK_THROWS_WITH_AS(line.sim.inject({.kind = FaultKind::Hang, .when = {.reply = "1"}}),
                         doctest::Contains("use match"), Misuse);

    const Findings mistaken = explore(
        [](Simulation& sim) {
            sim.inject({.kind = FaultKind::DropReply, .when = {.match = "fed", .chance = 1}});
            feed_five(sim);
        },
        1);
    CHECK(mistaken.uncovered().at(0).ends_with("to match replies, use `reply`"));
}

TEST_CASE("a model's own fault is injected by name, lasts, and is counted") {
    Line line;
    line.sim.inject(
        {.kind = FaultKind::ModelFault, .when = {.match = "FEED"}, .lasts = Lasting::window(1s), .name = "jam"});
    line.sim.device<Puppet>("other");
    line.sim.device<Feeder>("feeder", Feeder{.pushes = false});
    REQUIRE(line.connect(line.sim.link("other")) == "done");
    CHECK(line.say("FEED") == "FEED");
    REQUIRE(line.connect(line.sim.link("feeder")) == "done");
    CHECK(line.say("FEED") == "fed");
    CHECK(line.say("FEED") == "jammed");
    line.sim.advance(1s);
    CHECK(line.say("FEED") == "fed");
    CHECK(line.sim.times_fired("jam") == 1);
    CHECK(line.sim.times_fired("limit switch", "feeder") == 0);
    CHECK_THROWS_WITH_AS(std::ignore = line.sim.times_fired("jamm"), doctest::Contains("did you mean 'jam'"), Misuse);
    CHECK(texts_of(line.events, EventKind::FaultFired) == Texts{"jam"});
}

TEST_CASE("a model's own fault lasts under a chaos too, and until the last of those that overlap has ended") {
    const auto under_chaos = [](Simulation& sim) {
        sim.chaos({.kinds = {FaultKind::ModelFault}});
        feed_five(sim);
    };
    CHECK_FALSE(explore(under_chaos, 200).passed());

    Line line;
    const auto& feeder = line.sim.device<Feeder>("feeder");
    line.sim.inject(jam);
    line.sim.advance(600ms);
    line.sim.inject(jam);
    line.sim.advance(600ms);
    CHECK(feeder.jammed);
    line.sim.advance(600ms);
    CHECK_FALSE(feeder.jammed);
}

TEST_CASE("a fault with a rate is not covered if there is nothing for it to strike") {
    const auto uncovered = [](const std::string& match) {
        return explore(
                   [&](Simulation& sim) {
                       sim.inject({.kind = FaultKind::DropReply, .when = {.match = match, .every = 10ms}});
                       feed_five(sim);
                   },
                   5)
            .uncovered();
    };
    CHECK(uncovered("FEED").empty());
    CHECK(uncovered("TYPO").at(0).contains("no command or call there contains"));
}

TEST_CASE("a model's own fault is scripted, and a misspelt one is named") {
    const Scenario scenario{"feed", feed_five};
    CHECK(run(scenario, {.script = "[[fault]]\nname = 'jam'\nnth = 2\nlasts = '1s'"}).property == "it never jams");
    CHECK(run(scenario, {.script = to_string(FaultScript{{jam}})}).property == "it never jams");
    CHECK_THROWS_WITH(run(scenario, {.script = "[[fault]]\nname = 'Jam'\nchance = 0.5"}),
                      doctest::Contains("did you mean 'jam'"));
    CHECK(run(scenario, {.script = "[[fault]]\nkind = 'drop-reply'\nreply-hex = '66 65'\nevery = '1 ms'"}).faults == 1);
}

TEST_CASE("a model's own fault is swept and shrunk") {
    const Scenario scenario{"feed", [](Simulation& sim) {
                                Fault sometimes = jam;
                                sometimes.when.chance = 0.9;
                                sim.inject(sometimes);
                                feed_five(sim);
                            }};
    const Findings swept = sweep(scenario, Sweep::Fault);
    CHECK(swept.coverage.contains("It tried a fault at"));
    CHECK(swept.failures.at(0).trace.report.property == "it never jams");
    const Trace trace = record(scenario);
    REQUIRE(trace.report.faults > 1);
    CHECK(shrink(scenario, trace).value().trace.report.faults == 1);
}

TEST_CASE("with a cost for each step, a loop that yields ends at its limit, and devices keep their own time") {
    Line line;
    const auto& lidar = line.sim.device<Feeder>("lidar");
    line.sim.set_step_cost(30us);
    int turns = 0;
    auto spinning = line.sim.submit(job(task([&](Scope& scope) -> Result<void> {
                                        for (;; ++turns) {
                                            SLUICE_TRY(scope.yield());
                                        }
                                    })).under({.timeout = 3s}));
    line.sim.advance(1s);
    CHECK(line.sim.now() == at(1s));
    CHECK(line.sim.settle(std::move(spinning)) == refused(Refusal::TimedOut));
    CHECK(turns == doctest::Approx(100'000).epsilon(0.001));
    CHECK(lidar.sent == 30);
    CHECK(line.events.of(EventKind::DeviceReplied).back().time == at(3s));
    CHECK_THROWS_AS(line.sim.set_step_cost(-1us), Misuse);
}

}  // namespace sluice::testing::own_faults
