#include <sluice/journal.hpp>
#include <sluice/lease.hpp>

#include <algorithm>

#include "support/schedules.hpp"
#include "troubled_storage.hpp"

namespace sluice::testing::leases {

struct Bench {
    struct Resources {
        Lessor stage;
        Lessor laser;
    };
};

Builder<Bench> bench(Storage& storage) {
    return Builder<Bench>{}
        .declare(lanes<Lanes>())
        .declare(lessor("stage", &Bench::Resources::stage))
        .declare(lessor("laser", &Bench::Resources::laser))
        .declare(journal<Bench>().stored_in(storage));
}

auto asks(Duration term) {
    return task([=](Scope& scope) { return scope.resources<Bench>().stage.acquire(scope, term); });
}

struct WithLeases {
    explicit WithLeases(const SimulationOptions& options = {.strategy = Strategy::Fifo})
        : rig(bench(storage), options) {}

    Lease acquire(Duration term) { return rig.sim.settle(rig.sim.submit(asks(term))).value(); }
    Lessor stage() {
        return rig.run([](Scope& scope) -> Result<Lessor> { return scope.resources<Bench>().stage; }).value();
    }
    auto hands_over(Lease& lease, Duration term) {
        return rig.sim.submit(task([&lease, term](Scope& scope) { return lease.hand_over(scope, term); }));
    }

