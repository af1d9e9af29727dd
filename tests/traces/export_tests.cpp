#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include <sluice/export.hpp>

#include "export/campaign_index.hpp"
#include "traces/support.hpp"
#include "traces/workload.hpp"

namespace export_tests {

using namespace trace_support;
using nlohmann::json;
using sluice::ExportFormat;
using sluice::Trace;

std::string exported(const Trace& trace, ExportFormat format) {
    const Folder folder;
    REQUIRE(sluice::write_trace(folder / "trace", trace));
    REQUIRE(sluice::export_trace(sluice::TraceSource::open(folder / "trace").value(), format, folder / "out"));
    return contents(folder / "out");
}

// Each thread's slices as "name from-to" in milliseconds, in the order of their ends. Perfetto accepts bad nesting
// silently, so it is checked here.
std::map<std::string, std::string> slices_of(const json& document) {
    std::map<std::uint64_t, std::vector<json>> open;
    std::map<std::uint64_t, std::string> names;
    std::map<std::string, std::string> slices;
    const auto milliseconds = [](const json& entry) { return std::to_string(entry["ts"].get<std::int64_t>() / 1000); };
    for (const json& entry : document["traceEvents"]) {
        auto& stack = open[entry["tid"]];
        if (entry.value("name", "") == "thread_name") {
            names[entry["tid"]] = entry["args"]["name"];
        } else if (entry["ph"] == "B") {
            stack.push_back(entry);
        } else if (entry["ph"] == "E") {
            REQUIRE(!stack.empty());
            slices[names.at(entry["tid"])] += stack.back()["name"].get<std::string>() + " " +
                                              milliseconds(stack.back()) + "-" + milliseconds(entry) + "; ";
            stack.pop_back();
        }
    }
    CHECK(std::ranges::all_of(open, [](const auto& thread) { return thread.second.empty(); }));
    return slices;
}

TEST_CASE("The JSON export has the whole trace") {
    const json document = json::parse(exported(late_reply(), ExportFormat::Json));
    CHECK(document["scenario"] == "meter/late");
    CHECK(document["simulated"] == true);
    CHECK(document["verdict"] == "property-failed");
    CHECK(document["digest"] == "000000000000feed");
    CHECK(document["options"]["strategy"] == "random");
    CHECK(document["tallies"] == R"([{"kind": "fault", "name": "late", "seen": 2, "hit": 1}])"_json);
    CHECK(document["recorded_choices"][1]["value"] == "ffffffffffffffff");
    CHECK(document["events"].size() == late_reply().events.size());
    CHECK(document["events"][16] == R"({"index": 16, "time_ns": 10001000000, "kind": "read", "job": 4, "code": 0,
        "value": 0, "job_name": "Query", "lane": "bench", "name": "meter", "text": "1.5 V\ufffd\n",
        "hex": "312e352056ff0a", "description": "reads \"1.5 V\\xff\\n\" from meter"})"_json);
}

TEST_CASE("Hostile text and empty traces export as valid JSON in ASCII") {
    for (const ExportFormat format : {ExportFormat::Json, ExportFormat::Perfetto}) {
        for (const Trace& trace : {hostile_trace(), Trace{}}) {
            const std::string text = exported(trace, format);
            CHECK(json::accept(text));
            CHECK(std::ranges::all_of(text, [](char byte) { return byte == '\n' || (byte >= ' ' && byte <= '~'); }));
        }
    }
    const std::string name = json::parse(exported(hostile_trace(), ExportFormat::Json))["scenario"];
    CHECK(name.starts_with(hostile().substr(0, hostile().find('\xff'))));
}

TEST_CASE("The Perfetto export has each phase of a job as a slice, and each event as an instant") {
    const Trace trace = trace_workload::plates(1);
    const json document = json::parse(exported(trace, ExportFormat::Perfetto));
    CHECK(slices_of(document).at("ReadWell#4") ==
          "queued 0-1550; attempt 1 1550-2050; drain 2050-2150; cleanup 2150-2300; backoff 2300-2550; "
          "attempt 2 2550-2850; drain 2850-2950; cleanup 2950-3100; ReadWell#4 0-3100; ");
    std::size_t instants = 0;
    json fullest;
    for (const json& entry : document["traceEvents"]) {
        instants += entry["ph"] == "i" ? 1 : 0;
        fullest = entry["ph"] == "C" ? std::max(fullest, entry["args"]) : fullest;
    }
    CHECK(instants == trace.events.size());
    CHECK(fullest == R"({"holders": 2, "queued": 1})"_json);
    CHECK(document["traceEvents"][0]["args"]["name"] == "jobs (simulated)");
}

TEST_CASE("Jobs that never settle end with the Perfetto export") {
    CHECK(slices_of(json::parse(exported(late_reply(), ExportFormat::Perfetto))).at("Logger#3") ==
          "attempt 1 0-10001; Logger#3 0-10001; ");
}

TEST_CASE("In the Perfetto export, an event that names no device is on its job's track") {
    Story story;
    story.start(1, "Move").add({.job = 1, .kind = EventKind::InDoubt});
    const json entries = json::parse(exported(story.trace, ExportFormat::Perfetto))["traceEvents"];
    const auto track_of = [&](std::string_view kind) {
        const auto is_it = [&](const json& entry) { return entry["ph"] == "i" && entry["args"]["kind"] == kind; };
        return std::ranges::find_if(entries, is_it)->at("tid");
    };
    CHECK(track_of("in-doubt") == track_of("submitted"));
}

TEST_CASE("An export that cannot be written is an error") {
    const Folder folder;
    const Trace trace = late_reply();
    for (const ExportFormat format : {ExportFormat::Html, ExportFormat::Json, ExportFormat::Perfetto}) {
        const auto result = sluice::export_trace(trace, format, folder / "missing/out");
        REQUIRE(!result);
        CHECK(result.error().contains("missing/out: cannot write"));
    }
}

TEST_CASE("The index of a campaign that is not complete does not say that it passed") {
    const Folder folder;
    REQUIRE(sluice::write_campaign_index({}, folder / "whole"));
    REQUIRE(sluice::write_campaign_index({.warning = "shard 2 is missing"}, folder / "part"));
    CHECK(contents(folder / "whole").contains(">passed<"));
    CHECK(!contents(folder / "part").contains(">passed<"));
    CHECK(contents(folder / "part").contains("shard 2 is missing"));
}

}  // namespace export_tests
