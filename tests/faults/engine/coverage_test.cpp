// Runs that test nothing say so, with the likely cause.
#include <sluice/sim.hpp>

#include "support/bodies.hpp"
#include "support/wire.hpp"

namespace sluice::testing::coverage_test {

using namespace bodies;

std::string warnings_of(const Findings& findings) {
    std::string all;
    for (const std::string& line : findings.uncovered()) {
        CHECK(findings.summary().contains(line));
        all += line + "\n";
    }
    CHECK_MESSAGE(findings.passed(), findings.summary());
    return all;
}

std::string warnings_of(std::function<void(Simulation&)> body) { return warnings_of(explore(std::move(body), 30)); }

void move_once(Simulation& sim) {
    sim.device<Parrot>("stage");
    sim.boot(application()).value();
    std::ignore = sim.settle(sim.submit(task([&port = sim.link("stage")](Scope& scope) -> Result<void> {
        std::ignore = port.connect(scope);
        std::ignore = ask(scope, port, "MOVE");
        return {};
    })));
}

TEST_CASE("a scenario in which no job ever starts is uncovered, with the cause") {
    const auto submit = [](Simulation& sim) { std::ignore = sim.settle(sim.submit(task(sleeps(1s)))); };
    CHECK(warnings_of(submit).starts_with("no job ran: there was no boot"));
    CHECK(warnings_of([&](Simulation& sim) {
              sim.boot(Builder<>{}).value();
              submit(sim);
          }).starts_with("no job ran: task was refused because its lanes are not declared"));
    CHECK(warnings_of([&](Simulation& sim) {
              submit(sim);
              sim.boot(application()).value();
          }).contains("while the simulation was not booted"));
    CHECK(warnings_of([](Simulation& sim) { sim.boot(application()).value(); }).contains("submitted none"));
    CHECK(warnings_of([](Simulation& sim) {
              sim.boot(application()).value();
              sim.submit(task(sleeps(1s)));
          }).contains("settle() or advance()"));
    CHECK(warnings_of([&](Simulation& sim) {
              sim.boot(application()).value();
              if (sim.random(8) == 0) {
                  submit(sim);
              }
          }).empty());
}

enum class Undeclared : std::uint8_t { Only };
constexpr auto lane_catalog(Undeclared /*tag*/) { return LaneCatalog{default_lane(Undeclared::Only, "undeclared")}; }

struct Stray {
    static constexpr auto lane = Undeclared::Only;
    static constexpr Policy policy{.timeout = 1s};
    static Result<void> attempt(Scope& /*scope*/) { return {}; }
};

TEST_CASE("a job whose lanes are not declared, and a real port, are uncovered although other jobs run") {
    const auto beside_a_sound_job = [](auto body) {
        return warnings_of([&](Simulation& sim) {
            move_once(sim);
            std::ignore = sim.settle(sim.submit(task(body(sim))));
        });
    };
    CHECK(beside_a_sound_job([](Simulation&) {
              return [](Scope& scope) { return scope.submit(Stray{}).await(); };
          }).starts_with("the job Stray was never tested: its lanes are not declared"));
    CHECK(beside_a_sound_job([](Simulation& sim) {
              return [&port = sim.make<SerialPort>("pump", "/no/such/device")](Scope& scope) -> Result<void> {
                  CHECK_FALSE(port.connect(scope));
                  return {};
              };
          }).starts_with("the port 'pump' was never tested: a simulation cannot reach real hardware"));
}

struct IdleDriver {
    static DeviceResult<> resynchronise(Scope& /*scope*/) { return {}; }
};

struct Bench {
    struct Resources {
        Resident<IdleDriver> device;
    };
};

TEST_CASE("a resident is not a job that ran") {
    CHECK(warnings_of([](Simulation& sim) {
              sim.boot(
                     Builder<Bench>{}.declare(resident("idle", &Bench::Resources::device, [] { return IdleDriver{}; })))
                  .value();
              sim.advance(1s);
          }).starts_with("no job ran"));
}

TEST_CASE("a fault at a device that hears no request points to the line's settings") {
    CHECK(warnings_of([](Simulation& sim) {
              sim.device<Parrot>("stage");
              sim.inject({.kind = FaultKind::DropReply, .when = {.chance = 1}});
          }).contains("baud rate and line ends"));
}

TEST_CASE("each fault that never has an occasion is uncovered, though another of its kind fires") {
    const auto beside_a_sound_one = [](const Fault& fault) {
        return warnings_of([&](Simulation& sim) {
            sim.inject({.kind = FaultKind::DropReply, .when = {.chance = 0.5}});
            sim.inject(fault);
            move_once(sim);
        });
    };
    const auto dropping = [&](const Trigger& when) {
        return beside_a_sound_one({.kind = FaultKind::DropReply, .when = when});
    };
    CHECK(dropping({.match = "MOVE", .chance = 1e-9}).empty());
    CHECK(dropping({.match = "move", .chance = 1}) ==
          "the fault drop-reply matching \"move\" never had an occasion: nothing contains \"move\", but \"MOVE\" was "
          "seen, which differs only in case\n");
    CHECK(dropping({.match = "HOME", .chance = 1}).contains("no command or call there contains \"HOME\""));
    CHECK(dropping({.time = 1h, .chance = 1}).contains("(number 2 of its kind there) never had an occasion: its time"));
    CHECK(dropping({.event = "homed", .chance = 1}).contains("the event \"homed\" never came"));
    CHECK(beside_a_sound_one({.kind = FaultKind::Spike, .when = {.chance = 1}}).contains("nothing that it strikes"));
    CHECK(beside_a_sound_one({.kind = FaultKind::TornWrite, .when = {.chance = 1}})
              .contains("no such device, link or disk"));
    CHECK(beside_a_sound_one({.kind = FaultKind::Abort, .at = "Nobody", .when = {.chance = 1}})
              .contains("abort at Nobody never had an occasion: no job waited that is named"));
    CHECK(beside_a_sound_one({.kind = FaultKind::Abort, .at = "Nobody", .when = {.match = "MOVE", .chance = 0.5}})
              .contains("no job or on_abort() named \"Nobody\""));
    CHECK(beside_a_sound_one({.kind = FaultKind::Disconnect, .when = {.chance = 0.5, .delay = 1h}})
              .contains("the run ended before its delay"));
}

TEST_CASE("a fault whose match is drawn anew in each run counts as one fault") {
    const Findings findings = explore(
        [](Simulation& sim) {
            sim.inject({.kind = FaultKind::DropReply,
                        .when = {.match = "HOME " + std::to_string(sim.random(1000)), .chance = 1}});
            move_once(sim);
        },
        30);
    CHECK(findings.uncovered().size() == 1);
}

TEST_CASE("a chaos is uncovered if none of its faults ever fires") {
    const auto under = [](const Chaos& chaos) {
        return Scenario{"test", [chaos](Simulation& sim) {
                            sim.chaos(chaos);
                            move_once(sim);
                        }};
    };
    CHECK(warnings_of(explore(under({.chance = 1}), 30)).empty());
    CHECK(warnings_of(explore(under({.chance = 1e-9}), 30)).starts_with("the chaos fired no fault: it had occasions"));
    CHECK(warnings_of(explore(under({.kinds = {FaultKind::Spike}, .at = "stage"}), 30))
              .starts_with("the chaos at stage fired no fault: nothing that its kinds strike"));
    CHECK_FALSE(warnings_of(exhaust(under({.kinds = {FaultKind::Hang}, .except = {FaultKind::Hang}}))).empty());
    CHECK(warnings_of(sweep(under({}), Sweep::Cancel)).empty());
}

TEST_CASE("a sweep that finds no point is uncovered") {
    CHECK(warnings_of(sweep({"test", move_once}, Sweep::Fault)).starts_with("the sweep never had an occasion"));
}

}  // namespace sluice::testing::coverage_test
