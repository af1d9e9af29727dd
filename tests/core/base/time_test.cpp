// Time is exact to the nanosecond, and saturates (contract T4 and V1).
#include <limits>

#include "support/rig.hpp"

namespace sluice::testing::time_test {

using std::chrono::hours;

TEST_CASE("T4: converting a duration saturates") {
    CHECK(Duration{hours::max()} == Duration::max());
    CHECK(Duration{hours::min()} == Duration{} - Duration::max());
    CHECK(Duration{std::chrono::duration<std::uint64_t>::max()} == Duration::max());
    CHECK(Duration{std::chrono::duration<double>{1e300}} == Duration::max());
    CHECK(Duration{std::chrono::duration<double>{std::numeric_limits<double>::infinity()}} == Duration::max());
    CHECK(Duration{1.5s} == 1500ms);
    CHECK(Duration{std::chrono::duration<int, std::ratio<1, 60>>{2}} == 33333333ns);
    CHECK(Duration{std::chrono::duration<std::int64_t, std::pico>{2500}} == 2ns);
}

TEST_CASE("T4: time arithmetic saturates") {
    CHECK(Duration::max() + 1ns == Duration::max());
    CHECK(Duration{1s} + hours::max() == Duration::max());
    CHECK(Duration::max() * 2 == Duration::max());
    CHECK(-3 * Duration::max() == Duration{} - Duration::max());
    CHECK(Duration{1s} < hours::max());
    CHECK(at(1s) + hours::max() == Instant::max());
    CHECK(Instant::max() - (Instant{} - Duration::max()) == Duration::max());
}

TEST_CASE("T4: the longest timeout does not wrap round and end a job early") {
    Rig rig;
    rig.sim.advance(1s);
    CHECK(rig.run_under({.timeout = hours::max(), .total = hours::max()}, sleeps(24h)).has_value());
    CHECK(rig.sim.now() == at(24h + 1s));
}

TEST_CASE("T4: the longest sleep lasts until the timeout") {
    Rig rig;
    rig.sim.advance(1s);
    CHECK(rig.run_under({.timeout = 2s}, sleeps(hours::max())) == refused(Refusal::TimedOut));
    CHECK(rig.sim.now() == at(3s));
}

TEST_CASE("T4: the longest pause does not wrap round, and a total still ends it") {
    Rig rig;
    rig.sim.advance(1s);
    const Policy policy{
        .timeout = 1s, .retries = 3, .backoff = {.base = hours::max(), .cap = hours::max()}, .total = 1h};
    CHECK(rig.run_under(policy, sleeps(2s)) == refused(Refusal::TimedOut));
    CHECK(rig.events.count(EventKind::AttemptStarted) == 1);
    CHECK(rig.sim.now() == at(1h + 1s));
}

TEST_CASE("a duration prints exactly, in the largest unit that fits") {
    CHECK(to_string(Duration{}) == "0 s");
    CHECK(to_string(Duration{250ms}) == "250 ms");
    CHECK(to_string(Duration{10s}) == "10 s");
    CHECK(to_string(Duration{1050ms}) == "1.05 s");
    CHECK(to_string(Duration{-1001ns}) == "-1.001 us");
}

}  // namespace sluice::testing::time_test
