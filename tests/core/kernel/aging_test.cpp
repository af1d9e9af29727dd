#include <algorithm>

#include "support/schedules.hpp"

namespace sluice::testing::aging {

enum class Desks : std::uint8_t { Any, Usual, Quick, Strict };

constexpr auto lane_catalog(Desks /*tag*/) {
    return LaneCatalog{default_lane(Desks::Any, "anywhere"), serial(Desks::Usual, "usual"),
                       serial(Desks::Quick, "quick").aging(2), serial(Desks::Strict, "strict").aging(0)};
}

template <Desks Desk>
struct Visit {
    static constexpr auto lane = Desk;
    static constexpr auto policy = Policy{.timeout = 1min};

    static Result<Instant> attempt(Scope& scope) {
        SLUICE_TRY(scope.sleep(1s));
        return scope.now();
    }
};

// How many of a steady stream of 100 urgent jobs pass one that was there before them.
template <Desks Desk>
std::int64_t passes(int patient, int urgent) {
    Rig rig{application().declare(lanes<Desks>())};
    rig.sim.submit(Visit<Desk>{});
    auto waits = rig.sim.submit(job(Visit<Desk>{}).priority(patient));
    rig.sim.advance(500ms);
    for (int jobs = 0; jobs < 100; ++jobs) {
        rig.sim.submit(job(Visit<Desk>{}).priority(urgent));
        rig.sim.advance(1s);
    }
    return (rig.sim.settle(waits).value() - at(2s)) / 1s;
}

TEST_CASE("a queued job gains a level for each `aging` jobs that pass it") {
    CHECK(passes<Desks::Usual>(0, 0) == 0);
    CHECK(passes<Desks::Usual>(0, 1) == 16);
    CHECK(passes<Desks::Usual>(-2, 0) == 32);
    CHECK(passes<Desks::Quick>(1, 4) == 6);
    CHECK(passes<Desks::Strict>(0, 1) == 100);
}

TEST_CASE("with any priorities and cancels, the lane checker agrees, and equal priorities keep their order") {
    for_many_schedules([](const SimulationOptions& options) {
        Rig rig{application().declare(lanes<Desks>()), options};
        std::vector<Handle<Instant>> plain;
        for (int jobs = 0; jobs < 30; ++jobs) {
            const int priority = rig.sim.random(5) - 2;
            auto handle = rig.sim.submit(job(Visit<Desks::Quick>{}).priority(priority));
            rig.sim.advance(rig.sim.random(3) * 500ms);
            if (rig.sim.random(6) == 0) {
                handle.cancel();
            } else if (priority == 0) {
                plain.push_back(std::move(handle));
            }
        }
        std::vector<Instant> ends;
        std::ranges::transform(plain, std::back_inserter(ends), [&](auto& one) { return rig.sim.settle(one).value(); });
        CHECK(std::ranges::is_sorted(ends));
    });
}

}  // namespace sluice::testing::aging
