// A flight recorder's file: deaths, power cuts, damage and restarts.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include <sluice/flight_recorder.hpp>
#include <sluice/simulation.hpp>

#include "recorder/recovery.hpp"
#include "traces/support.hpp"

namespace ring_tests {

using namespace trace_support;
using namespace sluice;

FlightRecorderOptions small_in(const std::string& file) { return {.events = 200, .text_bytes = 5003, .file = file}; }

std::string text_of(std::uint64_t number) { return std::string(number % 61, 'a') + std::to_string(number); }

void record(FlightRecorder& recorder, std::uint64_t number) {
    recorder.record({.value = number, .kind = EventKind::Sent}, {"port", text_of(number)});
}

// It requires that each event is one that was recorded, and that they are in order.
std::vector<std::uint64_t> numbers_in(const Trace& trace) {
    std::vector<std::uint64_t> numbers;
    bool is_sound = true;
    for (std::size_t at = 0; at < trace.events.size(); ++at) {
        if (const Event event = trace.events.event(at); event.kind == EventKind::Sent) {
            is_sound = is_sound && trace.events.caption(at) == Caption{"port", text_of(event.value)} &&
                       (numbers.empty() || numbers.back() < event.value);
            numbers.push_back(event.value);
        } else {
            is_sound = is_sound && (event.kind == EventKind::Failed || event.kind == EventKind::Note);
        }
    }
    REQUIRE(is_sound);
    return numbers;
}

std::string bytes_of(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream{path}.rdbuf();
    return bytes.str();
}

TEST_CASE("After each of 200 kills, the recording is sound and ends within one event of the death") {
    const Folder folder;
    void* const shared = mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    auto& recorded = *new (shared) std::atomic<std::uint64_t>;
    Simulation dice;
    for (int kills = 0; kills < 200; ++kills) {
        recorded = 0;
        const pid_t child = fork();
        if (child == 0) {
            for (FlightRecorder recorder{small_in(folder / "ring")};; ++recorded) {
                record(recorder, recorded);
            }
        }
        for (const std::uint64_t least = 1 + dice.random(1000); recorded < least;) {
            std::this_thread::yield();
        }
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);

        const Trace trace = recover_trace(folder / "ring").value();
        const std::vector<std::uint64_t> numbers = numbers_in(trace);
        REQUIRE(numbers.size() >= std::min<std::uint64_t>(recorded, 70));
        CHECK(numbers.back() - numbers.front() + 1 == numbers.size());
        CHECK((numbers.back() + 1 == recorded || numbers.back() == recorded));
        CHECK(!trace.header.options.contains("damage"));
        CHECK(trace.report.verdict == Verdict::Crashed);
    }
    munmap(shared, 8);
}

TEST_CASE("A power cut that leaves each sector as it was at some moment gives no wrong event") {
    const Folder folder;
    FlightRecorder recorder{small_in(folder / "ring")};
    std::vector<std::string> moments;
    for (std::uint64_t number = 0; number < 700; ++number) {
        record(recorder, number);
        if (number % 140 == 139) {
            moments.push_back(bytes_of(folder / "ring"));
        }
    }
    constexpr std::size_t sector = 512;
    Simulation dice;
    std::size_t found = 0;
    for (int cuts = 0; cuts < 30; ++cuts) {
        std::string disk = moments.back();
        for (std::size_t at = 0; at < disk.size(); at += sector) {
            disk.replace(at, sector, moments[dice.random(moments.size())], at, sector);
        }
        const Trace trace = detail::recover_ring(disk, false).value();
        found += numbers_in(trace).size();
        CHECK(trace.header.options.contains("damage"));
    }
    CHECK(found > 30);
}

TEST_CASE("A damaged ring gives what is sound, and says what is not") {
    const Folder folder;
    {
        FlightRecorder recorder{small_in(folder / "ring")};
        for (std::uint64_t number = 0; number < 50; ++number) {
            record(recorder, number);
        }
    }
    const std::string whole = bytes_of(folder / "ring");
    CHECK(detail::recover_ring(whole, false)->report.verdict == Verdict::Passed);
    const auto with_changed = [&](std::size_t at) {
        std::string bytes = whole;
        bytes.at(at) ^= 1;
        return detail::recover_ring(bytes, false).value();
    };
    const Trace without_one = with_changed(whole.find(text_of(20)));
    CHECK(numbers_in(without_one).size() == 49);
    CHECK(without_one.header.options.at("damage").contains("missing before the last one: 1"));
    CHECK(numbers_in(with_changed(17)).size() == 50);
    CHECK(with_changed(17).header.options.at("damage").contains("header"));
    CHECK(detail::recover_ring(whole.substr(0, 9000), false)->header.options.at("damage").contains("only 9000"));
    CHECK(detail::recover_ring("text", false).error().contains("not the file of a flight recorder"));
}

