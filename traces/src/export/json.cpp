// Written a line at a time, since a trace may be larger than memory.
#include <fmt/compile.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "export/writers.hpp"
#include "text/tallies.hpp"
#include "text/wording.hpp"

namespace sluice::detail::inline traces {

namespace {

std::string_view kind_name(ChoiceKind kind) {
    switch (kind) {
        case ChoiceKind::Schedule: return "schedule";
        case ChoiceKind::Draw: return "draw";
        case ChoiceKind::Fault: return "fault";
    }
    return "unknown";
}

void write_json_outline(const TraceHeader& header, const Report& report, WholeFile& out) {
    out.write(fmt::format(R"({{"scenario":{},"seed":{},"simulated":{},"script":{},"build":{},)",
                          json_string(header.scenario), header.seed, header.simulated, json_string(header.script),
                          json_string(header.build)));
    out.write(fmt::format(R"("verdict":"{}","property":{},"message":{},"digest":"{:016x}",)", to_string(report.verdict),
                          json_string(report.property), json_string(report.message), report.digest));
    out.write(fmt::format(R"("choices":{},"faults":{},"steps":{},"elapsed_ns":{},"options":{{)", report.choices,
                          report.faults, report.steps, report.elapsed.count()));
    for (JsonList options{out}; const auto& [name, value] : header.options) {
        options.add(json_string(name) + ":" + json_string(value));
    }
    out.write("},\n\"tallies\":[");
    for (JsonList tallies{out}; const Tally& tally : report.tallies) {
        tallies.add(fmt::format(R"({{"kind":"{}","name":{},"seen":{},"hit":{}}})", detail::tally_kind_name(tally.kind),
                                json_string(tally.name), tally.seen, tally.hit));
    }
    out.write("],\n");
}

void append_json_event(const Walk& walk, std::string& line) {
    const Event& event = walk.event;
    const KindTraits traits = traits_of(event.kind);
    fmt::format_to(std::back_inserter(line),
                   FMT_COMPILE(R"({{"index":{},"time_ns":{},"kind":"{}","job":{},"code":{},"value":{})"), walk.index,
                   event.time.time_since_epoch().count(), traits.name, event.job, event.code, event.value);
    const auto add = [&](std::string_view key, std::string_view text) {
        if (!text.empty()) {
            line.append(",\"").append(key).append("\":").append(json_string(text));
        }
    };
    if (const Roster::Job* const job = walk.roster.find(event.job)) {
        add("job_name", walk.roster.name_of(*job));
    }
    add("lane", walk.roster.lane_of(event));
    add("name", walk.caption.name.text());
    add("text", walk.caption.text);
    if (traits.carries_bytes || std::ranges::any_of(walk.caption.text, [](char byte) { return (byte & 0x80) != 0; })) {
        add("hex", hex_of(walk.caption.text));
    }
    add("description", sentence(event, walk.caption, walk.roster));
    line += '}';
}

}  // namespace

void write_json(const TraceSource& trace, WholeFile& out) {
    write_json_outline(trace.header(), trace.report(), out);
    out.write("\"what_if\":[");
    std::istringstream sentences{trace.what_if()};
    JsonList what_if{out};
    for (std::string sentence; std::getline(sentences, sentence);) {
        what_if.add(json_string(sentence));
    }
    out.write("],\n\"recorded_choices\":[");
    JsonList choices{out};
    trace.each_choice([&](const Choice& choice) {
        choices.add(fmt::format(R"({{"kind":"{}","who":"{:x}","where":"{:x}","nth":{},"value":"{:x}","label":{}}})",
                                kind_name(choice.key.kind), choice.key.who, choice.key.where, choice.key.nth,
                                choice.value, json_string(choice.label)));
    });
    out.write("],\n\"events\":[");
    JsonList events{out};
    std::string line;
    for (Walk walk{trace}; out.status() && walk.next(); line.clear()) {
        append_json_event(walk, line);
        events.add(line);
    }
    out.write("\n]}\n");
}

}  // namespace sluice::detail::inline traces