    TroubledStorage storage;
    Rig rig;
    Simulation& sim = rig.sim;
};

TEST_CASE_FIXTURE(WithLeases, "a lease ends exactly with its term, whatever the wall clock does, and stays ended") {
    Lease first = acquire(10s);
    sim.step_wall_clock(1h);
    sim.advance(10s - 1ns);
    CHECK(first.remaining() == 1ns);
    CHECK(stage().admits(first.token()));
    sim.advance(1ns);
    CHECK_FALSE(first.valid());
    CHECK_FALSE(first.renew());
    CHECK_FALSE(stage().admits(first.token()));

    const Lease second = acquire(10s);
    CHECK(second.token() > first.token());
    first.release();
    CHECK(second.valid());
}

TEST_CASE_FIXTURE(WithLeases, "those who wait get it in order, when it expires after a renewal or is released") {
    Lease first = acquire(10s);
    auto second = sim.submit(asks(1min));
    auto third = sim.submit(asks(1min));
    sim.advance(6s);
    CHECK(first.renew());
    Lease held = sim.settle(second).value();
    CHECK(sim.now() == at(16s));
    sim.advance(1s);
    CHECK_FALSE(third.done());
    held = Lease{};
    CHECK(sim.settle(third).value().token() == FencingToken{3});
    CHECK(sim.now() == at(17s));
}

TEST_CASE_FIXTURE(WithLeases, "a hand-over passes those who wait, and fences the old token") {
    Lease first = acquire(1min);
    auto waits = sim.submit(asks(1s));
    sim.advance(1s);
    const Lease heir = sim.settle(hands_over(first, 5s)).value().value();
    CHECK(heir.token() > first.token());
    CHECK(heir.valid());
    CHECK_FALSE(first.valid());
    CHECK_FALSE(sim.settle(hands_over(first, 5s)).value().has_value());
    CHECK(sim.settle(waits).has_value());
    CHECK(sim.now() == at(6s));
}

TEST_CASE_FIXTURE(WithLeases, "a hand-over gives nothing if the lease expires while the new token is written") {
    Lease first = acquire(1s);
    auto waits = sim.submit(asks(1min));
    storage.delay = 2s;
    CHECK_FALSE(sim.settle(hands_over(first, 5s)).value().has_value());
    const FencingToken next = sim.settle(waits).value().detach();
    sim.advance(10s);
    REQUIRE(sim.reboot().has_value());
    CHECK(stage().current() == next);
}

TEST_CASE_FIXTURE(WithLeases, "a refused acquire leaves no lease, and a refused hand-over leaves the old one") {
    storage.delay = 2s;
    CHECK(sim.settle(sim.submit(job(asks(1min)).under({.timeout = 1s}))).error() == Refusal::TimedOut);
    CHECK_FALSE(stage().current().has_value());

    Lease lease = acquire(1min);
    auto handing = hands_over(lease, 1min);
    sim.advance(1s);
    handing.cancel();
    CHECK(sim.settle(handing).error() == Refusal::Cancelled);
    CHECK(lease.valid());
    sim.advance(10s);
    REQUIRE(sim.reboot().has_value());
    CHECK(stage().current() == lease.token());
}

TEST_CASE_FIXTURE(WithLeases, "when one of two hand-overs is refused, the journal still ends with the other's lease") {
    Lease lease = acquire(1min);
    storage.delay = 2s;
    auto wins = hands_over(lease, 1min);
    auto refused = hands_over(lease, 1min);
    sim.advance(1s);
    refused.cancel();
    const Lease heir = sim.settle(wins).value().value();
    sim.advance(10s);
    REQUIRE(sim.reboot().has_value());
    CHECK(stage().current() == heir.token());
}

TEST_CASE_FIXTURE(WithLeases, "a detached lease runs on, and only its token takes it up again, once") {
    const FencingToken token = acquire(10s).detach();
    sim.advance(9s);
    CHECK_FALSE(stage().reattach({token.value + 1}).has_value());
    Lease again = stage().reattach(token).value();
    CHECK(again.remaining() == 10s);
    CHECK_FALSE(stage().reattach(token).has_value());
    again.detach();
    sim.advance(10s);
    CHECK_FALSE(stage().reattach(token).has_value());
}

TEST_CASE_FIXTURE(WithLeases, "a lease that was running at a power loss comes back detached, with its whole term") {
    sim.submit(task([](Scope& scope) -> Result<void> {
        const Lease lease = SLUICE_TRY(scope.resources<Bench>().stage.acquire(scope, 10s));
        return scope.sleep(1min);
    }));
    sim.advance(8s);
    const Lessor before = stage();
    SUBCASE("its holder can take it up") {
        REQUIRE(sim.reboot().has_value());
        CHECK(stage().reattach({1}).has_value());
        CHECK_FALSE(before.current().has_value());
    }
    SUBCASE("others wait it out, but not for another lessor") {
        REQUIRE(sim.reboot().has_value());
        CHECK(rig.run([](Scope& scope) { return scope.resources<Bench>().laser.acquire(scope, 1s); }).has_value());
        CHECK(sim.now() == at(8s));
        CHECK(acquire(1s).token() == FencingToken{2});
        CHECK(sim.now() == at(18s));
    }
    SUBCASE("after an orderly stop it is free at once") {
        sim.stop();
        REQUIRE(sim.reboot().has_value());
        CHECK(acquire(1s).token() == FencingToken{2});
        CHECK(sim.now() == at(8s));
    }
}

TEST_CASE("tokens only rise, wherever the power goes") {
    for_many_schedules([](const SimulationOptions& options) {
        std::vector<FencingToken> tokens;
        WithLeases leased{options};
        leased.storage.delay = 100ms;
        const auto user = [&](Scope& scope) -> Result<void> {
            for (;;) {
                Lease lease = SLUICE_TRY(scope.resources<Bench>().stage.acquire(scope, 300ms));
                tokens.push_back(lease.token());
                SLUICE_TRY(scope.sleep(scope.random(4) * 100ms));
                if (const auto heir = SLUICE_TRY(lease.hand_over(scope, 200ms))) {
                    tokens.push_back(heir->token());
                }
            }
        };
        for (int boots = 0; boots < 4; ++boots) {
            leased.sim.submit(task(user));
            leased.sim.submit(task(user));
            leased.sim.advance(600ms + (leased.sim.random(20) * 50ms));
            REQUIRE(leased.sim.reboot().has_value());
        }
        CHECK(tokens.size() >= 4);
        CHECK(std::ranges::adjacent_find(tokens, std::greater_equal{}) == tokens.end());
    });
}

TEST_CASE_FIXTURE(WithLeases, "no lease is granted if its token cannot be stored") {
    storage.failing = true;
    CHECK(sim.settle(sim.submit(asks(1s))).error() == Refusal::Unavailable);
    CHECK_FALSE(stage().current().has_value());
}

TEST_CASE("a fence turns a token away once it has seen a later one") {
    Fence fence;
    CHECK_FALSE(fence.admit({}));
    CHECK(fence.admit({2}));
    CHECK(fence.admit({2}));
    CHECK(fence.admit({3}));
    CHECK_FALSE(fence.admit({2}));
}

TEST_CASE("a lessor needs a name of its own, a declaration and a positive term") {
    MemoryStorage storage;
    Simulation sim;
    const auto refusal = [&](const char* name) {
        return sim.boot(bench(storage).declare(lessor(name, &Bench::Resources::laser))).error().message;
    };
    CHECK(mentions(refusal("stage"), "'stage' is a duplicate"));
    CHECK(mentions(refusal(""), "empty name"));
    CHECK_THROWS_AS(static_cast<void>(Lessor{}.current()), Misuse);
    REQUIRE(sim.boot(bench(storage)).has_value());
    CHECK(sim.settle(sim.submit(asks(0s))).error() == Refusal::Panicked);
    CHECK(mentions(sim.finish().message, "a lease of 'stage' was asked for with a term of 0"));
}

}  // namespace sluice::testing::leases
