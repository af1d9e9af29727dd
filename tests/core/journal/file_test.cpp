// The journal in real files, on the production runtime.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

#include <sluice/file_storage.hpp>
#include <sluice/runtime.hpp>

#include "lab.hpp"
#include "support/folder.hpp"

namespace sluice::testing::lab::file_test {

std::atomic<int> data_syncs;
std::atomic<int> folder_syncs;
std::atomic<bool> next_sync_fails;
std::atomic<bool> syncs_held;
std::atomic<int> folder_sync_error;

// These take the place of the C library's in this program.
extern "C" int fdatasync(int fildes) {
    ++data_syncs;
    syncs_held.wait(true);
    if (next_sync_fails.exchange(false)) {
        errno = EIO;
        return -1;
    }
    return static_cast<int>(syscall(SYS_fdatasync, fildes));
}

extern "C" int fsync(int fd) {
    struct stat status{};
    folder_syncs += fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) ? 1 : 0;
    if (folder_sync_error != 0) {
        errno = folder_sync_error.exchange(0);
        return -1;
    }
    return static_cast<int>(syscall(SYS_fsync, fd));
}

using doctest::Contains;

struct Folder : TemporaryFolder {
    [[nodiscard]] std::string file() const { return path + "/lab.journal"; }
    [[nodiscard]] Builder<Lab> lab() const { return lab_with(lab_journal().stored_in(file_storage(file()))); }
    [[nodiscard]] std::string bytes() const { return contents_of(file()); }
};

// Why production refuses the boot, or "booted".
std::string real_boot_error(Builder<Lab> builder) {
    const auto booted = Runtime{}.boot(std::move(builder));
    return booted ? "booted" : booted.error().message;
}

// A runtime that keeps what `on_unsafe` is told.
struct Watched : Folder {
    Watched() {
        REQUIRE(runtime
                    .boot(lab().on_unsafe([this](const Unsafe& unsafe) {
                        reports += std::string{unsafe.job} + ": " + std::string{unsafe.reason};
                    }))
                    .has_value());
        CHECK(commit().has_value());
    }

    Result<Position> commit() { return runtime.settle(runtime.submit(commits(Add{1}))); }

    std::string reports;
    Runtime runtime;
};

TEST_CASE("a file keeps commits and what a stop flushed, and is synced with its folder at each boot") {
    const Folder folder;
    for (int boot = 0; boot < 2; ++boot) {
        data_syncs = folder_syncs = 0;
        Runtime runtime;
        REQUIRE(runtime.boot(folder.lab()).has_value());
        CHECK(folder_syncs == 1);
        CHECK(data_syncs == 1);
        CHECK(runtime.journal<Lab>().state().total == boot * 11);
        CHECK(runtime.settle(runtime.submit(commits(Add{1}))).has_value());
        CHECK(data_syncs == 2);
        CHECK(runtime.settle(runtime.submit(task([](Scope& scope) { return scope.journal<Lab>().record(Add{10}); }))));
    }
}

TEST_CASE("jobs go on during a sync, and its commit is not acknowledged before it ends") {
    const Folder folder;
    Runtime runtime;
    REQUIRE(runtime.boot(folder.lab()).has_value());
    data_syncs = 0;
    syncs_held = true;
    auto commit = runtime.submit(commits(Add{1}));
    do {
        CHECK(runtime.settle(runtime.submit(sleeper(1ms))).has_value());
    } while (data_syncs == 0);
    CHECK(runtime.settle(runtime.submit(sleeper(1ms))).has_value());
    CHECK_FALSE(commit.done());
    syncs_held = false;
    syncs_held.notify_all();
    CHECK(runtime.settle(commit) == Position{1});
}

TEST_CASE("a file has one writer at a time") {
    const Folder folder;
    Runtime first;
    REQUIRE(first.boot(folder.lab()).has_value());
    CHECK(text_of(real_boot_error(folder.lab())) == Contains("lab.journal' cannot be opened: another writer"));
    CHECK(first.settle(first.submit(commits(Add{1}))).has_value());
    first.stop();
    CHECK(real_boot_error(folder.lab()) == "booted");
}

