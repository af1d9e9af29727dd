// Stand-ins keep the recorded order between ports and between jobs.
#include "support/printing.hpp"
#include "traces/stand_in_support.hpp"
#include "traces/support.hpp"

namespace stand_in_tests {

using namespace trace_support;

TEST_CASE("What came on one port before a command on another still comes first, although the real host was late") {
    Story story;
    story.add({.kind = EventKind::Connected}, "supply").add({.kind = EventKind::Connected}, "pump");
    story.at(1ms).add({.kind = EventKind::Sent}, "pump", "ON\n");
    story.at(5002ms).add({.kind = EventKind::Arrived}, "supply", "TRIPPED\n");
    story.at(5003ms).add({.kind = EventKind::Sent}, "pump", "OFF\n");
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
        Simulation sim{{.seed = seed}};
        const StandIn& pump = stand_in(sim, PortRecording::of(story.trace, "pump").value());
        stand_in(sim, PortRecording::of(story.trace, "supply").value());
        Trace seen;
        sim.observe(seen.events);
        sim.boot(application()).value();
        REQUIRE(sim.settle(sim.submit(Host{[&](Scope& scope) -> DeviceResult<> {
                       SLUICE_TRY(sim.link("supply").connect(scope));
                       SLUICE_TRY(sim.link("pump").connect(scope));
                       SLUICE_TRY(sim.link("pump").write(scope, "ON\n"));
                       SLUICE_TRY(scope.sleep(5s));
                       return sim.link("pump").write(scope, "OFF\n");
                   }}))
                    .has_value());
        sim.advance(1s);
        Lines order;
        for (std::size_t at = 0; at < seen.events.size(); ++at) {
            if (const EventKind kind = seen.events.event(at).kind;
                kind == EventKind::Sent || kind == EventKind::Arrived) {
                order.emplace_back(seen.events.caption(at).text);
            }
        }
        REQUIRE(order == Lines{"ON\n", "TRIPPED\n", "OFF\n"});
        CHECK(pump.in_step());
        (void)sim.finish();
    }
}

// A poller's write came in the middle of another job's run of writes, on a host that was this late.
Story crossed_writes(Duration lateness) {
    Story story;
    story.add({.kind = EventKind::Connected}, "mill").add({.job = 1, .kind = EventKind::Sent}, "mill", "HELLO");
    story.add(
        {.job = 1, .value = 100'000'000, .kind = EventKind::Waiting, .code = std::to_underlying(WaitKind::Sleep)});
    story.at(100ms + lateness).add({.job = 1, .kind = EventKind::Sent}, "mill", "A");
    story.at(102ms + lateness).add({.job = 2, .kind = EventKind::Sent}, "mill", "?");
    story.at(103ms + lateness).add({.job = 1, .kind = EventKind::Sent}, "mill", "B");
    return story;
}

// Whether the stand-in stays in step, and when the run of writes has ended.
std::pair<bool, Duration> play_crossed(const Story& story, Duration poll_at, std::uint64_t seed) {
    Simulation sim{{.seed = seed}};
    const StandIn& mill = stand_in(sim, PortRecording::of(story.trace, "mill").value());
    Port& port = sim.link("mill");
    sim.boot(application()).value();
    const auto poller = sim.submit(Host{[&](Scope& scope) -> DeviceResult<> {
        SLUICE_TRY(scope.sleep(poll_at));
        return port.write(scope, "?");
    }});
    REQUIRE(sim.settle(sim.submit(Host{[&](Scope& scope) -> DeviceResult<> {
                   SLUICE_TRY(port.connect(scope));
                   SLUICE_TRY(port.write(scope, "HELLO"));
                   SLUICE_TRY(scope.sleep(100ms));
                   SLUICE_TRY(port.write(scope, "A"));
                   return port.write(scope, "B");
               }}))
                .has_value());
    const Duration ended = sim.now().time_since_epoch();
    sim.advance(10s);
    const bool in_step = mill.in_step() && mill.unplayed() == 0;
    (void)sim.finish();
    return {in_step, ended};
}

TEST_CASE("The writes of two jobs keep their recorded order, as far as the real host's lateness can explain it") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        CHECK(play_crossed(crossed_writes(0ms), 101ms, seed).first);
        CHECK(play_crossed(crossed_writes(0ms), 95ms, seed).first);
        CHECK(play_crossed(crossed_writes(90ms), 95ms, seed).first);
        CHECK(!play_crossed(crossed_writes(0ms), 50ms, seed).first);
        const auto [in_step, ended] = play_crossed(crossed_writes(0ms), 5s, seed);
        CHECK(!in_step);
        CHECK(ended < 130ms);
    }
}

}  // namespace stand_in_tests