TEST_CASE("A restart keeps the last three recordings, and no other file is overwritten") {
    const Folder folder;
    for (std::uint64_t start = 0; start < 5; ++start) {
        FlightRecorder recorder{small_in(folder / "ring")};
        record(recorder, start);
        CHECK_THROWS_WITH(FlightRecorder{small_in(folder / "ring")}, doctest::Contains("another recorder"));
        CHECK(recover_trace(folder / "ring")->report.verdict == Verdict::Passed);
    }
    CHECK(numbers_in(recover_trace(folder / "ring.1").value()) == std::vector<std::uint64_t>{3});
    CHECK(numbers_in(recover_trace(folder / "ring.3").value()) == std::vector<std::uint64_t>{1});
    CHECK(!std::filesystem::exists(folder / "ring.4"));

    std::ofstream{folder / "notes"} << "mine";
    CHECK_THROWS_WITH(FlightRecorder{small_in(folder / "notes")}, doctest::Contains("other kind of file"));
    CHECK(bytes_of(folder / "notes") == "mine");
}

TEST_CASE("A loop of short restarts does not push out a long recording, and later long ones do") {
    // The incident stands out by its events, or on a quiet machine by its time.
    for (const bool is_quiet : {false, true}) {
        const Folder folder;
        const auto start = [&](const std::string& program, bool is_long) {
            FlightRecorder recorder{{.program = program, .events = 200, .text_bytes = 100, .file = folder / "ring"}};
            for (int events = is_long && !is_quiet ? 100 : 10; events > 0; --events) {
                recorder.record({.time = Instant{is_long && is_quiet ? 3600s : 1s}, .kind = EventKind::Note}, {});
            }
        };
        const auto program_in = [&](const char* file) { return recover_trace(folder / file).value().header.scenario; };
        start("incident", true);
        for (int crash = 0; crash < 8; ++crash) {
            start("crash " + std::to_string(crash), false);
        }
        CHECK(program_in("ring.1") == "crash 6");
        CHECK(program_in("ring.2") == "crash 5");
        CHECK(program_in("ring.3") == "incident");
        start("mended", true);
        start("again", true);
        CHECK(program_in("ring.3") == "crash 6");
    }
}

TEST_CASE("A last boot that never stopped is a sudden end, although exit() has closed the recorder") {
    const Folder folder;
    const auto verdict_of = [&](const std::vector<EventKind>& kinds, int later_events) {
        {
            FlightRecorder recorder{small_in(folder / "ring")};
            std::ranges::for_each(kinds, [&](EventKind kind) { recorder.record({.kind = kind}, {}); });
            for (int number = 0; number < later_events; ++number) {
                record(recorder, number);
            }
        }
        return recover_trace(folder / "ring").value().report.verdict;
    };
    for (const int later_events : {0, 500}) {
        CHECK(verdict_of({EventKind::Booted}, later_events) == Verdict::Crashed);
        CHECK(verdict_of({EventKind::Booted, EventKind::Stopped, EventKind::Booted}, later_events) == Verdict::Crashed);
        CHECK(verdict_of({EventKind::Booted, EventKind::Stopped}, later_events) == Verdict::Passed);
    }
}

