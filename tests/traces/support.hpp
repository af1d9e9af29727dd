// Traces and files for the tests of this folder.
#pragma once

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include <sluice/trace_file.hpp>

#include "support/folder.hpp"

namespace trace_support {

using namespace std::chrono_literals;
using sluice::EventKind;

// Everything that could escape from text: markup, quotes, a path, terminal controls, a NUL and bad UTF-8.
inline std::string hostile() {
    using namespace std::string_literals;
    return "</script><img src=x onerror=document.title='owned'>&amp;\"'\\../\x1b[2J\x07\0\r\xff\xc3<!--"s;
}

struct Folder : sluice::testing::TemporaryFolder {
    [[nodiscard]] auto file_count() const { return std::distance(std::filesystem::directory_iterator{path}, {}); }
};

inline std::string contents(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream{path, std::ios::binary}.rdbuf();
    return text.str();
}

inline void put(const std::string& path, const std::string& bytes) { std::ofstream{path, std::ios::binary} << bytes; }

class Story {
public:
    Story& at(sluice::Duration time) {
        trace.report.elapsed = time;
        return *this;
    }

    Story& add(sluice::Event event, const std::string& name = {}, const std::string& text = {}) {
        event.time = sluice::Instant{trace.report.elapsed};
        trace.events.record(event, {name, text});
        return *this;
    }

    Story& start(sluice::JobNumber job, const std::string& name, sluice::JobNumber parent = 0) {
        add({.job = job, .value = parent, .lane = 0, .kind = EventKind::Submitted}, name);
        return add({.job = job, .value = 1, .kind = EventKind::AttemptStarted});
    }

    Story& fail(sluice::JobNumber job, const std::string& property, const std::string& message) {
        trace.report.verdict = sluice::Verdict::PropertyFailed;
        trace.report.property = property;
        trace.report.message = message;
        return add({.job = job, .kind = EventKind::Failed}, property, message);
    }

    sluice::Trace trace;
};

// A reply comes late, and the next query takes it for its own. An unrelated job makes `noise` events meanwhile.
inline sluice::Trace late_reply(int noise = 0) {
    Story story;
    story.trace.header = {"meter/late", 7, {{"strategy", "random"}}, "[[fault]]\nkind = \"late\"\n", "g++ 12", true};
    story.trace.choices = {{{sluice::ChoiceKind::Fault, 1, 2, 3}, 4, "late"},
                           {{sluice::ChoiceKind::Draw, UINT64_MAX, 0, 1}, UINT64_MAX, ""}};
    story.trace.report = {.digest = 0xfeed, .choices = 1, .faults = 1, .steps = 9};
    story.trace.report.tallies = {{sluice::Tally::Kind::Fault, "late", 2, 1}};
    story.add({.lane = 0, .kind = EventKind::LaneDeclared}, "bench").add({.value = 1, .kind = EventKind::Booted});
    story.start(1, "Survey").start(2, "Query", 1).start(3, "Logger");
    story.add({.job = 2, .kind = EventKind::Sent}, "meter", "VOLT?\n");
    story.at(1ms).add({.value = 10'000'000'000, .kind = EventKind::FaultFired}, "meter", "late reply");
    story.at(5s).add({.job = 2, .kind = EventKind::Marked, .code = std::to_underlying(sluice::MarkCause::Timeout)});
    story.add({.job = 2, .lane = 0, .kind = EventKind::Settled, .code = 1});
    for (int line = 0; line < noise; ++line) {
        story.add({.job = 3, .kind = EventKind::Note}, "log", "line " + std::to_string(line));
    }
    story.at(6s).start(4, "Query", 1).add({.job = 4, .kind = EventKind::Sent}, "meter", "CURR?\n");
    story.at(10'001ms).add({.kind = EventKind::Arrived}, "meter", "1.5 V\xff\n");
    story.add({.job = 4, .kind = EventKind::Read}, "meter", "1.5 V\xff\n");
    story.fail(4, "answers match", "\"answers match\" is false in Query#4");
    story.add({.kind = EventKind::Stopped});
    return story.trace;
}

// One event of every kind that there is or could be, with hostile text wherever text can go.
inline sluice::Trace hostile_trace() {
    const std::string text = hostile();
    Story story;
    story.trace.header = {text, UINT64_MAX, {{text, text}}, text, text, true};
    story.trace.choices = {{{sluice::ChoiceKind{9}, 1, 2, 3}, 4, text}};
    story.trace.report.tallies = {{sluice::Tally::Kind{9}, text, 1, 0}};
    story.add({.value = 1, .lane = 0, .kind = EventKind::LaneDeclared}, text).start(1, text);
    for (unsigned kind = 0; kind <= UINT8_MAX; ++kind) {
        const auto number = static_cast<std::uint8_t>(kind);
        if (EventKind{number} != EventKind::Failed) {
            story.at(kind * 1ms)
                .add({.job = 1, .value = UINT64_MAX, .kind = EventKind{number}, .code = 200}, text, text);
        }
    }
    return story.fail(1, text, text + "\nsecond line").trace;
}

// Runs a program, and gives its standard output.
inline std::string output_of(const std::string& command) {
    FILE* const pipe = ::popen(command.c_str(), "r");
    REQUIRE(pipe != nullptr);
    std::string output;
    std::array<char, 4096> block{};
    while (const std::size_t got = std::fread(block.data(), 1, block.size(), pipe)) {
        output.append(block.data(), got);
    }
    CHECK_MESSAGE(::pclose(pipe) == 0, command);
    return output;
}

}  // namespace trace_support