TEST_CASE("a sync that fails is no commit, although the next would succeed") {
    const Folder folder;
    Runtime runtime;
    REQUIRE(runtime.boot(folder.lab()).has_value());
    CHECK(runtime.settle(runtime.submit(commits(Add{1}))).has_value());
    const std::string before = folder.bytes();
    next_sync_fails = true;
    CHECK(runtime.settle(runtime.submit(commits(Add{10}))) == refused(Refusal::Unavailable));
    CHECK(runtime.settle(runtime.submit(commits(Add{100}))) == refused(Refusal::Unavailable));
    CHECK(runtime.journal<Lab>().failure().value().message == "fdatasync: Input/output error");
    runtime.stop();
    CHECK(folder.bytes() == before);

    next_sync_fails = true;
    CHECK(text_of(real_boot_error(folder.lab())) == Contains("fdatasync"));
    CHECK(folder.bytes() == before);
}

TEST_CASE("a write that finds no room fails, and leaves no part of itself") {
    const Folder folder;
    Runtime runtime;
    REQUIRE(runtime.boot(folder.lab()).has_value());
    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit tight{.rlim_cur = 100, .rlim_max = usual.rlim_max};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &tight) == 0);
    const auto answer = runtime.settle(runtime.submit(commits(Remark{std::string(200, 'x')})));
    REQUIRE(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    CHECK(answer == refused(Refusal::Unavailable));
    CHECK(runtime.journal<Lab>().failure().value().kind == StorageError::Kind::Full);
    CHECK(folder.bytes().size() == 16);
}

TEST_CASE_FIXTURE(Watched, "R3: a stop whose last flush fails is not clean") {
    next_sync_fails = true;
    CHECK(runtime.settle(runtime.submit(task([](Scope& scope) { return scope.journal<Lab>().record(Add{10}); }))));
    runtime.stop();
    CHECK(reports ==
          "journal: the entries after position 1 did not reach '" + file() + "': fdatasync: Input/output error");
}

TEST_CASE("R3: after a file is taken away or changed, no commit is acknowledged and no stop is clean") {
    namespace fs = std::filesystem;
    using Meddling = void (*)(const std::string& file);
    const std::vector<std::pair<Meddling, std::string>> cases{
        {[](const std::string& file) { fs::remove(file); }, "the file has been deleted"},
        {[](const std::string& file) { fs::rename(file, file + ".1"); }, "the file has been moved"},
        {[](const std::string& file) {
             fs::rename(file, file + ".1");
             fs::copy(file + ".1", file);
         },
         "the file has been replaced"},
        {[](const std::string& file) { fs::resize_file(file, 16); },
         "the file has been cut or changed by something else"},
        {[](const std::string& file) {
             const auto size = fs::file_size(file);
             fs::resize_file(file, 16);
             fs::resize_file(file, size);
         },
         "the file has been cut or changed by something else"},
    };
    for (const auto& [meddle, cause] : cases) {
        for (const bool commits_again : {false, true}) {
            Watched lab;
            meddle(lab.file());
            const std::string left = lab.bytes();
            if (commits_again) {
                CHECK(lab.commit() == refused(Refusal::Unavailable));
                CHECK(lab.runtime.journal<Lab>().failure().value().message == cause);
            }
            lab.runtime.stop();
            CHECK(lab.reports.ends_with(cause));
            CHECK(lab.bytes() == left);
        }
    }
}

TEST_CASE_FIXTURE(Watched, "a file that is cut during a sync fails that very commit") {
    data_syncs = 0;
    syncs_held = true;
    auto committing = runtime.submit(commits(Add{1}));
    while (data_syncs == 0) {
        runtime.advance(1ms);
    }
    std::filesystem::resize_file(file(), 16);
    syncs_held = false;
    syncs_held.notify_all();
    CHECK(runtime.settle(committing) == refused(Refusal::Unavailable));
}

