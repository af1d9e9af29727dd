// A flight recorder's file: deaths, power cuts, damage and restarts.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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
