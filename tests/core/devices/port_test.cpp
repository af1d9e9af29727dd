#include <sluice/fault_point.hpp>
#include <sluice/runtime.hpp>

#include "support/tap.hpp"

namespace sluice::testing::ports {

using namespace std::string_literals;

// The frames in a stream that comes one byte at a time; "!" means an oversized one.
Texts frames_in(std::string_view stream, const Framing& framing) {
    Texts frames;
    std::string buffer;
    for (const char byte : stream) {
        buffer += byte;
        if (const Framing::Cut cut = framing.cut(buffer, buffer.size() - 1); cut.taken != 0) {
            frames.push_back(cut.oversized ? "!" : buffer.substr(0, cut.frame));
            buffer.erase(0, cut.taken);
        }
    }
    return frames;
}

TEST_CASE("frames end at a delimiter, at a length, or where a function says") {
    CHECK(frames_in("a\r\n\r\nb\rc\r\nrest", Framing::delimited("\r\n")) == Texts{"a", "", "b\rc"});
    CHECK(frames_in("abcdefg", Framing::fixed(3)) == Texts{"abc", "def"});
    CHECK(frames_in("T\0\2abcT\0\0c"s, Framing::prefixed({.offset = 1, .trailer = 1})) ==
          Texts{"T\0\2abc"s, "T\0\0c"s});
    CHECK(frames_in("\1\0x"s, Framing::prefixed({.order = std::endian::little})) == Texts{"\1\0x"s});
    const auto by_digit =
        Framing::measured([](std::string_view bytes) { return static_cast<std::size_t>(bytes[0] - '0'); });
    CHECK(frames_in("3ab12x", by_digit) == Texts{"3ab", "1", "2x"});
}

TEST_CASE("a frame may be as long as the limit, and no longer") {
    CHECK(frames_in("abc\r\n", Framing::delimited("\r\n").at_most(3)) == Texts{"abc"});
    CHECK(frames_in("abcd\r", Framing::delimited("\r\n").at_most(3)) == Texts{"!"});
    CHECK(frames_in(std::string(8, '\xff'), Framing::prefixed({.width = 8, .trailer = 2})) == Texts{"!"});
    CHECK(frames_in("abcd", Framing::measured([](std::string_view) { return 0U; }).at_most(4)) == Texts{"!"});
    CHECK_THROWS_AS(Framing::delimited(""), Misuse);
    CHECK_THROWS_AS(Framing::fixed(0), Misuse);
    CHECK_THROWS_AS(Framing::prefixed({.width = 9}), Misuse);
}

struct Tapped {
    Tapped() {
        CHECK(rig.run([&](Scope& scope) { return tap.connect(scope); }).has_value());
    }

    auto start_reading(Framing framing = Framing::delimited()) {
        return rig.sim.submit(
            task([this, kept = std::move(framing)](Scope& scope) { return tap.read(scope, kept, 1s); }));
    }

