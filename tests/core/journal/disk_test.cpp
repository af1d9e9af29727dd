// The journal on a simulated disk: each fault's effect, and its absence.
#include <bit>
#include <set>

#include <sluice/sim.hpp>

#include "lab.hpp"

namespace sluice::testing::lab::disk_test {

using doctest::Contains;

// A journal with two durable entries, whose total is 3.
struct Desk {
    explicit Desk(std::uint64_t seed = 0) : sim({.seed = seed}) {
        REQUIRE(sim.boot(lab_in(disk)).has_value());
        CHECK(commit(1) == Position{1});
        CHECK(commit(2) == Position{2});
    }
    Desk(const Desk&) = delete;
    Desk& operator=(const Desk&) = delete;
    ~Desk() {
        const Report report = sim.finish();
        CHECK_MESSAGE(report.verdict == Verdict::Passed, report.message);
    }

    Result<Position> commit(int amount) { return sim.settle(sim.submit(commits(Add{amount}))); }

    Recovery lose_power_during_a_sync() {
        auto handle = sim.submit(commits(Add{4}));
        sim.advance(1ms);
        REQUIRE(sim.reboot().has_value());
        CHECK(handle.take() == refused(Refusal::Unavailable));
        return sim.journal<Lab>().recovery();
    }

    [[nodiscard]] int total() const { return sim.journal<Lab>().state().total; }

    Simulation sim;
    Disk& disk = disk_named(sim, "ssd");
};

TEST_CASE("R3: entries that are lost with nobody told fail the run") {
    Simulation sim;
    REQUIRE(sim.boot(lab_in(disk_named(sim, "ssd"))).has_value());
    sim.inject({.kind = FaultKind::DiskFull});
    CHECK(sim.settle(sim.submit(task([](Scope& scope) { return scope.journal<Lab>().record(Add{1}); }))).has_value());
    const Report report = sim.finish();
    CHECK(report.verdict == Verdict::CleanupFailed);
    CHECK(
        report.message.starts_with("'journal' did not stop cleanly: the entries after position 0 did not reach 'ssd'"));
}

TEST_CASE_FIXTURE(Desk, "R3: a loss that a job was told of does not fail the run") {
    sim.inject({.kind = FaultKind::DiskFull});
    CHECK(commit(4) == refused(Refusal::Unavailable));
    CHECK(sim.finish().verdict == Verdict::Passed);
}

TEST_CASE("with no fault a sync takes its time, and a power loss during one keeps the write") {
    Desk desk;
    CHECK(desk.sim.now() == at(4ms));
    CHECK(desk.lose_power_during_a_sync().torn_bytes == 0);
    CHECK(desk.total() == 7);
    CHECK(&disk_named(desk.sim, "ssd") == &desk.disk);
}

TEST_CASE("disk-error fails a write or a sync, and the entry is not there after a reboot") {
    for (const std::string operation : {"write", "sync"}) {
        Desk desk;
        desk.sim.inject({.kind = FaultKind::DiskError, .at = "ssd", .when = {.match = operation, .nth = 2}});
        CHECK(desk.commit(4).has_value());
        CHECK(desk.commit(8) == refused(Refusal::Unavailable));
        CHECK(desk.sim.journal<Lab>().failure().value().message == operation + ": Input/output error");
        REQUIRE(desk.sim.reboot().has_value());
        CHECK(desk.total() == 7);
        CHECK(desk.commit(8) == Position{4});
    }
}

TEST_CASE("disk-error at a read refuses that boot, and the next finds everything") {
    Desk desk;
    desk.sim.inject({.kind = FaultKind::DiskError, .when = {.match = "read"}});
    const auto booted = desk.sim.reboot();
    REQUIRE_FALSE(booted.has_value());
    CHECK(text_of(booted.error().message) == Contains("'ssd' cannot be opened: read: Input/output error"));
    REQUIRE(desk.sim.reboot().has_value());
    CHECK(desk.total() == 3);
}

TEST_CASE("disk-full fails a write part-way, and a reboot drops that part") {
    Desk desk;
    desk.sim.inject({.kind = FaultKind::DiskFull, .at = "ssd", .lasts = Lasting::window(1s)});
    CHECK(desk.commit(4) == refused(Refusal::Unavailable));
    CHECK(desk.sim.journal<Lab>().failure().value().kind == StorageError::Kind::Full);
    desk.sim.advance(2s);
    REQUIRE(desk.sim.reboot().has_value());
    CHECK(desk.sim.journal<Lab>().recovery().torn_bytes > 0);
    CHECK(desk.commit(4) == Position{3});
}

TEST_CASE("slow-disk delays one commit by its length, and only on the disk that it names") {
    Desk desk;
    disk_named(desk.sim, "other");
    desk.sim.inject({.kind = FaultKind::SlowDisk, .at = "other", .length = 7s, .optional = true});
    desk.sim.inject({.kind = FaultKind::SlowDisk, .at = "ssd", .length = 1s});
    CHECK(desk.commit(4).has_value());
    CHECK(desk.sim.now() == at(1006ms));
    CHECK(desk.commit(8).has_value());
    CHECK(desk.sim.now() == at(1008ms));
}

TEST_CASE("torn-write leaves a part of the unsynced write, which the reboot drops and reports") {
    std::set<std::uint64_t> sizes;
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Desk desk{seed};
        desk.sim.inject({.kind = FaultKind::TornWrite, .lasts = Lasting::until_power_cycle()});
        sizes.insert(desk.lose_power_during_a_sync().torn_bytes);
        CHECK(desk.total() == 3);
        CHECK(desk.lose_power_during_a_sync().torn_bytes == 0);
    }
    CHECK(sizes.size() > 5);
    CHECK(*sizes.begin() > 0);
    CHECK(*sizes.rbegin() == 19);  // its full size, ending in zeros
}

