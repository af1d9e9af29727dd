// Contract C1 to C4, C7 and C8.
#include <optional>

#include <sluice/wait.hpp>

#include "support/bodies.hpp"

namespace sluice::testing::cancellation_test {

using namespace bodies;

TEST_CASE("C1: a wait gives TimedOut in the scope whose limit passed, and Cancelled beneath it") {
    Result<void> in_parent;
    Result<void> in_child;
    Rig rig;
    const auto answer = rig.run_under({.timeout = 1s}, [&](Scope& scope) {
        return in_parent = scope.submit(task([&](Scope& inner) { return in_child = inner.sleep(2s); })).await();
    });
    CHECK(answer == refused(Refusal::TimedOut));
    CHECK(in_parent == refused(Refusal::TimedOut));
    CHECK(in_child == refused(Refusal::Cancelled));
}

TEST_CASE("C1: marked tells one's own end from a child's") {
    Rig rig;
    const auto own_end = [](Scope& scope) {
        CHECK(scope.submit(job(sleeper(5s)).under({.timeout = 1s})).await() == refused(Refusal::TimedOut));
        CHECK_FALSE(scope.marked());
        const Result<void> second = scope.submit(sleeper(5s)).await();
        CHECK(scope.marked());
        return second;
    };
    CHECK(rig.run_under({.timeout = 2s}, own_end) == refused(Refusal::TimedOut));
}

TEST_CASE("C1: SLUICE_TRY gives the value, or hands the error up and widens a variant") {
    using Wider = std::variant<std::string, Flaw, Refusal>;
    const auto through = [](Result<int, Error> given) -> Result<int, Wider> { return SLUICE_TRY(given) + 1; };
    CHECK(through(1) == 2);
    CHECK(through(error(Flaw::Fatal)) == std::unexpected(Wider{Flaw::Fatal}));
    CHECK(through(error(Refusal::Exhausted)) == std::unexpected(Wider{Refusal::Exhausted}));
}

TEST_CASE("C1: SLUICE_TRY hands a refusal up as the error, even where the value is a Result too") {
    const auto through = [](Result<void> given) -> Result<Result<int>> {
        SLUICE_TRY(given);
        return Result<int>{1};
    };
    CHECK(through({}).has_value());
    CHECK_FALSE(through(refused(Refusal::Cancelled)).has_value());
}

TEST_CASE("C1: every wait that is not refused is a schedule point, even when its result is ready") {
    Lines lines;
    Rig rig;
    const auto answer = rig.run([&](Scope& scope) {
        const auto lets_others_run = [&](auto wait) {
            lines.clear();
            spawn(scope, task(logs(lines, "other")));
            return wait().has_value() && !lines.empty();
        };
        auto finished = scope.submit(task(succeeds));
        CHECK(lets_others_run([&] { return scope.yield(); }));
        CHECK(lets_others_run([&] { return scope.sleep(0s); }));
        CHECK(lets_others_run([&] { return scope.sleep(-1s); }));
        CHECK(finished.done());
        CHECK(lets_others_run([&] { return wait_any(scope, finished); }));
        CHECK(lets_others_run([&] { return join_all(scope, finished); }));
        CHECK(lets_others_run([&] { return join_all(scope, std::vector<Handle<void>>{}); }));
        CHECK(lets_others_run([&] { return finished.await(); }));
        return scope.yield();
    });
    CHECK(answer.has_value());
    CHECK(rig.sim.now() == at(0s));
}

TEST_CASE("C2: cancel returns at once, and may be repeated") {
    Rig rig;
    auto handle = rig.sim.submit(slow_to_end(2s));
    rig.sim.advance(1s);
    handle.cancel();
    handle.cancel();
    CHECK_FALSE(handle.done());
    CHECK(rig.events.count(EventKind::Resumed) == 0);
    CHECK(rig.sim.settle(handle) == refused(Refusal::Cancelled));
    handle.cancel();
    CHECK(rig.sim.now() == at(3s));
    CHECK(rig.events.count(EventKind::Marked) == 1);
}

TEST_CASE("C2: all beneath is marked in one step, so a slot that one child frees never starts its sibling") {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Lines lines;
        Rig rig{{.seed = seed, .strategy = Strategy::Random}};
        const auto branch = [&](Scope& scope) {
            return scope.submit(task<Lanes::Serial>(logs(lines, "leaf", 1min))).await();
        };
        const auto root = [&](Scope& scope) {
            for (int count = 0; count < 4; ++count) {
                spawn(scope, task(branch));
            }
            return scope.sleep(seed % 3 == 0 ? 1s : 1min);
        };
        auto handle = rig.sim.submit(job(task(root)).under({.timeout = seed % 3 == 1 ? 1s : 1h}));
        rig.sim.advance(1s);
        handle.cancel();
        CHECK(rig.sim.settle(handle).has_value() == (seed % 3 == 0));
        CHECK(lines == Lines{"leaf"});
        CHECK(rig.events.count(EventKind::Admitted) == 1);
    }
}