TEST_CASE("A forked child does not keep the ring's lock, write to the ring or close it") {
    const Folder folder;
    std::array<int, 2> told{};
    REQUIRE(pipe(told.data()) == 0);
    const pid_t program = fork();
    if (program == 0) {
        auto recorder = std::make_unique<FlightRecorder>(small_in(folder / "ring"));
        record(*recorder, 1);
        if (fork() == 0) {
            record(*recorder, 2);
            const pid_t leaver = fork();
            if (leaver == 0) {
                recorder.reset();
                _exit(0);
            }
            waitpid(leaver, nullptr, 0);
            const pid_t self = getpid();
            sleep(write(told[1], &self, sizeof self) > 0 ? 200 : 0);
        }
        _exit(0);
    }
    close(told[1]);
    pid_t child = 0;
    REQUIRE(read(told[0], &child, sizeof child) > 0);
    close(told[0]);
    waitpid(program, nullptr, 0);
    const Trace trace = recover_trace(folder / "ring").value();
    CHECK(trace.report.verdict == Verdict::Crashed);
    CHECK(numbers_in(trace) == std::vector<std::uint64_t>{1});
    CHECK_NOTHROW(FlightRecorder{small_in(folder / "ring")});
    kill(child, SIGKILL);
}

TEST_CASE("Ports, lanes and failures get their slots before jobs do, and the damage says what got none") {
    const Folder folder;
    FlightRecorder recorder{small_in(folder / "ring")};
    const auto recovered = [&] {
        for (std::uint64_t number = 0; number < 200; ++number) {
            record(recorder, number);
        }
        return detail::recover_ring(bytes_of(folder / "ring"), true).value();
    };
    const auto for_each_job = [&](EventKind kind) {
        for (JobNumber job = 1; job <= 5000; ++job) {
            recorder.record({.job = job, .kind = kind}, {.name = "Queued"});
        }
    };
    const auto open_port = [&](const std::string& name) {
        recorder.record({.kind = EventKind::Connected}, {.name = name});
        for (int line = 0; line < 450; ++line) {
            recorder.record({.kind = EventKind::Arrived}, {name, "HI"});
        }
    };
    const auto count = [](const Trace& trace, EventKind kind) {
        int found = 0;
        for (std::size_t at = 0; at < trace.events.size(); ++at) {
            found += trace.events.event(at).kind == kind ? 1 : 0;
        }
        return found;
    };
    for_each_job(EventKind::Submitted);
    open_port("one");
    open_port("two");
    Trace trace = recovered();
    CHECK(count(trace, EventKind::Arrived) == 900);
    CHECK(trace.header.options["damage"].contains("jobs"));
    CHECK(!trace.header.options["damage"].contains("ports"));
    for_each_job(EventKind::Settled);
    CHECK(!recovered().header.options.contains("damage"));

    for (int port = 0; port < 10; ++port) {
        open_port("client#" + std::to_string(port));
    }
    recorder.record({.lane = 0, .kind = EventKind::LaneDeclared}, {.name = "late"});
    recorder.record({.job = 9, .kind = EventKind::CleanupEnded, .code = 1}, {});
    trace = recovered();
    CHECK(trace.header.options["damage"].contains("ports"));
    CHECK(count(trace, EventKind::LaneDeclared) == 1);
    CHECK(trace.report.verdict == Verdict::CleanupFailed);
}

TEST_CASE("An entry or a slot whose seal is sound, but whose time is negative, is left out as damage") {
    const Folder folder;
    {
        FlightRecorder recorder{{.events = 1, .text_bytes = 10, .file = folder / "ring"}};
        recorder.record({.time = Instant{Duration{INT64_MIN}}, .lane = 0, .kind = EventKind::LaneDeclared}, {});
        recorder.record({.time = Instant{Duration{-1}}, .kind = EventKind::Note}, {});
    }
    Trace trace = recover_trace(folder / "ring").value();
    CHECK(trace.events.size() == 0);
    CHECK(trace.header.options["damage"].contains("fail their checksums: 2"));
}

TEST_CASE("A file that cannot have all its room is an error at the start, and the last recording stays") {
    const Folder folder;
    {
        FlightRecorder recorder{small_in(folder / "ring")};
        record(recorder, 7);
    }
    const pid_t child = fork();
    if (child == 0) {
        const rlimit limit{100'000, 100'000};
        setrlimit(RLIMIT_FSIZE, &limit);
        std::signal(SIGXFSZ, SIG_IGN);
        try {
            const FlightRecorder recorder{small_in(folder / "ring")};
        } catch (const std::runtime_error&) {
            _exit(0);
        }
        _exit(1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
    CHECK(numbers_in(recover_trace(folder / "ring").value()) == std::vector<std::uint64_t>{7});
}

}  // namespace ring_tests
