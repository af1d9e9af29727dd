#include <sluice/flag.hpp>
#include <sluice/periodic.hpp>
#include <sluice/watch.hpp>

#include <map>
#include <stdexcept>

#include "support/schedules.hpp"

namespace sluice::testing::watches {

auto waits_for(const Watch<int>& watch, int least) {
    return task(
        [&watch, least](Scope& scope) { return watch.until(scope, [=](int value) { return value >= least; }); });
}

TEST_CASE("a watch wakes only those that want the value, even if it lasts no time") {
    Watch<int> level{"level", 1};
    Rig rig;
    auto high = rig.sim.submit(waits_for(level, 9));
    auto low = rig.sim.submit(waits_for(level, 5));
    rig.sim.advance(1s);
    level.set(6);
    level.set(2);
    rig.sim.advance(1s);
    CHECK(low.take() == 6);
    CHECK_FALSE(high.done());
    CHECK(level.get() == 2);
}

TEST_CASE("a slow reader of a watch skips values but never the last, and an equal value is no change") {
    Watch<int> level{"level"};
    std::vector<int> read;
    Rig rig;
    rig.sim.submit(task([&](Scope& scope) -> Result<void> {
        for (std::uint64_t seen = 0;;) {
            read.push_back(SLUICE_TRY(level.changed(scope, seen)));
            SLUICE_TRY(scope.sleep(10s));
        }
    }));
    for (const int value : {1, 2, 3}) {
        level.set(value);
        rig.sim.advance(1s);
    }
    rig.sim.advance(1min);
    level.set(3);
    rig.sim.advance(1min);
    CHECK(read == std::vector{1, 3});
    CHECK(level.version() == 3);
}

TEST_CASE("every set of a value that cannot be compared is a change") {
    struct Opaque {};
    Watch<std::map<int, std::variant<int, Opaque>>> watch{"opaque"};
    Rig rig;
    watch.set({});
    rig.sim.after(1s, [&] { watch.set({}); });
    CHECK(rig.run([&](Scope& scope) { return watch.changed(scope); }).has_value());
    CHECK(rig.sim.now() == at(1s));
}

TEST_CASE("what a predicate throws goes to its own job, not to the setter") {
    Watch<int> level{"level"};
    Rig rig;
    rig.sim.expect_panic("picky");
    auto picky = rig.sim.submit(task([&](Scope& scope) {
        return level.until(scope, [](int value) { return value == 0 ? false : throw std::runtime_error("picky"); });
    }));
    auto other = rig.sim.submit(waits_for(level, 1));
    rig.sim.advance(1s);
    CHECK_NOTHROW(level.set(1));
    CHECK(rig.sim.settle(picky) == refused(Refusal::Panicked));
    CHECK(rig.sim.settle(other) == 1);
}

TEST_CASE("a flag that is set and cleared at once wakes all that waited, and nobody after") {
    Flag homed{"homed"};
    const auto waits = [&](Scope& scope) { return homed.wait(scope); };
    Rig rig;
    auto first = rig.sim.submit(task(waits));
    auto second = rig.sim.submit(task(waits));
    rig.sim.advance(1s);
    homed.set();
    homed.clear();
    auto late = rig.sim.submit(task(waits));
    rig.sim.advance(1s);
    CHECK(first.take().has_value());
    CHECK(second.take().has_value());
    CHECK_FALSE(late.done());
    CHECK_FALSE(homed.is_set());
}

TEST_CASE("a job that a flag has woken does not go on once the power has gone") {
    Flag homed{"homed"};
    bool went_on = false;
    Rig rig;
    rig.sim.submit(task([&](Scope& scope) -> Result<void> {
        SLUICE_TRY(homed.wait(scope));
        went_on = true;
        return {};
    }));
    rig.sim.advance(1s);
    homed.set();
    rig.sim.crash();
    CHECK_FALSE(went_on);
}

TEST_CASE("a periodic timer does not drift with the work between its ticks") {
    Periodic poll{"poll", 50ms};
    Rig rig;
    rig.sim.advance(3ms);
    const auto last = rig.run([&](Scope& scope) -> Result<Instant> {
        for (int tick = 1; tick < 1000; ++tick) {
            SLUICE_TRY(poll.next(scope));
            SLUICE_TRY(scope.sleep(7ms));
        }
        SLUICE_TRY(poll.next(scope));
        return scope.now();
    });
    CHECK(last == at(50'003ms));
    CHECK(poll.missed() == 0);
    CHECK(rig.events.count(EventKind::Lost) == 0);
}

TEST_CASE("a job that falls behind gets the latest tick, and the rest are counted") {
    Periodic poll{"poll", 1s, at(0s)};
    const auto next = [&](Scope& scope) { return poll.next(scope); };
    Rig rig;
    CHECK(rig.run(next) == Tick{at(0s), 0});
    rig.sim.advance(3500ms);
    CHECK(rig.run(next) == Tick{at(3s), 2});
    CHECK(rig.sim.now() == at(3500ms));
    CHECK(rig.run(next) == Tick{at(4s), 0});
    CHECK(poll.missed() == 2);
    const Seen lost = rig.events.of(EventKind::Lost).at(0);
    CHECK(lost.name == "poll");
    CHECK(lost.value == 2);
}

TEST_CASE("a refused wait leaves the tick, and jobs that wait together get the same one") {
    Periodic poll{"poll", 10s};
    const auto next = [&](Scope& scope) { return poll.next(scope); };
    Rig rig;
    CHECK(rig.run_under({.timeout = 1s}, next) == refused(Refusal::TimedOut));
    auto other = rig.sim.submit(task(next));
    CHECK(rig.run(next) == Tick{at(10s), 0});
    CHECK(rig.sim.settle(other) == Tick{at(10s), 0});
    CHECK(rig.run(next) == Tick{at(20s), 0});
}

TEST_CASE("a periodic timer needs a positive period, and refuses its waiters when it goes") {
    CHECK_THROWS_AS((Periodic{"poll", 0s}), Misuse);
    std::optional<Periodic> poll{std::in_place, "poll", Duration::max()};
    Rig rig;
    rig.sim.after(1s, [&] { poll.reset(); });
    CHECK(rig.run([&](Scope& scope) { return poll->next(scope); }) == refused(Refusal::Unavailable));
}

}  // namespace sluice::testing::watches
