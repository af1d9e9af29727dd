// The journal on a simulated disk: each fault's effect, and its absence.
#include <bit>
#include <set>

#include <sluice/sim.hpp>

#include "lab.hpp"

namespace sluice::testing::lab::disk_test {

using doctest::Contains;

// A journal with two durable entries, whose total is 3.
struct OnDisk {
    explicit OnDisk(std::uint64_t seed = 0) : sim({.seed = seed}) {
        REQUIRE(sim.boot(lab_in(disk)).has_value());
        CHECK(commit(1) == Position{1});
        CHECK(commit(2) == Position{2});
    }
    OnDisk(const OnDisk&) = delete;
    OnDisk& operator=(const OnDisk&) = delete;
    ~OnDisk() {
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

TEST_CASE_FIXTURE(OnDisk, "R3: a loss that a job was told of does not fail the run") {
    sim.inject({.kind = FaultKind::DiskFull});
    CHECK(commit(4) == refused(Refusal::Unavailable));
    CHECK(sim.finish().verdict == Verdict::Passed);
}

TEST_CASE("with no fault a sync takes its time, and a power loss during one keeps the write") {
    OnDisk lab;
    CHECK(lab.sim.now() == at(4ms));
    CHECK(lab.lose_power_during_a_sync().torn_bytes == 0);
    CHECK(lab.total() == 7);
    CHECK(&disk_named(lab.sim, "ssd") == &lab.disk);
}

TEST_CASE("disk-error fails a write or a sync, and the entry is not there after a reboot") {
    for (const std::string operation : {"write", "sync"}) {
        OnDisk lab;
        lab.sim.inject({.kind = FaultKind::DiskError, .at = "ssd", .when = {.match = operation, .nth = 2}});
        CHECK(lab.commit(4).has_value());
        CHECK(lab.commit(8) == refused(Refusal::Unavailable));
        CHECK(lab.sim.journal<Lab>().failure().value().message == operation + ": Input/output error");
        REQUIRE(lab.sim.reboot().has_value());
        CHECK(lab.total() == 7);
        CHECK(lab.commit(8) == Position{4});
    }
}

TEST_CASE("disk-error at a read refuses that boot, and the next finds everything") {
    OnDisk lab;
    lab.sim.inject({.kind = FaultKind::DiskError, .when = {.match = "read"}});
    const auto booted = lab.sim.reboot();
    REQUIRE_FALSE(booted.has_value());
    CHECK(text_of(booted.error().message) == Contains("'ssd' cannot be opened: read: Input/output error"));
    REQUIRE(lab.sim.reboot().has_value());
    CHECK(lab.total() == 3);
}

TEST_CASE("disk-full fails a write part-way, and a reboot drops that part") {
    OnDisk lab;
    lab.sim.inject({.kind = FaultKind::DiskFull, .at = "ssd", .lasts = Lasting::window(1s)});
    CHECK(lab.commit(4) == refused(Refusal::Unavailable));
    CHECK(lab.sim.journal<Lab>().failure().value().kind == StorageError::Kind::Full);
    lab.sim.advance(2s);
    REQUIRE(lab.sim.reboot().has_value());
    CHECK(lab.sim.journal<Lab>().recovery().torn_bytes > 0);
    CHECK(lab.commit(4) == Position{3});
}

TEST_CASE("slow-disk delays one commit by its length, and only on the disk that it names") {
    OnDisk lab;
    disk_named(lab.sim, "other");
    lab.sim.inject({.kind = FaultKind::SlowDisk, .at = "other", .length = 7s, .optional = true});
    lab.sim.inject({.kind = FaultKind::SlowDisk, .at = "ssd", .length = 1s});
    CHECK(lab.commit(4).has_value());
    CHECK(lab.sim.now() == at(1006ms));
    CHECK(lab.commit(8).has_value());
    CHECK(lab.sim.now() == at(1008ms));
}

TEST_CASE("torn-write leaves a part of the unsynced write, which the reboot drops and reports") {
    std::set<std::uint64_t> sizes;
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        OnDisk lab{seed};
        lab.sim.inject({.kind = FaultKind::TornWrite, .lasts = Lasting::until_power_cycle()});
        sizes.insert(lab.lose_power_during_a_sync().torn_bytes);
        CHECK(lab.total() == 3);
        CHECK(lab.lose_power_during_a_sync().torn_bytes == 0);
    }
    CHECK(sizes.size() > 5);
    CHECK(*sizes.begin() > 0);
    CHECK(*sizes.rbegin() == 19);  // its full size, ending in zeros
}

TEST_CASE("lose-unsynced takes all of the unsynced write, and nothing that was synced") {
    OnDisk lab;
    lab.sim.inject({.kind = FaultKind::LoseUnsynced, .at = "ssd"});
    REQUIRE(lab.sim.reboot().has_value());
    CHECK(lab.total() == 3);
    CHECK(lab.lose_power_during_a_sync().torn_bytes == 0);
    CHECK(lab.total() == 3);
}

TEST_CASE("flip-bit changes one stored bit, which the next boot always notices") {
    int refusals = 0;
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        OnDisk lab{seed};
        const std::string before = lab.disk.bytes();
        REQUIRE(lab.sim.reboot().has_value());
        CHECK(lab.disk.bytes() == before);
        lab.sim.inject({.kind = FaultKind::FlipBit});
        if (lab.sim.reboot()) {
            CHECK(lab.sim.journal<Lab>().recovery().torn_bytes == 19);
        } else {
            ++refusals;
            int flipped = 0;
            for (std::size_t index = 0; index < before.size(); ++index) {
                flipped += std::popcount(static_cast<unsigned char>(before[index] ^ lab.disk.bytes().at(index)));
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
        OnDisk lab{seed};
        check_replay<Lab>(lab.sim);
        for (const FaultKind kind : {FaultKind::TornWrite, FaultKind::LoseUnsynced}) {
            lab.sim.inject({.kind = kind, .when = {.chance = 0.5}});
        }
        for (const FaultKind kind : {FaultKind::DiskError, FaultKind::DiskFull, FaultKind::SlowDisk}) {
            lab.sim.inject({.kind = kind, .when = {.chance = 0.05}});
        }
        for (int boot = 0; boot < 5; ++boot) {
            for (int committer = 0; committer < 3; ++committer) {
                lab.sim.submit(task([&](Scope& scope) -> Result<void> {
                    for (;;) {
                        const int mine = ++amount;
                        const Position position = SLUICE_TRY(scope.journal<Lab>().commit(Add{mine}));
                        CHECK(acknowledged.emplace(position, mine).second);
                    }
                }));
            }
            lab.sim.advance(lab.sim.random(10) * 1ms);
            for (auto booted = lab.sim.reboot(); !booted; booted = lab.sim.reboot()) {
                REQUIRE(text_of(booted.error().message) == Contains("Input/output error"));
            }
            torn_tails += lab.sim.journal<Lab>().recovery().torn_bytes > 0 ? 1 : 0;
        }
        for (const auto& [position, value] : acknowledged) {
            CHECK(lab.sim.journal<Lab>().at(position).value().as<Add>().value().amount == value);
        }
    }
    CHECK(torn_tails > 20);
}

}  // namespace sluice::testing::lab::disk_test
