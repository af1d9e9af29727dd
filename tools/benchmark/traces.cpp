// Writing, checking, showing and exporting a trace of ten million events.
#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>

#include <sluice/describe.hpp>
#include <sluice/export.hpp>
#include <sluice/flight_recorder.hpp>

#include "benchmark.hpp"
#include "scratch_folder.hpp"

namespace sluice::benchmark::long_trace {

constexpr std::uint64_t event_count = 10'000'000;

// Jobs of five events, each with bytes of its own on the wire. A tenth of them never settle.
void play_jobs(EventSink& sink) {
    constexpr std::array kinds{EventKind::Submitted, EventKind::AttemptStarted, EventKind::Sent, EventKind::BodyEnded,
                               EventKind::Settled};
    for (std::uint64_t index = 0; index < event_count; ++index) {
        const JobNumber job = (index / kinds.size()) + 1;
        const EventKind kind = kinds[index % kinds.size()];
        const std::string text = kind == EventKind::Sent ? "READ " + std::to_string(job) + "\n" : "";
        sink.record({.time = Instant{std::chrono::microseconds{job}},
                     .job = job,
                     .kind = kind == EventKind::Settled && job % 10 == 0 ? EventKind::Waiting : kind},
                    {kind == EventKind::Submitted ? "ReadWell" : (text.empty() ? "" : "reader"), text});
    }
}

class LineCounter final : public std::streambuf {
public:
    std::uint64_t lines = 0;

private:
    std::streamsize xsputn(const char* text, std::streamsize size) override {
        lines += std::count(text, text + size, '\n');
        return size;
    }
};

void report_each(std::string_view figure, auto&& work) { report(figure, seconds_for(work) * 1e9 / event_count, "ns"); }

SLUICE_BENCHMARK("traces/ten-million-events") {
    const ScratchFolder folder;
    const std::string file = folder.path / "long.trace";
    report_each("write an event", [&] {
        TraceWriter writer{file, {.scenario = "long"}};
        play_jobs(writer);
        require(writer.finish({}, {}).has_value(), "the trace was written");
    });
    const auto size = std::filesystem::file_size(file);
    report("file size", static_cast<double>(size) / 1e6, "MB");

    const TraceSource trace = TraceSource::open(file).value();
    LineCounter counter;
    std::ostream out{&counter};
    report_each("show an event", [&] { require(print_events(out, trace).has_value(), "the trace was shown"); });
    require(counter.lines == event_count + 1, "every event has its line");
    report("peak memory after show", peak_megabytes(), "MB");

    // The text would be 2 GB.
    report_each("export an event as JSON",
                [&] { require(export_trace(trace, ExportFormat::Json, "/dev/null").has_value(), "it was exported"); });
    report("peak memory after export", peak_megabytes(), "MB");

    // The worst place for damage is the end, where only the checksum finds it.
    std::fstream{file, std::ios::in | std::ios::out}.seekp(static_cast<std::streamoff>(size - 1)).put('\x55');
    report("refuse it with its last byte changed",
           seconds_for([&] { require(!TraceSource::open(file), "it was refused"); }), "s");
}

SLUICE_BENCHMARK("traces/flight-recorder") {
    FlightRecorder in_memory;
    const Caption caption{"reader", "READ 17\n"};
    const auto record = [&](FlightRecorder& recorder, std::uint64_t events) {
        for (JobNumber job = 1; job <= events / 4; ++job) {
            recorder.record({.job = job, .kind = EventKind::Submitted}, {.name = caption.name});
            recorder.record({.job = job, .kind = EventKind::AttemptStarted}, {});
            recorder.record({.job = job, .kind = EventKind::Sent}, caption);
            recorder.record({.job = job, .kind = EventKind::Settled}, {});
        }
    };
    record(in_memory, event_count / 10);
    const double before = resident_megabytes();
    report_each("record an event", [&] { record(in_memory, event_count); });
    report("memory growth over ten million events", resident_megabytes() - before, "MB");
    Trace trace;
    report("take a snapshot", seconds_for([&] { trace = in_memory.snapshot(); }) * 1e3, "ms");
    require(trace.events.size() == FlightRecorderOptions{}.events, "the window is full");

    const ScratchFolder folder;
    FlightRecorder in_file{{.file = folder.path / "ring"}};
    double memory_time = 0;
    double file_time = 0;
    for (int turn = 0; turn < 10; ++turn) {
        memory_time += seconds_for([&] { record(in_memory, event_count / 10); });
        file_time += seconds_for([&] { record(in_file, event_count / 10); });
    }
    report("time with a file over time in memory", file_time / memory_time, "times");
}

}  // namespace sluice::benchmark::long_trace
