// What the streamer accepts as a program, and as a status report.
#include <doctest/doctest.h>

#include <chrono>
#include <string>
#include <string_view>

#include "gcode/protocol.hpp"

namespace sluice::testing::gcode_protocol {

// The bytes that would be streamed, or the objection.
std::string streamed(std::string_view source) {
    const auto program = gcode::Program::parse(source);
    if (!program) {
        return program.error();
    }
    std::string bytes;
    for (const gcode::Line& line : program->lines()) {
        bytes += line.text;
    }
    return bytes;
}

TEST_CASE("a program loses its comments and blanks, and ends with the spindle off") {
    CHECK(streamed("%\r\ng1 x1 (stop! a; b) y2 ; why?\r\n\nM3\rG0 X0") == "G1X1Y2\nM3\nG0X0\nM5\nG4P0.01\n");
    CHECK(streamed("") == "M5\nG4P0.01\n");
}

TEST_CASE("a line that is not safe to stream is named") {
    for (const char* const line : {"G1 X1!", "~", "?", "\x18", "\x85", "$X"}) {
        CHECK(streamed("G21\r\n" + std::string{line}) == "line 2 has a byte that is not G-code");
    }
    for (const char* const line : {"G10 L2 P1 X0", "G90 G28.1", "g30.1"}) {
        CHECK(streamed(line).starts_with("line 1 writes to the EEPROM"));
    }
    CHECK(streamed("X" + std::string(78, '0')).starts_with("X0"));
    CHECK(streamed("X" + std::string(79, '0')) == "line 1 is too long");
}

TEST_CASE("only a dwell gives the controller more time") {
    const auto program = gcode::Program::parse("G04 P2.5\nG40 P9\nG4 P-1").value();
    CHECK((program.lines()[0].dwell == std::chrono::milliseconds{2500}));
    CHECK((program.lines()[1].dwell == Duration{}));
    CHECK((program.lines()[2].dwell == Duration{}));
}

TEST_CASE("a report is safe only if it is whole, idle, and shows no spindle") {
    const auto safe = [](std::string_view line) { return gcode::Report::parse(line).value().safe(); };
    CHECK(safe("<Idle|MPos:0.000,0.000,0.000|FS:0,0>"));
    CHECK(safe("<Alarm|WPos:0.000,0.000,0.000|F:0|A:F>"));
    CHECK(!safe("<Idle|MPos:0.000,0.000,0.000|FS:0,8000>"));
    CHECK(!safe("<Idle|MPos:0.000,0.000,0.000|F:0|Ov:100,100,100|A:C>"));
    CHECK(!safe("<Hold:0|MPos:0.000,0.000,0.000|FS:0,0>"));
    for (const char* const line : {"", "<", "<>", "<Idme|MPos:0>", "<Idle|MPos:0ok", "<Idle|MP<Run|MPos:0>"}) {
        CHECK(!gcode::Report::parse(line).has_value());
    }
}

}  // namespace sluice::testing::gcode_protocol
