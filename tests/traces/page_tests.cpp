// Writes the pages that browser/pages.mjs opens in Chromium.
#include <sluice/export.hpp>

#include "export/campaign_index.hpp"
#include "export/timeline.hpp"
#include "traces/support.hpp"
#include "traces/workload.hpp"

namespace page_tests {

using namespace trace_support;

sluice::Trace device_story() {
    Story story;
    story.start(1, "Move").add({.kind = EventKind::DeviceState}, "stage", "x=0");
    story.at(1s).add({.job = 1, .kind = EventKind::Sent}, "stage", "GO\x01\n");
    story.at(2s).add({.kind = EventKind::DeviceState}, "stage", "x=5");
    story.add({.kind = EventKind::StatusChanged}, "driver", "ready").start(2, "Watch");
    for (const sluice::JobNumber job : {1, 2}) {
        story.add({.job = job, .kind = EventKind::Waiting}, "position").add({.job = job, .kind = EventKind::Resumed});
    }
    return story.at(3s).fail(0, "in range", "too far").trace;
}

// More events than one page takes, all at one instant. The page lacks the one that gave the stage's state.
sluice::Trace endless_spin() {
    Story story;
    story.add({.kind = EventKind::DeviceState}, "stage", "x = 7").start(1, "Spinner");
    for (int spin = 0; spin < 260'000; ++spin) {
        story.trace.events.record({.job = 1, .kind = EventKind::Waiting}, {});
    }
    return story.fail(1, "livelock", "it spins").trace;
}

// The names differ only at their ends, where a cut would hide it.
sluice::Trace long_names() {
    const std::string name(2000, 'W');
    Story story;
    story.trace.header.scenario = name;
    story.add({.value = 1, .lane = 0, .kind = EventKind::LaneDeclared}, name).start(1, name).start(2, name, 1);
    story.add({.kind = EventKind::DeviceState}, name, name + " = " + name);
    story.at(1s).add({.job = 2, .kind = EventKind::Sent}, name, name + name + name);
    story.add({.value = 500'000'000, .kind = EventKind::FaultFired}, name, name);
    return story.at(2s).fail(2, name, name).trace;
}

sluice::Trace guest_with_threads() {
    Story story;
    for (const sluice::JobNumber job : {1, 2}) {
        story.add({.job = job, .kind = EventKind::Submitted, .code = std::to_underlying(sluice::Origin::Resident)},
                  job == 1 ? "program" : "program thread 2");
        story.add({.job = job, .value = 1, .kind = EventKind::AttemptStarted});
    }
    story.add({.job = 2, .kind = EventKind::Waiting, .code = std::to_underlying(sluice::WaitKind::Lock)}, "the queue");
    story.at(1s).add({.job = 1, .kind = EventKind::Printed}, "program", "exposing");
    story.at(2s).add({.job = 2, .kind = EventKind::Resumed});
    story.add({.job = 2, .kind = EventKind::Printed, .code = 1}, "program", "Traceback");
    return story.at(3s).add({.kind = EventKind::Stopped}).trace;
}

// Of `late_reply()`: the request, the fault, the timeout, the reply, the read and the failure.
sluice::detail::Explanation late_reply_explained() {
    return {.story = {"The reply came late.", hostile()},
            .steps = {{8}, {9, 1, {8}}, {10, 3, {9}}, {15, 1, {9}}, {16, 1, {10, 15}}, {17, 1, {16}}},
            .what_if = {"Without the fault, the run passes."}};
}

sluice::CampaignIndex index_with(const std::string& text) {
    return {.totals = {{text, text}},
            .facts = {{text, text}},
            .shard = "1 of 2",
            .warning = text,
            .failures = {{text, 7, {.property = text, .message = text}, 3, "javascript:a b#?%\".html", "", text}},
            .scenarios = {{text, 10, 3, {{sluice::Tally::Kind::Sometimes, "a plate completes", 10, 0}}}}};
}

TEST_CASE("The pages work in Chromium" * doctest::test_suite("browser")) {
    const Folder folder;
    const auto write = [&](const std::string& name, const sluice::Trace& trace) {
        REQUIRE(sluice::export_trace(trace, sluice::ExportFormat::Html, folder / (name + ".html")));
    };
    const sluice::Trace large = trace_workload::plates(700);
    CHECK(large.events.size() >= 100'000);
    write("large", large);
    write("small", trace_workload::plates(1));
    write("late", late_reply());
    write("long", long_names());
    write("guest", guest_with_threads());
    const auto explained = [&](const std::string& name, const sluice::Trace& trace,
                               const sluice::detail::Explanation& explanation) {
        REQUIRE(
            sluice::detail::export_timeline(trace, explanation, {"index.html", hostile()}, folder / (name + ".html")));
    };
    explained("explained", late_reply(), late_reply_explained());
    explained("story-only", late_reply(), {.story = {"The reply came late."}, .steps = {}, .what_if = {}});
    explained("spin", endless_spin(), {.story = {}, .steps = {{0}, {260'003, 1, {0}}}, .what_if = {}});
    write("javascript:a b#?%\"", late_reply());
    write("device", device_story());
    write("hostile", hostile_trace());
    write("empty", sluice::Trace{.header = {.simulated = false}});
    REQUIRE(sluice::write_campaign_index(index_with(hostile()), folder / "index.html"));
    REQUIRE(sluice::write_campaign_index(index_with(std::string(2000, 'W')), folder / "long-index.html"));
    output_of("node '" TRACES_FOLDER "/../tests/traces/browser/pages.mjs' " + folder.path + " >&2");
}

}  // namespace page_tests
