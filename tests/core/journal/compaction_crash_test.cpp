// Compactions that are cut short: on a simulated disk, and in real files.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>

#include <sluice/file_storage.hpp>
#include <sluice/runtime.hpp>
#include <sluice/search.hpp>
#include <sluice/sim.hpp>

#include "lab.hpp"
#include "support/folder.hpp"

// That file's `fdatasync` and `fsync` serve the whole program.
namespace sluice::testing::lab::file_test {
extern std::atomic<int> data_syncs;
extern std::atomic<int> folder_syncs;
extern std::atomic<bool> next_sync_fails;
}  // namespace sluice::testing::lab::file_test

namespace sluice::testing::lab::compaction_crash_test {

namespace files = std::filesystem;

// Every entry adds 1, so the total is the last position, and whole groups keep both even.
Result<Position> commit_a_pair(Scope& scope) {
    const auto journal = scope.journal<Lab>();
    const Position position = SLUICE_TRY(journal.record_group(Add{1}, Add{1}));
    SLUICE_TRY(journal.flush());
    return position;
}

bool holds_pairs_up_to(const JournalView<Lab>& journal, Position acknowledged) {
    return journal.last() >= acknowledged && journal.last().value % 2 == 0 &&
           std::cmp_equal(journal.state().total, journal.last().value);
}

// With no fault the disk is memory, which takes no time.
Scenario committers_under(const std::optional<Fault>& fault, std::uint64_t& most_compacted) {
    return {"compaction", [fault, &most_compacted](Simulation& sim) {
                Position& acknowledged = sim.make<Position>();
                Storage& disk = fault ? disk_named(sim, "ssd") : sim.make<MemoryStorage>();
                sim.boot(lab_in(disk).declare(compaction<Lab>({.every = 5, .keep = 1}))).value();
                check_replay<Lab>(sim);
                if (fault) {
                    sim.inject(*fault);
                }
                for (int committer = 0; committer < 2; ++committer) {
                    sim.submit(task([&acknowledged](Scope& scope) -> Result<void> {
                        for (int round = 0; round < 5; ++round) {
                            const Position position = SLUICE_TRY(commit_a_pair(scope));
                            acknowledged = std::max(acknowledged, position);
                        }
                        return {};
                    }));
                }
                sim.advance(10min);
                sim.crash();
                sim.heal();
                sim.reboot().value();
                always(sim, holds_pairs_up_to(sim.journal<Lab>(), acknowledged), "no acknowledged commit is lost");
                most_compacted = std::max(most_compacted, sim.journal<Lab>().compacted().value);
            }};
}

TEST_CASE("a power cut after every step of a compaction loses no acknowledged commit") {
    const auto at_each_loss = [](FaultKind kind) {
        return std::optional{Fault{.kind = kind, .lasts = Lasting::window(1h), .optional = true}};
    };
    for (const std::optional<Fault>& fault :
         {std::optional<Fault>{}, at_each_loss(FaultKind::TornWrite), at_each_loss(FaultKind::LoseUnsynced)}) {
        std::uint64_t compacted = 0;
        const Findings findings = sweep(committers_under(fault, compacted), Sweep::Crash, 3);
        CHECK_MESSAGE(findings.passed(), findings.summary());
        CHECK(findings.runs > 60);
        CHECK(compacted > 10);
    }
}

TEST_CASE("a disk fault at every occasion of a compaction loses no acknowledged commit") {
    for (const FaultKind kind : {FaultKind::DiskError, FaultKind::DiskFull, FaultKind::SlowDisk}) {
        std::uint64_t compacted = 0;
        const Findings findings =
            sweep(committers_under(Fault{.kind = kind, .when = {.chance = 0.01}}, compacted), Sweep::Fault, 2);
        CHECK_MESSAGE(findings.passed(), findings.summary());
        CHECK(findings.runs > 10);
        CHECK(compacted > 10);
    }
}

TEST_CASE("on a simulated disk a compaction counts from its second sync, which lose-unsynced takes back") {
    for (const auto& [cut, loses, total] :
         {std::tuple{1ms, false, 0}, {3ms, false, 1}, {3ms, true, 0}, {5ms, true, 1}}) {
        Simulation sim;
        REQUIRE(sim.boot(lab_in(disk_named(sim, "ssd")).declare(compaction<Lab>({.every = 1}))).has_value());
        if (loses) {
            sim.inject({.kind = FaultKind::LoseUnsynced, .optional = true});
        }
        sim.submit(commits(Add{1}));
        sim.advance(cut);
        REQUIRE(sim.reboot().has_value());
        CHECK(sim.journal<Lab>().state().total == total);
    }
}

Builder<Lab> compacting_in(const std::string& path) {
    return lab_with(lab_journal().stored_in(file_storage(path))).declare(compaction<Lab>({.every = 4, .keep = 0}));
}

TEST_CASE("a compacted file keeps its lock, its permissions and the link to it, and leaves nothing beside it") {
    const TemporaryFolder folder;
    std::ofstream{folder / "real"}.flush();
    std::ofstream{folder / "real.compacting"} << "left by a process that was killed";
    files::permissions(folder / "real", files::perms::owner_read | files::perms::owner_write);
    files::create_symlink("real", folder / "link");
    Runtime runtime;
    REQUIRE(runtime.boot(compacting_in(folder / "link")).has_value());
    for (int round = 0; round < 5; ++round) {
        CHECK(runtime.settle(runtime.submit(task(commit_a_pair))).has_value());
        CHECK(file_storage(folder / "real")->open().error().kind == StorageError::Kind::Locked);
    }
    CHECK(files::is_symlink(folder / "link"));
    CHECK(files::status(folder / "real").permissions() == (files::perms::owner_read | files::perms::owner_write));
    CHECK_FALSE(files::exists(folder / "real.compacting"));
    runtime.stop();

    const std::string bytes = contents_of(folder / "real");
    Rig rig{compacting_in(folder / "real")};
    CHECK(rig.sim.journal<Lab>().compacted() == Position{8});
    CHECK(rig.run(commit_a_pair) == Position{12});
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().compacted() == Position{12});
    CHECK(contents_of(folder / "real") == bytes);
}