TEST_CASE("lose-unsynced takes all of the unsynced write, and nothing that was synced") {
    Desk desk;
    desk.sim.inject({.kind = FaultKind::LoseUnsynced, .at = "ssd"});
    REQUIRE(desk.sim.reboot().has_value());
    CHECK(desk.total() == 3);
    CHECK(desk.lose_power_during_a_sync().torn_bytes == 0);
    CHECK(desk.total() == 3);
}

TEST_CASE("flip-bit changes one stored bit, which the next boot always notices") {
    int refusals = 0;
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        Desk desk{seed};
        const std::string before = desk.disk.bytes();
        REQUIRE(desk.sim.reboot().has_value());
        CHECK(desk.disk.bytes() == before);
        desk.sim.inject({.kind = FaultKind::FlipBit});
        if (desk.sim.reboot()) {
            CHECK(desk.sim.journal<Lab>().recovery().torn_bytes == 19);
        } else {
            ++refusals;
            int flipped = 0;
            for (std::size_t index = 0; index < before.size(); ++index) {
                flipped += std::popcount(static_cast<unsigned char>(before[index] ^ desk.disk.bytes().at(index)));
            }
            CHECK(flipped == 1);
        }
    }
    CHECK(refusals > 10);
}

TEST_CASE("a job's read can be slow, fail and find a flipped bit") {
    Rig rig;
    Disk& disk = disk_named(rig.sim, "spill");
    REQUIRE(disk.open().has_value());
    REQUIRE(disk.rewrite_from(0, "abcdef").has_value());
    const auto fetch = [&] { return rig.run([&](Scope& scope) { return disk.fetch(scope, 1, 2); }); };
    CHECK(fetch().value() == "bc");
    rig.sim.inject({.kind = FaultKind::SlowDisk, .length = 1s});
    rig.sim.inject({.kind = FaultKind::DiskError});
    CHECK_FALSE(fetch().has_value());
    CHECK(rig.sim.now() == at(1s));
    rig.sim.inject({.kind = FaultKind::FlipBit});
    CHECK(fetch().value() != "bc");
}

TEST_CASE("through power losses and every fault but a flipped bit, no acknowledged commit is lost") {
    std::uint64_t torn_tails = 0;
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        std::map<Position, int> acknowledged;
        int amount = 0;
        Desk desk{seed};
        check_replay<Lab>(desk.sim);
        for (const FaultKind kind : {FaultKind::TornWrite, FaultKind::LoseUnsynced}) {
            desk.sim.inject({.kind = kind, .when = {.chance = 0.5}});
        }
        for (const FaultKind kind : {FaultKind::DiskError, FaultKind::DiskFull, FaultKind::SlowDisk}) {
            desk.sim.inject({.kind = kind, .when = {.chance = 0.05}});
        }
        for (int boot = 0; boot < 5; ++boot) {
            for (int committer = 0; committer < 3; ++committer) {
                desk.sim.submit(task([&](Scope& scope) -> Result<void> {
                    for (;;) {
                        const int mine = ++amount;
                        const Position position = SLUICE_TRY(scope.journal<Lab>().commit(Add{mine}));
                        CHECK(acknowledged.emplace(position, mine).second);
                    }
                }));
            }
            desk.sim.advance(desk.sim.random(10) * 1ms);
            for (auto booted = desk.sim.reboot(); !booted; booted = desk.sim.reboot()) {
                REQUIRE(text_of(booted.error().message) == Contains("Input/output error"));
            }
            torn_tails += desk.sim.journal<Lab>().recovery().torn_bytes > 0 ? 1 : 0;
        }
        for (const auto& [position, value] : acknowledged) {
            CHECK(desk.sim.journal<Lab>().at(position).value().as<Add>().value().amount == value);
        }
    }
    CHECK(torn_tails > 20);
}

}  // namespace sluice::testing::lab::disk_test
