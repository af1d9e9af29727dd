#include <sluice/fault.hpp>
#include <sluice/runtime.hpp>
#include <sluice/wall_time.hpp>

#include "support/schedules.hpp"

namespace sluice::testing::wall {

static_assert(!std::constructible_from<Instant, WallTime> && !std::convertible_to<WallTime, Duration>);
static_assert(!std::totally_ordered<WallTime>);

Result<WallTime> read(Scope& scope) { return scope.wall_time(); }

TEST_CASE("wall time is written in UTC, with its uncertainty") {
    CHECK(to_string(WallTime{1'709'251'199s + 5ns, 2ms}) == "2024-02-29T23:59:59.000000005Z +/- 2 ms");
    CHECK(to_string(WallTime{-1ns, Duration::max()}) == "1969-12-31T23:59:59.999999999Z (not synchronised)");
    CHECK(mentions(to_string(WallTime{} - Duration::max()), "1677-09-21T00:12:43.145224193Z"));
    CHECK(mentions(to_string(WallTime{} + Duration::max()), "2262-04-11T23:47:16.854775807Z"));
}

TEST_CASE("two readings have an order only if their ranges do not meet") {
    const WallTime early{100s, 2s};
    CHECK(early.surely_before({105s, 2s}));
    CHECK_FALSE(early.surely_before({104s, 2s}));
    CHECK_FALSE(early.surely_before({1000h, Duration::max()}));
    CHECK_FALSE(WallTime{-1000h, Duration::max()}.surely_before(early));
}

TEST_CASE("the simulated wall clock runs with virtual time, and can be set, stepped and skewed") {
    Rig rig;
    rig.sim.advance(90s);
    CHECK(mentions(to_string(rig.run(read).value()), "2030-01-01T00:01:30.000000000Z"));
    rig.sim.set_wall_clock({1000s, 5ms});
    rig.sim.step_wall_clock(-100s);
    CHECK(rig.run(read) == WallTime{900s, 5ms});
    rig.sim.skew_wall_clock(-250);
    rig.sim.advance(1000s + 400us);
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.run(read) == WallTime{1900s - 250ms + 400us - 100ns, 5ms});
    CHECK_THROWS_AS(rig.sim.skew_wall_clock(1'000'001), Misuse);
    CHECK_THROWS_AS(rig.sim.set_wall_clock({0s, -1ns}), Misuse);
}

TEST_CASE("no step or skew of the wall clock moves a sleep or a timeout") {
    Rig rig;
    rig.sim.skew_wall_clock(500'000);
    rig.sim.after(1s, [&] { rig.sim.step_wall_clock(24h); });
    rig.sim.after(6s, [&] { rig.sim.step_wall_clock(-48h); });
    CHECK(rig.run(sleeps(5s)).has_value());
    CHECK(rig.sim.now() == at(5s));
    CHECK(rig.run_under({.timeout = 5s}, sleeps(1min)) == refused(Refusal::TimedOut));
    CHECK(rig.sim.now() == at(10s));
}

TEST_CASE("the clock-step fault moves the wall clock either way, and nothing else") {
    Rig rig;
    const WallTime start = rig.sim.wall_time();
    Duration step;
    SUBCASE("off") {}
    SUBCASE("forwards") {
        step = 1h;
        rig.sim.inject({.kind = FaultKind::ClockStep, .when = {.time = 1s}, .length = 1h});
    }
    SUBCASE("backwards") {
        step = -1h;
        rig.sim.inject({.kind = FaultKind::ClockStep, .when = {.time = 1s}, .length = 1h, .amount = -1});
    }
    CHECK(rig.run(sleeps(5s)).has_value());
    CHECK(rig.sim.now() == at(5s));
    CHECK(rig.run(read) == start + 5s + step);
    CHECK(rig.sim.finish().faults == (step == 0s ? 0 : 1));
}

TEST_CASE("in production, wall time is the system's") {
    Runtime runtime;
    REQUIRE(runtime.boot(application()).has_value());
    const WallTime time = runtime.settle(runtime.submit(task(&read))).value();
    const Duration since = std::chrono::system_clock::now().time_since_epoch() - time.since_1970;
    CHECK(since > -1min);
    CHECK(since < 1min);
    CHECK(time.uncertainty >= 0s);
}

}  // namespace sluice::testing::wall
