#include <atomic>
#include <thread>

#include <sluice/describe.hpp>
#include <sluice/file_storage.hpp>
#include <sluice/flight_recorder.hpp>
#include <sluice/journal.hpp>
#include <sluice/runtime.hpp>

#include "support/jobs.hpp"
#include "traces/support.hpp"
#include "traces/workload.hpp"

namespace recorder_tests {

using namespace trace_support;
using sluice::FlightRecorder;
using sluice::Trace;

Trace recorded(const Trace& trace, const sluice::FlightRecorderOptions& options) {
    FlightRecorder recorder{options};
    sluice::TraceSource{trace}.play(recorder);
    return recorder.snapshot();
}

std::string listing(const Trace& trace) {
    std::ostringstream out;
    REQUIRE(sluice::print_events(out, trace));
    return out.str();
}

TEST_CASE("A recording that fits is the stream itself, in a file marked as production") {
    const Trace original = late_reply();
    FlightRecorder recorder{{.program = "scanner", .build = "1.2"}};
    sluice::TraceSource{original}.play(recorder);
    const Folder folder;
    REQUIRE(recorder.write(folder / "trace"));
    const Trace trace = sluice::read_trace(folder / "trace").value();
    CHECK(trace.header == sluice::TraceHeader{.scenario = "scanner", .build = "1.2", .simulated = false});
    CHECK(!trace.report.simulated);
    CHECK(listing(trace) == listing(original));
}

TEST_CASE("Jobs and lanes keep their names after their first events have left the window") {
    const Trace trace = recorded(late_reply(100), {.events = 10});
    const std::string text = listing(trace);
    CHECK(text.contains("Logger#3  bench  note log: line 99\n"));
    CHECK(text.contains("submitted by Survey#1"));
    CHECK(!text.contains("line 96"));
    CHECK(!text.contains("Query#2"));  // it had settled
    CHECK(trace.header.options.at("events-dropped") == "109");
}

TEST_CASE("A recording keeps the events of listeners and wires, and that a listener is still listening") {
    Story story;
    story.add({.kind = EventKind::Listening, .code = 1}, "console")
        .add({.kind = EventKind::Listening, .code = 1}, "old");
    story.add({.kind = EventKind::Listening}, "old").add({.kind = EventKind::Sent, .code = 1}, "lidar", "GO");
    story.add({.kind = EventKind::LineChanged}, "board", "DTR cleared")
        .add({.kind = EventKind::WireTrouble}, "bus", "bytes collide");
    const std::string text = listing(recorded(story.trace, {.events = 3}));
    for (const char* const line : {"console listens", "sends the datagram \"GO\" to lidar",
                                   "on the line board: DTR cleared", "trouble on the link bus: bytes collide"}) {
        CHECK_MESSAGE(text.contains(line), text);
    }
    CHECK(!text.contains("old"));
}

TEST_CASE("A recording does not grow with the jobs that have come and gone") {
    const std::size_t size = recorded(trace_workload::plates(2), {.events = 70}).events.size();
    CHECK(recorded(trace_workload::plates(20), {.events = 70}).events.size() == size);
}

TEST_CASE("Captions come out whole wherever they fall in the ring of bytes") {
    FlightRecorder recorder{{.events = 1000, .text_bytes = 61}};
    const auto text_of = [](std::uint64_t number) { return std::string(number % 23, 'a') + std::to_string(number); };
    for (std::uint64_t number = 0; number < 300; ++number) {
        recorder.record({.value = number, .kind = EventKind::Sent}, {"port", text_of(number)});
        const sluice::EventLog log = recorder.snapshot().events;
        std::size_t bytes = 0;
        for (std::size_t index = 0; index < log.size(); ++index) {
            REQUIRE(log.caption(index) == sluice::Caption{"port", text_of(number + 1 - log.size() + index)});
            bytes += 4 + log.caption(index).text.size();
        }
        REQUIRE(bytes <= 61);
        REQUIRE((number < log.size() || bytes + 4 + text_of(number - log.size()).size() > 61));
    }
    recorder.record({.kind = EventKind::Sent}, {"port", std::string(100, 'x')});
    CHECK(recorder.snapshot().events.caption(0).text == std::string(57, 'x'));
}

TEST_CASE("A false always is the recording's verdict") {
    Story story;
    story.start(1, "Scan").add({.job = 1, .kind = EventKind::Always, .code = 1}, "in range");
    CHECK(recorded(story.trace, {}).report.verdict == sluice::Verdict::Passed);
    story.add({.job = 1, .kind = EventKind::Always}, "in range").add({.job = 1, .kind = EventKind::Settled});
    CHECK(sluice::describe_lead_up(recorded(story.trace, {})).ends_with("FAILED: \"in range\" is false in Scan#1\n"));
}

TEST_CASE("An exception and a failed cleanup are the recording's verdict, and the first comes first") {
    Story story;
    story.start(1, "Scan").add({.job = 1, .kind = EventKind::CleanupEnded, .code = 1});
    CHECK(recorded(story.trace, {}).report.verdict == sluice::Verdict::CleanupFailed);
    story.add({.job = 1, .kind = EventKind::Threw}, "Scan", "no plate");
    CHECK(recorded(story.trace, {}).report.message ==
          "the cleanup of Scan#1 failed\nAfter that, Scan#1 threw: no plate");
}

TEST_CASE("The first failure of each kind stays in the verdict once it has left the window") {
    Story story;
    story.start(1, "Dose").add({.job = 1, .kind = EventKind::CleanupEnded, .code = 1});
    story.add({.job = 1, .kind = EventKind::Settled});
    for (sluice::JobNumber job = 2; job < 50; ++job) {
        story.start(job, "Scan").add({.job = job, .kind = EventKind::Threw}, "Scan", "no plate");
        story.add({.job = job, .kind = EventKind::Settled});
    }
    story.add({.kind = EventKind::Stopped}).add({.kind = EventKind::Note});
    const Folder folder;
    for (const Trace& trace : {recorded(story.trace, {.events = 1, .file = folder / "ring"}),
                               sluice::recover_trace(folder / "ring").value()}) {
        CHECK(trace.report.verdict == sluice::Verdict::CleanupFailed);
        CHECK(trace.report.message == "the cleanup of Dose#1 failed\nAfter that, Scan#2 threw: no plate");
        CHECK(trace.events.size() < 10);
    }
}

TEST_CASE("One report to on_unsafe does not hide another in the verdict") {
    const auto unclean = std::to_underlying(sluice::Outcome::CleanupFailed);
    Story story;
    story.start(1, "Dose").add({.job = 1, .kind = EventKind::CleanupEnded, .code = 1});
    story.add({.kind = EventKind::Unobserved, .code = unclean}, "pump", "it crashed");
    story.add({.kind = EventKind::Unobserved, .code = unclean}, "laser", "it hung");
    const std::string message = recorded(story.trace, {}).report.message;
    CHECK((message.contains("Dose#1") && message.contains("it crashed") && message.contains("it hung")));
}

struct Dispenser {
    struct Resources {};
    struct State {};
};

struct Dosed {
    int well;
};

TEST_CASE("A journal that has lost entries is the recording's verdict, although a job was told") {
    const Folder folder;
    FlightRecorder recorder;
    sluice::Runtime runtime{{.hold_limit = sluice::Duration::max()}};
    runtime.observe(recorder);
    int unsafe = 0;
    const auto journal = sluice::journal<Dispenser, Dosed>().stored_in(sluice::file_storage(folder / "doses"));
    REQUIRE(runtime.boot(sluice::Builder<Dispenser>{}
                             .declare(sluice::lanes<sluice::testing::Lanes>())
                             .declare(journal)
                             .on_unsafe([&](const sluice::Unsafe&) { ++unsafe; })));
    CHECK(!runtime.settle(runtime.submit(sluice::testing::task([&](sluice::Scope& scope) {
        std::filesystem::remove(folder / "doses");
        return scope.journal<Dispenser>().commit(Dosed{3});
    }))));
    runtime.stop();
    CHECK(unsafe == 1);
    CHECK(recorder.snapshot().report.verdict == sluice::Verdict::CleanupFailed);
    CHECK(recorder.snapshot().report.property == "journal");
}

TEST_CASE("A resident's latest set-up outlives the window, in memory and in the file") {
    Story story;
    story.start(1, "pump");
    for (const std::string attempt : {"first", "second"}) {
        story.add({.job = 1, .kind = EventKind::Connected}, "line");
        story.add({.job = 1, .kind = EventKind::Sent}, "line", "HELLO " + attempt + std::string(300, '.'));
        story.add({.job = 1, .kind = EventKind::StatusChanged}, "pump", "ready");
        for (int poll = 0; poll < 20; ++poll) {
            story.add({.job = 1, .kind = EventKind::Sent}, "line", "POLL " + std::to_string(poll));
        }
    }
    const Folder folder;
    const std::string text = listing(recorded(story.trace, {.events = 5, .file = folder / "ring"}));
    CHECK((text.contains("HELLO second") && !text.contains("HELLO first") && !text.contains("POLL 14")));
    CHECK(listing(sluice::recover_trace(folder / "ring").value()) == text);
}

TEST_CASE("Another thread may take a snapshot while events come") {
    FlightRecorder recorder{{.events = 50, .text_bytes = 500}};
    std::atomic<bool> done = false;
    const std::jthread runtime{[&] {
        for (std::uint64_t number = 0; number < 100'000; ++number) {
            recorder.record({.value = number, .kind = EventKind::Note}, {.text = std::to_string(number)});
        }
        done = true;
    }};
    for (bool last = false; !last; std::this_thread::yield()) {
        last = done;
        const sluice::EventLog log = recorder.snapshot().events;
        for (std::size_t index = 0; index < log.size(); ++index) {
            REQUIRE(log.caption(index).text == std::to_string(log.event(0).value + index));
        }
    }
}

TEST_CASE("A recorder without room is refused") { CHECK_THROWS_AS(FlightRecorder{{.events = 0}}, sluice::Misuse); }

}  // namespace recorder_tests
