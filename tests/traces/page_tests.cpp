// Writes the pages that browser/pages.mjs opens in Chromium.
#include <sluice/export.hpp>

#include "export/campaign_index.hpp"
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

// More events than one page takes, all at one instant.
sluice::Trace endless_spin() {
    Story story;
    story.start(1, "Spinner");
    for (int spin = 0; spin < 260'000; ++spin) {
        story.trace.events.record({.job = 1, .kind = EventKind::Waiting}, {});
    }
    return story.fail(1, "livelock", "it spins").trace;
}

sluice::CampaignIndex hostile_index() {
    const std::string text = hostile();
    return {.facts = {{text, text}},
            .warning = text,
            .failures = {{text, 7, hostile_trace().report, 3, "javascript:a b#?%\".html", "", text}},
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
    write("javascript:a b#?%\"", late_reply());
    write("device", device_story());
    write("spin", endless_spin());
    write("hostile", hostile_trace());
    write("empty", sluice::Trace{.header = {.simulated = false}});
    REQUIRE(sluice::write_campaign_index(hostile_index(), folder / "index.html"));
    MESSAGE(output_of("node '" TRACES_FOLDER "/../tests/traces/browser/pages.mjs' " + folder.path));
}

}  // namespace page_tests