TEST_CASE_FIXTURE(Watched, "a simulation reads the file, and keeps its own writes to itself from boot to boot") {
    const std::string before = bytes();
    for (int run = 0; run < 2; ++run) {
        Rig rig{lab()};
        CHECK(rig.sim.settle(rig.sim.submit(commits(Add{10}))).has_value());
        rig.sim.crash();
        REQUIRE(rig.sim.boot(lab()).has_value());
        CHECK(rig.sim.journal<Lab>().state().total == 11);
    }
    CHECK(bytes() == before);
    CHECK(commit().has_value());
    runtime.stop();
    CHECK(reports.empty());
}

TEST_CASE("a simulation makes no file, and does not write to one that was opened outside it") {
    const Folder folder;
    CHECK(boot_error(folder.lab()) == "booted");
    CHECK_FALSE(std::filesystem::exists(folder.file()));

    const auto storage = file_storage(folder.file());
    REQUIRE(storage->open() == 0);
    CHECK(Rig{}.run([&](Scope& scope) -> Stored<std::string> {
        SLUICE_TRY(storage->append(scope, "abc"));
        return storage->fetch(scope, 0, 3);
    }) == "abc");
    CHECK(folder.bytes().empty());
}

TEST_CASE("a folder that cannot be synced at all is accepted, and one whose sync fails is not") {
    const Folder folder;
    folder_sync_error = EINVAL;
    CHECK(real_boot_error(folder.lab()) == "booted");
    folder_sync_error = EIO;
    CHECK(text_of(real_boot_error(folder.lab())) == Contains("fsync of its folder"));
}

TEST_CASE_FIXTURE(Watched, "a forked child does not keep the lock") {
    std::array<int, 2> ends{};
    REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
    char byte = 0;
    runtime.stop();
    // The first child takes the lock, and dies with it. The second outlives it, until the pipe closes.
    const pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        const auto storage = file_storage(file());
        const bool opened = storage->open().has_value();
        if (fork() == 0) {
            _exit(static_cast<int>(read(ends[0], &byte, 1)));
        }
        _exit(opened ? 0 : 1);
    }
    int status = 1;
    CHECK((waitpid(child, &status, 0) == child && status == 0));
    std::string outcome = real_boot_error(lab());
    // The second child lets go as soon as it first runs.
    for (int tries = 0; tries < 10'000 && outcome != "booted"; ++tries) {
        usleep(1000);
        outcome = real_boot_error(lab());
    }
    CHECK(outcome == "booted");
    close(ends[0]);
    close(ends[1]);
}

TEST_CASE("a torn file is cut back, and a damaged one is left as it is") {
    const Folder folder;
    Runtime runtime;
    REQUIRE(runtime.boot(folder.lab()).has_value());
    for (const int amount : {1, 2, 4}) {
        CHECK(runtime.settle(runtime.submit(commits(Add{amount}))).has_value());
    }
    runtime.stop();
    std::filesystem::resize_file(folder.file(), folder.bytes().size() - 1);
    REQUIRE(runtime.boot(folder.lab()).has_value());
    CHECK(runtime.journal<Lab>().state().total == 3);
    CHECK(runtime.journal<Lab>().recovery().torn_bytes == 18);
    runtime.stop();
    REQUIRE(runtime.boot(folder.lab()).has_value());
    CHECK(runtime.journal<Lab>().recovery().torn_bytes == 0);
    runtime.stop();

    std::string damaged = folder.bytes();
    damaged[18] = '\1';  // the first entry's length now reaches past the end
    std::ofstream{folder.file()} << damaged;
    CHECK(text_of(real_boot_error(folder.lab())) == Contains("position 1 (byte 16) is damaged"));
    CHECK(folder.bytes() == damaged);
}