TEST_CASE("C2: a marked job that has not started never starts, and hands its slot on") {
    Lines lines;
    Rig rig;
    auto admitted = rig.sim.submit(task<Lanes::Serial>(logs(lines, "admitted"), logs(lines, "cleanup")));
    auto queued = rig.sim.submit(task<Lanes::Serial>(logs(lines, "queued")));
    admitted.cancel();
    CHECK(rig.sim.settle(queued).has_value());
    CHECK(admitted.take() == refused(Refusal::Cancelled));
    CHECK(lines == Lines{"queued"});
}

TEST_CASE("C2: a mark from outside never enters a cleanup or an uninterrupted section, nor their children") {
    int finished = 0;
    const auto through_child = [&](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.submit(sleeper(2s)).await());
        SLUICE_TRY(scope.submit(sleeper(2s)).await());
        ++finished;
        return {};
    };
    Rig rig;
    const auto parent = rig.sim.submit(task([&](Scope& scope) {
        spawn(scope, task(succeeds, through_child));
        return scope.uninterrupted(1min, through_child);
    }));
    rig.sim.advance(1s);
    SUBCASE("from a cancel") { parent.cancel(); }
    SUBCASE("from stop") { rig.sim.stop(); }
    rig.sim.advance(5s);
    CHECK(finished == 2);
}

TEST_CASE("C2: a job can cancel itself, or its parent") {
    Canceller root;
    Rig rig;
    const auto cancels = [&](Scope& scope) {
        root.cancel();
        CHECK(scope.marked());
        return scope.yield();
    };
    auto itself = rig.sim.submit(task(cancels));
    root = itself.canceller();
    CHECK(rig.sim.settle(itself) == refused(Refusal::Cancelled));
    auto parent = rig.sim.submit(task([&](Scope& scope) { return scope.submit(task(cancels)).await(); }));
    root = parent.canceller();
    CHECK(rig.sim.settle(parent) == refused(Refusal::Cancelled));
}

struct Chain {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1h};

    int length;

    [[nodiscard]] Result<void> attempt(Scope& scope) const {
        return length == 0 ? scope.sleep(1min) : scope.submit(Chain{length - 1}).await();
    }
};

TEST_CASE("C2: marking a deep chain costs the canceller no stack") {
    Rig rig{application().stack_size(std::size_t{64} * 1024)};
    const auto answer = rig.run([](Scope& scope) -> Result<void> {
        auto chain = scope.submit(Chain{2000});
        SLUICE_TRY(scope.sleep(1s));
        chain.cancel();
        return chain.await();
    });
    CHECK(answer == refused(Refusal::Cancelled));
    CHECK(rig.sim.now() == at(1s));
}

TEST_CASE("C3: after a mark every wait is refused at once, even a ready one, and no child starts") {
    Lines lines;
    Rig rig;
    const auto body = [&](Scope& scope) -> Result<void> {
        auto finished = scope.submit(task(succeeds));
        CHECK(scope.sleep(1min) == refused(Refusal::Cancelled));
        CHECK(scope.now() == at(1s));
        const std::size_t waits = rig.events.count(EventKind::Waiting);
        CHECK(scope.sleep(0s) == refused(Refusal::Cancelled));
        CHECK(scope.yield() == refused(Refusal::Cancelled));
        CHECK(finished.await() == refused(Refusal::Cancelled));
        CHECK(wait_any(scope, finished) == refused(Refusal::Cancelled));
        CHECK(join_all(scope, finished) == refused(Refusal::Cancelled));
        CHECK(rig.events.count(EventKind::Waiting) == waits);
        CHECK(scope.submit(task(logs(lines, "late child"))).take() == refused(Refusal::Cancelled));
        return {};
    };
    CHECK(cancelled_after(rig, 1s, task(body)) == refused(Refusal::Cancelled));
    CHECK(lines.empty());
}

TEST_CASE("C3: a scope's first mark is permanent") {
    Result<void> wait;
    Rig rig;
    const auto body = [&](Scope& scope) -> Result<void> {
        SLUICE_TRY(insists(5s)(scope));
        return wait = scope.yield();
    };
    CHECK_FALSE(cancelled_after(rig, 1s, job(task(body)).under({.timeout = 2s})).has_value());
    CHECK(wait == refused(Refusal::Cancelled));
    CHECK_FALSE(cancelled_after(rig, 3s, job(task(body)).under({.timeout = 2s})).has_value());
    CHECK(wait == refused(Refusal::TimedOut));
}

