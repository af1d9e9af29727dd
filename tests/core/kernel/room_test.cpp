// Waiting for room on a lane. `Lanes::Tight` has one slot and a queue of one.
#include "support/schedules.hpp"

namespace sluice::testing::room {

// Submits one job of a second when there is room, and gives the time at which it did.
auto submitter() {
    return task([](Scope& scope) -> Result<Instant> {
        auto child = SLUICE_TRY(scope.submit_when_room(sleeper<Lanes::Tight>(1s)));
        const Instant submitted = scope.now();
        SLUICE_TRY(child.await());
        return submitted;
    });
}

void fill(Rig& rig) {
    rig.sim.submit(sleeper<Lanes::Tight>(1s));
    rig.sim.submit(sleeper<Lanes::Tight>(1s));
}

TEST_CASE("jobs that wait for room get it in order, as places come free") {
    Rig rig;
    fill(rig);
    CHECK(rig.sim.submit(sleeper<Lanes::Tight>(1s)).take() == refused(Refusal::Exhausted));
    auto first = rig.sim.submit(submitter());
    auto second = rig.sim.submit(submitter());
    CHECK(rig.sim.settle(first) == at(1s));
    CHECK(rig.sim.settle(second) == at(2s));
}

TEST_CASE("under any schedule, with cancels, no job that waits for room is exhausted or forgotten") {
    for_many_schedules([](const SimulationOptions& options) {
        Rig rig{options};
        std::vector<Handle<Instant>> kept;
        for (int jobs = 0; jobs < 4; ++jobs) {
            kept.push_back(rig.sim.submit(submitter()));
            const auto doomed = rig.sim.submit(submitter());
            rig.sim.after(rig.sim.random(3) * 1s, [job = doomed.canceller()] { job.cancel(); });
        }
        rig.sim.advance(8s);
        for (auto& job : kept) {
            REQUIRE(job.done());
            CHECK(job.take().has_value());
        }
    });
}

TEST_CASE("a refused wait for room submits nothing") {
    Rig rig;
    fill(rig);
    CHECK(rig.sim.settle(rig.sim.submit(job(submitter()).under({.timeout = 500ms}))) == refused(Refusal::TimedOut));
    CHECK(rig.events.count(EventKind::Submitted) == 3);
}

TEST_CASE("the cancel of a queued job makes room") {
    Rig rig;
    rig.sim.submit(sleeper<Lanes::Tight>(10s));
    const auto queued = rig.sim.submit(sleeper<Lanes::Tight>(1s));
    rig.sim.after(2s, [&] { queued.cancel(); });
    CHECK(rig.sim.settle(rig.sim.submit(submitter())) == at(2s));
}

TEST_CASE("a plain submit may take the place first, and the job waits on") {
    Rig rig;
    rig.sim.submit(sleeper<Lanes::Tight>(10s));
    const auto queued = rig.sim.submit(sleeper<Lanes::Tight>(1s));
    auto patient = rig.sim.submit(submitter());
    rig.sim.advance(1s);
    queued.cancel();
    rig.sim.submit(sleeper<Lanes::Tight>(1s));
    CHECK(rig.sim.settle(patient) == at(10s));
}

TEST_CASE("waiting for room on one's own serial lane is SelfLane, and an unbounded lane always has room") {
    Rig rig;
    const auto answer = rig.run<Lanes::Tight>([](Scope& scope) -> Result<void> {
        CHECK(SLUICE_TRY(scope.submit_when_room(sleeper(0s))).await().has_value());
        return SLUICE_TRY(scope.submit_when_room(sleeper<Lanes::Tight>(1s))).await();
    });
    CHECK(answer == refused(Refusal::SelfLane));
}

TEST_CASE("a wait for room shows in the deadlock report") {
    Rig rig;
    rig.expected = Verdict::Deadlock;
    rig.sim.submit(task<Lanes::Tight>([](Scope& scope) { return scope.submit(submitter()).await(); }));
    rig.sim.submit(sleeper<Lanes::Tight>(1s));
    rig.sim.advance(1s);
    CHECK(mentions(rig.sim.finish().message, "task#3 waits for room on lane 'tight', held by task#1"));
}

}  // namespace sluice::testing::room