TEST_CASE("a path that cannot hold a journal refuses the boot with the cause") {
    const Folder folder;
    const auto error = [](const std::string& path) {
        return text_of(real_boot_error(lab_with(lab_journal().stored_in(file_storage(path)))));
    };
    CHECK(error(folder.path + "/missing/lab.journal") == Contains("No such file or directory"));
    CHECK(error(folder.path) == Contains("Is a directory"));
    REQUIRE(mkfifo(folder.file().c_str(), 0600) == 0);
    CHECK(error(folder.file()) == Contains("not a regular file"));
}

TEST_CASE("a job can fetch what it has appended, and nothing beyond") {
    const Folder folder;
    const auto storage = file_storage(folder.file());
    REQUIRE(storage->open() == 0);
    Runtime runtime;
    REQUIRE(runtime.boot(application()).has_value());
    CHECK(runtime.settle(runtime.submit(task([&](Scope& scope) -> Stored<void> {
        SLUICE_TRY(storage->append(scope, "abc"));
        SLUICE_TRY(storage->append(scope, "def"));
        CHECK(storage->fetch(scope, 2, 3).value() == "cde");
        CHECK_FALSE(storage->fetch(scope, 4, 3).has_value());
        return {};
    }))));
}

struct Acknowledged {
    std::uint64_t position;
    std::uint64_t number;
};

// Of many sizes, and some over several pages, so that a kill can land inside a write.
std::string text_for(std::uint64_t number) {
    return std::to_string(number) + std::string(number % 5 == 0 ? 9000 : number % 100, 'x');
}

[[noreturn]] void commit_until_killed(const Folder& folder, std::uint64_t number, int pipe) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Runtime runtime;
    if (runtime.boot(folder.lab())) {
        for (int committer = 0; committer < 4; ++committer) {
            runtime.submit(task([&](Scope& scope) -> Result<void> {
                for (;;) {
                    const std::uint64_t mine = ++number;
                    const Position position = SLUICE_TRY(scope.journal<Lab>().commit(Remark{text_for(mine)}));
                    const Acknowledged told{position.value, mine};
                    if (write(pipe, &told, sizeof told) != sizeof told) {
                        _exit(1);
                    }
                    SLUICE_TRY(scope.sleep(scope.random(200) * 1us));
                }
            }));
        }
        runtime.advance(1min);
    }
    _exit(1);
}

// Kills a child that is committing, and adds all that it had acknowledged.
void kill_a_committer(const Folder& folder, std::uint64_t round, std::vector<Acknowledged>& all) {
    std::array<int, 2> ends{};
    REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        commit_until_killed(folder, round * 1'000'000, ends[1]);
    }
    close(ends[1]);
    Acknowledged told{};
    for (std::uint64_t count = 0; read(ends[0], &told, sizeof told) == sizeof told; ++count) {
        all.push_back(told);
        if (count == round % 7) {
            usleep(static_cast<useconds_t>(round * 37 % 500));
            kill(child, SIGKILL);
        }
    }
    close(ends[0]);
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

TEST_CASE("200 rounds of SIGKILL during commits lose no acknowledged entry") {
    std::uint64_t round = 0;
    int unacknowledged_tails = 0;
    while (round < 200) {
        const Folder folder;
        std::vector<Acknowledged> acknowledged;
        for (int again = 0; again < 20; ++again, ++round) {
            kill_a_committer(folder, round, acknowledged);
            const Rig rig{folder.lab()};
            const auto journal = rig.sim.journal<Lab>();
            REQUIRE(std::ranges::all_of(acknowledged, [&](const Acknowledged& told) {
                const auto entry = journal.at(Position{told.position});
                return entry && entry->as<Remark>()->text == text_for(told.number);
            }));
            unacknowledged_tails += journal.last().value > acknowledged.back().position ? 1 : 0;
        }
    }
    CHECK(unacknowledged_tails > 0);  // so some kills came in the middle of a commit
}

}  // namespace sluice::testing::lab::file_test