TEST_CASE("C4: the first wake decides a wait, so it may succeed in a scope that has since been marked") {
    WaitList list;
    Rig rig;
    auto handle = rig.sim.submit(task([&](Scope& scope) -> Result<bool> {
        SLUICE_TRY(list.wait(scope, {}));
        return scope.marked();
    }));
    rig.sim.advance(1s);
    list.wake_one();
    handle.cancel();
    CHECK(rig.sim.settle(handle) == true);
}

TEST_CASE("C4: a wake never goes to a wait that was refused") {
    WaitList list;
    Rig rig;
    const auto waits = [&](Scope& scope) { return list.wait(scope, {}); };
    auto first = rig.sim.submit(task(waits));
    auto second = rig.sim.submit(task(waits));
    rig.sim.advance(1s);
    first.cancel();
    list.wake_one();
    CHECK(rig.sim.settle(first) == refused(Refusal::Cancelled));
    CHECK(rig.sim.settle(second) == WaitEnd::Woken);
}

TEST_CASE("C4: a refused await loses no answer") {
    Rig rig;
    const auto answer = rig.run([](Scope& scope) {
        auto child = scope.submit(task([](Scope& inner) -> Result<int> {
            SLUICE_TRY(inner.sleep(2s));
            return 7;
        }));
        CHECK(scope.within(1s, [&](Scope& /*inner*/) { return child.await(); }) == refused(Refusal::TimedOut));
        return child.await();
    });
    CHECK(answer == 7);
}

TEST_CASE("C7: a cancel ends queueing and the pause at once") {
    Rig rig;
    rig.sim.submit(sleeper<Lanes::Serial>(1min));
    CHECK(cancelled_after(rig, 1s, sleeper<Lanes::Serial>(1s)) == refused(Refusal::Cancelled));
    CHECK(rig.sim.now() == at(1s));
    constexpr Policy patient{.timeout = 1s, .retries = 1, .backoff = {.base = 1min, .cap = 1min}};
    CHECK(cancelled_after(rig, 1s, job(task(fails)).under(patient)) == error(Refusal::Cancelled));
    CHECK(rig.sim.now() == at(2s));
}

TEST_CASE("C7: a cancel never ends a drain or a cleanup, and then changes the answer only in place of a retry") {
    for (const Duration delay : {2s, 5s}) {  // in the drain, and in the cleanup
        const auto answer_of = [&](Result<void> (*ends)(Scope&), int retries) {
            Rig rig;
            const auto body = [=](Scope& scope) -> Result<void> {
                spawn(scope, slow_to_end(3s));
                SLUICE_TRY(scope.sleep(1s));
                return ends(scope);
            };
            const Policy policy{.timeout = 1min, .retries = retries, .backoff = {.base = 1min, .cap = 1min}};
            const auto answer = cancelled_after(rig, delay, job(task(body, sleeps(3s))).under(policy));
            CHECK(rig.sim.now() == at(7s));
            return answer;
        };
        CHECK(answer_of(succeeds, 1).has_value());
        CHECK(answer_of(gives_up, 0) == refused(Refusal::Unavailable));
        CHECK(answer_of(gives_up, 1) == refused(Refusal::Cancelled));
    }
}

TEST_CASE("C8: dropping a handle neither cancels nor undoes anything") {
    int finished = 0;
    Rig rig;
    const auto finishes = [&](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.sleep(1s));
        ++finished;
        return {};
    };
    rig.sim.submit(task(finishes));
    CHECK(rig.run([&](Scope& scope) {
        spawn(scope, task(finishes));
        return scope.sleep(2s);
    }));
    CHECK(finished == 2);
}

TEST_CASE("C8: a handle and its canceller may outlive their runtime") {
    std::optional<Simulation> sim{std::in_place};
    REQUIRE(sim->boot(application()).has_value());
    auto succeeded = sim->submit(task([](Scope& /*scope*/) -> Result<std::string> { return std::string(100, 'x'); }));
    auto failed = sim->submit(task(fails));
    auto unfinished = sim->submit(sleeper(1min));
    const Canceller canceller = unfinished.canceller();
    sim->advance(1s);
    sim.reset();

    canceller.cancel();
    failed.cancel();
    failed.acknowledge();
    CHECK(succeeded.take() == std::string(100, 'x'));
    CHECK(failed.take() == error(Flaw::Noisy));
    CHECK(unfinished.take() == refused(Refusal::Unavailable));
}

}  // namespace sluice::testing::cancellation_test