TEST_CASE("a compaction syncs the new file before it has the name, and then the folder") {
    const TemporaryFolder folder;
    Runtime runtime;
    REQUIRE(runtime.boot(compacting_in(folder / "lab").on_unsafe([](const Unsafe& /*unsafe*/) {})).has_value());
    const auto commit = [&] { return runtime.settle(runtime.submit(task(commit_a_pair))); };
    CHECK(commit().has_value());
    file_test::data_syncs = file_test::folder_syncs = 0;
    CHECK(commit().has_value());
    CHECK(file_test::data_syncs == 1);
    CHECK(file_test::folder_syncs == 1);
    CHECK(commit().has_value());
    const std::string before = contents_of(folder / "lab");
    file_test::next_sync_fails = true;
    CHECK(commit() == refused(Refusal::Unavailable));
    CHECK(contents_of(folder / "lab") == before);
    CHECK_FALSE(files::exists(folder / "lab.compacting"));
}

[[noreturn]] void compact_until_killed(const std::string& path, int pipe) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Runtime runtime;
    if (runtime.boot(compacting_in(path))) {
        for (int committer = 0; committer < 2; ++committer) {
            runtime.submit(task([&](Scope& scope) -> Result<void> {
                for (;;) {
                    const Position told = SLUICE_TRY(commit_a_pair(scope));
                    if (write(pipe, &told, sizeof told) != sizeof told) {
                        _exit(1);
                    }
                }
            }));
        }
        runtime.advance(1min);
    }
    _exit(1);
}

// Gives the latest position that the child had acknowledged. Every other kill waits to see a compaction begin.
Position kill_a_compactor(const std::string& path, int round) {
    std::array<int, 2> ends{};
    REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        compact_until_killed(path, ends[1]);
    }
    close(ends[1]);
    Position latest;
    Position told;
    for (int count = 0; read(ends[0], &told, sizeof told) == sizeof told; ++count) {
        latest = std::max(latest, told);
        if (count == round % 5) {
            usleep(static_cast<useconds_t>(round * 37 % 500));
            for (int look = 0; round % 2 == 0 && look < 1000 && !files::exists(path + ".compacting"); ++look) {
                usleep(10);
            }
            kill(child, SIGKILL);
        }
    }
    close(ends[0]);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return latest;
}

TEST_CASE("200 rounds of SIGKILL during compactions lose no acknowledged commit") {
    const TemporaryFolder folder;
    int cut_short = 0;
    for (int round = 0; round < 200; ++round) {
        const Position acknowledged = kill_a_compactor(folder / "lab", round);
        cut_short += files::exists(folder / "lab.compacting") ? 1 : 0;
        const Rig rig{compacting_in(folder / "lab")};
        REQUIRE(holds_pairs_up_to(rig.sim.journal<Lab>(), acknowledged));
        CHECK(files::file_size(folder / "lab") < 300);
    }
    INFO("kills inside a compaction: ", cut_short);
    CHECK(cut_short > 0);
}

}  // namespace sluice::testing::lab::compaction_crash_test
