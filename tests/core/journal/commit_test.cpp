// Group commit, failing storage, and the flush at a stop.
#include "kernel/services.hpp"
#include "lab.hpp"

namespace sluice::testing::lab::commit_test {

// A sync takes `latency`, and only then are the bytes there.
struct SlowStorage : MemoryStorage {
    Duration latency = 10ms;
    int syncs = 0;
    bool fails = false;

    Stored<void> append(Scope& scope, std::string bytes) override {
        ++syncs;
        SLUICE_TRY(scope.sleep(latency));
        if (fails) {
            return std::unexpected(StorageError{StorageError::Kind::Failed, "bad sector"});
        }
        return MemoryStorage::append(scope, std::move(bytes));
    }
};

TEST_CASE("committers share a sync, and one that comes during it waits for the next") {
    SlowStorage storage;
    Rig rig{lab_in(storage)};
    std::vector<Handle<Position>> early;
    early.reserve(100);
    for (int count = 0; count < 100; ++count) {
        early.push_back(rig.sim.submit(commits(Add{1})));
    }
    rig.sim.advance(5ms);
    auto reader = rig.sim.submit(task([](Scope& scope) { return scope.journal<Lab>().flush(); }));
    auto late = rig.sim.submit(commits(Add{1}));
    rig.sim.advance(4ms);
    CHECK_FALSE(early.front().done());
    CHECK_FALSE(reader.done());
    CHECK(rig.sim.journal<Lab>().durable() == Position{0});

    rig.sim.advance(1ms);
    CHECK(early.back().take() == Position{100});
    CHECK(reader.take().has_value());
    CHECK_FALSE(late.done());
    CHECK(rig.sim.journal<Lab>().durable() == Position{100});
    CHECK(rig.sim.settle(late) == Position{101});
    CHECK(rig.sim.now() == at(20ms));
    CHECK(storage.syncs == 2);
}

TEST_CASE("a committer that is cancelled leaves at once, and takes nobody's batch with it") {
    SlowStorage storage;
    Rig rig{lab_in(storage)};
    auto first = rig.sim.submit(commits(Add{1}));
    auto second = rig.sim.submit(commits(Add{2}));
    rig.sim.advance(5ms);
    first.cancel();
    CHECK(rig.sim.settle(first) == refused(Refusal::Cancelled));
    CHECK(rig.sim.now() == at(5ms));
    CHECK(rig.sim.settle(second) == Position{2});
}

TEST_CASE("a failed sync fails its committers and all later ones, until a reboot") {
    SlowStorage storage;
    Rig rig{lab_in(storage)};
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1}))).has_value());
    CHECK_FALSE(rig.sim.journal<Lab>().failure().has_value());
    storage.fails = true;
    auto in_the_batch = rig.sim.submit(commits(Add{10}));
    rig.sim.advance(5ms);
    auto behind_it = rig.sim.submit(commits(Add{100}));
    CHECK(rig.sim.settle(in_the_batch) == refused(Refusal::Unavailable));
    storage.fails = false;
    CHECK(rig.sim.settle(behind_it) == refused(Refusal::Unavailable));
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1000}))) == refused(Refusal::Unavailable));
    CHECK(in_job(rig.sim, [](const auto&) {}) == refused(Refusal::Unavailable));

    CHECK(storage.syncs == 2);
    CHECK(rig.sim.journal<Lab>().durable() == Position{1});
    CHECK(rig.sim.journal<Lab>().failure().value().message == "bad sector");
    CHECK(rig.events.of(EventKind::Note).at(0).text == "failed: memory: bad sector");
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().state().total == 1);
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1}))) == Position{2});
}

TEST_CASE("a disk that never answers holds up a stop only until the limit") {
    SlowStorage storage;
    storage.latency = Duration::max();
    Rig rig{lab_with(lab_journal().stored_in(storage).sync_limit(3s))};
    const auto journal = rig.sim.journal<Lab>();
    CHECK(rig.run([](Scope& scope) { return scope.journal<Lab>().record(Add{1}); }).has_value());
    rig.sim.stop();
    CHECK(rig.sim.now() == at(3s));
    CHECK(journal.failure().value().message == "a write took longer than 3 s");
    rig.expected = Verdict::CleanupFailed;
}

// A resident that records as it is stopped.
struct LastWords {
    static Result<void> attempt(Scope& scope) {
        const auto slept = scope.sleep(Duration::max());
        (void)scope.journal<Lab>().record(Add{100});
        return slept;
    }

    static Result<void, BootError> install(detail::Services& services, Lab::Resources& /*resources*/) {
        static constexpr detail::JobType type = detail::erase_type<LastWords>();
        LastWords resident;
        services.start_resident({type, &resident, nullptr});
        return {};
    }
};

TEST_CASE("a stop flushes what cleanups and residents record, whatever the order of declaration") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        SlowStorage storage;
        Rig rig{Builder<Lab>{}
                    .declare(lanes<Lanes>())
                    .declare(LastWords{})
                    .declare(lab_journal().stored_in(storage))
                    .declare(LastWords{}),
                {.seed = seed}};
        rig.sim.submit(task(sleeps(1min), [](Scope& scope) -> Result<void> {
            SLUICE_TRY(scope.journal<Lab>().commit(Add{1}));
            SLUICE_TRY(scope.journal<Lab>().record(Add{10}));
            return {};
        }));
        rig.sim.advance(1s);
        rig.sim.stop();
        REQUIRE(rig.sim.reboot().has_value());
        CHECK(rig.sim.journal<Lab>().state().total == 211);
    }
}

TEST_CASE("under any schedule and any moment of power loss, no acknowledged commit is lost") {
    int cut_short = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        SlowStorage storage;
        std::map<Position, int> acknowledged;
        Rig rig{lab_in(storage), {.seed = seed}};
        for (int committer = 0; committer < 4; ++committer) {
            rig.sim.submit(task([&, committer](Scope& scope) -> Result<void> {
                for (int amount = committer;; amount += 4) {
                    SLUICE_TRY(scope.sleep(scope.random(3) * 5ms));
                    const Position position = SLUICE_TRY(scope.journal<Lab>().commit(Add{amount}));
                    acknowledged[position] = amount;
                }
            }));
        }
        rig.sim.advance(rig.sim.random(20) * 5ms);
        const Position recorded = rig.sim.journal<Lab>().last();
        REQUIRE(rig.sim.reboot().has_value());
        cut_short += rig.sim.journal<Lab>().last() < recorded ? 1 : 0;
        for (const auto& [position, amount] : acknowledged) {
            CHECK(rig.sim.journal<Lab>().at(position).value().as<Add>().value().amount == amount);
        }
    }
    CHECK(cut_short > 50);
}

}  // namespace sluice::testing::lab::commit_test