    Tap tap;
    Rig rig;
};

TEST_CASE_FIXTURE(Tapped, "one deadline covers a whole frame, and a read that fails takes nothing") {
    auto reader = start_reading();
    for (int byte = 0; byte < 3; ++byte) {
        rig.sim.advance(300ms);
        tap.arrived("x");
    }
    const auto result = rig.sim.settle(reader);
    CHECK(fate(result) == "timed out, not sent");
    CHECK(result.error().message == "port 'tap': no whole frame within 1 s");
    CHECK(rig.sim.now() == at(1s));
    tap.arrived("\nnext\n");
    CHECK(rig.sim.settle(start_reading()) == "xxx");
    CHECK(tap.discard() == 5);
}

TEST_CASE_FIXTURE(Tapped, "an oversized frame is a defect, and the frame after it is read") {
    tap.arrived("too long\nok\n");
    CHECK(fate(rig.sim.settle(start_reading(Framing::delimited().at_most(4)))) == "defect, not sent");
    CHECK(rig.sim.settle(start_reading()) == "ok");
}

TEST_CASE_FIXTURE(Tapped, "frames outlive the connection that brought them, but not the next connect") {
    tap.arrived("a\nb\n");
    tap.lost("unplugged");
    CHECK(tap.closings == 1);
    CHECK(rig.sim.settle(start_reading()) == "a");
    CHECK(rig.run([&](Scope& scope) { return tap.write(scope, "x"); }).error().message == "port 'tap': unplugged");
    CHECK(rig.run([&](Scope& scope) { return tap.connect(scope); }).has_value());
    auto reader = start_reading();
    rig.sim.advance(1ms);
    CHECK_FALSE(reader.done());
    tap.disconnect();
    CHECK(fate(rig.sim.settle(reader)) == "device lost, not sent");
}

TEST_CASE_FIXTURE(Tapped, "a short write goes on when there is room, and a cancel sends nothing more") {
    tap.room = 2;
    DeviceResult<> written;
    auto writer = rig.sim.submit(task([&](Scope& scope) { return written = tap.write(scope, "abcdef"); }));
    rig.sim.advance(1ms);
    tap.room = 2;
    tap.writable();
    rig.sim.advance(1ms);
    CHECK(tap.sent == "abcd");
    tap.room = 2;
    tap.writable();
    writer.cancel();
    CHECK(rig.sim.settle(writer) == refused(Refusal::Cancelled));
    CHECK(tap.sent == "abcd");
    CHECK(fate(written) == "cancelled, outcome unknown");
    CHECK(writer.in_doubt());
}

TEST_CASE_FIXTURE(Tapped, "connecting has a limit and can be cancelled, and a connection ends with its boot") {
    tap.answers = false;
    CHECK(fate(rig.run([&](Scope& scope) { return tap.reconnect(scope, 2s); })) == "device lost, not sent");
    CHECK(rig.sim.now() == at(2s));
    CHECK(rig.run_under({.timeout = 1s}, [&](Scope& scope) { return tap.connect(scope); }) ==
          refused(Refusal::TimedOut));
    CHECK(tap.closings == 3);
    tap.answers = true;
    CHECK(rig.run([&](Scope& scope) { return tap.connect(scope); }).has_value());
    rig.sim.crash();
    CHECK_FALSE(tap.connected());
    CHECK(tap.closings == 4);
}

TEST_CASE_FIXTURE(Tapped, "an exchange's limit covers its write and its read together") {
    const auto exchanges = [&](Scope& scope) { return tap.exchange(scope, "abcd", Framing::delimited(), 1s); };
    tap.room = 0;
    CHECK(fate(rig.run(exchanges)) == "timed out, not sent");
    CHECK(rig.sim.now() == at(1s));
    tap.room = 2;
    const auto partial = rig.run(exchanges);
    CHECK(fate(partial) == silence);
    CHECK(partial.error().message == "port 'tap': only 2 of 4 bytes could be sent within 1 s");
    rig.sim.after(600ms, [&] {
        tap.room = 4;
        tap.writable();
    });
    CHECK(rig.run(exchanges).error().message == "port 'tap': no whole frame within 1 s");
    CHECK(rig.sim.now() == at(3s));
}

TEST_CASE_FIXTURE(Tapped, "the rest of an oversized frame is passed over under any framing, until a discard") {
    const Framing short_line = Framing::delimited().at_most(4);
    tap.arrived("too long");
    CHECK(fate(rig.sim.settle(start_reading(short_line))) == "defect, not sent");
    tap.arrived(" by far\nabc");
    CHECK(rig.sim.settle(start_reading(Framing::fixed(3))) == "abc");
    tap.arrived("endless noise");
    CHECK(fate(rig.sim.settle(start_reading(short_line))) == "defect, not sent");
    tap.discard();
    tap.arrived("ok\n");
    CHECK(rig.sim.settle(start_reading()) == "ok");
}

TEST_CASE("a simulation cannot use a port that production has connected") {
    Tap tap;
    Runtime runtime;
    runtime.boot(application()).value();
    CHECK(runtime.settle(runtime.submit(task([&](Scope& scope) { return tap.connect(scope); }))).has_value());
    Rig rig;
    CHECK(rig.run([&](Scope& scope) -> Result<void> {
                 CHECK_THROWS_AS(static_cast<void>(tap.write(scope, "DOSE")), Misuse);
                 CHECK_THROWS_AS(static_cast<void>(tap.read(scope, Framing::delimited(), 1s)), Misuse);
                 CHECK_THROWS_AS(static_cast<void>(tap.reconnect(scope)), Misuse);
                 CHECK_THROWS_AS(tap.discard(), Misuse);
                 return {};
             })
              .has_value());
    CHECK(tap.sent.empty());
    CHECK(tap.connected());
}

TEST_CASE("a fault point does nothing in production") {
    Runtime runtime;
    runtime.boot(application()).value();
    CHECK(runtime.settle(
              runtime.submit(task([](Scope& scope) -> Result<bool> { return fault_point(scope, "here"); }))) == false);
}

}  // namespace sluice::testing::ports
