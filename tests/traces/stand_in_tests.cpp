#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include <sluice/flight_recorder.hpp>
#include <sluice/host_ports.hpp>
#include <sluice/sim.hpp>
#include <sluice/stand_in.hpp>

#include "support/printing.hpp"
#include "traces/stand_in_support.hpp"
#include "traces/support.hpp"

namespace stand_in_tests {

using namespace trace_support;
using namespace sluice;

// The bug: after a timeout it asks the next question, and takes whatever comes for the answer.
struct Survey {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1min};

    Port* port;
    bool fixed = false;

    Result<void, DeviceError> attempt(Scope& scope) const {
        SLUICE_TRY(port->connect(scope));
        for (const std::string question : {"VOLT", "CURR"}) {
            const Duration limit = question == "VOLT" ? 50ms : 20s;
            auto answer = port->exchange(scope, question + "?\n", Framing::delimited(), limit);
            while (fixed && answer && !answer->starts_with(question)) {
                answer = port->read(scope, Framing::delimited(), limit);
            }
            always(scope, !answer || answer->starts_with(question), "every answer belongs to its question");
        }
        return {};
    }
};

// Runs the survey in production, against a meter on a pty that answers the first question only after the second.
Trace record_incident() {
    const int master = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    REQUIRE(::unlockpt(master) == 0);
    const std::string path = ::ptsname(master);
    const int keep_open = ::open(path.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC);
    FlightRecorder recorder{{.program = "survey"}};
    {
        const std::jthread meter{[master] {
            std::string heard;
            pollfd wanted{master, POLLIN, 0};
            for (char byte = 0; !heard.ends_with("CURR?\n"); heard += byte) {
                if (::poll(&wanted, 1, 20'000) != 1 || ::read(master, &byte, 1) != 1) {
                    return;
                }
            }
            const std::string_view answers = "VOLT 1.5\nCURR 0.2\n";
            CHECK(::write(master, answers.data(), answers.size()) == std::ssize(answers));
        }};
        SerialPort port{"meter", path};
        Runtime runtime;
        runtime.observe(recorder);
        runtime.boot(application()).value();
        CHECK(runtime.settle(runtime.submit(Survey{&port})).has_value());
    }
    ::close(keep_open);
    ::close(master);
    return recorder.snapshot();
}

bool names_its_question(std::string_view request, std::string_view reply) {
    return reply.starts_with(request.substr(0, 4));
}

TEST_CASE("A reply that came just too late does so again, though the real host was slow to write") {
    Story story;
    story.add({.kind = EventKind::Connected}, "meter").add({.job = 1, .kind = EventKind::Resumed});
    story.at(3ms).add({.job = 1, .kind = EventKind::Sent}, "meter", "VOLT?\n");
    story.add({.job = 1, .kind = EventKind::Waiting, .code = std::to_underlying(WaitKind::Device)});
    story.at(50ms).add({.job = 1, .kind = EventKind::Sent}, "meter", "CURR?\n");
    story.at(50'100us).add({.kind = EventKind::Arrived}, "meter", "VOLT 1.5\nCURR 0.2\n");
    const PortRecording recording = PortRecording::of(story.trace, "meter", {.answers = names_its_question}).value();
    const auto survey = [&](Simulation& sim) {
        stand_in(sim, recording);
        sim.boot(application()).value();
        CHECK(sim.settle(sim.submit(Survey{&sim.link("meter")})).has_value());
    };
    CHECK(run({"incident", survey}).property == "every answer belongs to its question");
}

TEST_CASE("An incident from production is reproduced in simulation, and its fix holds there") {
    const Folder folder;
    const Trace incident = record_incident();
    REQUIRE(incident.report.verdict == Verdict::PropertyFailed);
    REQUIRE(write_trace(folder / "incident", incident));

    for (const Pairing& pairing : {Pairing{}, Pairing{.answers = names_its_question}}) {
        const PortRecording recording = PortRecording::load(folder / "incident", "meter", pairing).value();
        const auto survey = [&](bool fixed) {
            return Scenario{"incident", [&recording, fixed](Simulation& sim) {
                                const StandIn& meter = stand_in(sim, recording);
                                sim.boot(application()).value();
                                CHECK(sim.settle(sim.submit(Survey{&sim.link("meter"), fixed})).has_value());
                                CHECK(meter.in_step());
                                CHECK(meter.unplayed() == 0);
                            }};
        };
        for (std::uint64_t seed = 0; seed < 10; ++seed) {
            const Report report = run(survey(false), {.seed = seed});
            CHECK(report.message == incident.report.message);
            CHECK(report.simulated);
            CHECK(run(survey(true), {.seed = seed}).verdict == Verdict::Passed);
        }
    }
}

// A production trace of the port "meter", written down line by line.
class Field {
public:
    Field() { add(0s, EventKind::Connected, ""); }

    Field& add(Duration time, EventKind kind, const std::string& text, std::uint8_t code = 0) {
        story.at(time).add({.kind = kind, .code = code}, "meter", text);
        return *this;
    }
    Field& sent(Duration time, const std::string& text) { return add(time, EventKind::Sent, text); }
    Field& arrived(Duration time, const std::string& text) { return add(time, EventKind::Arrived, text); }

    [[nodiscard]] PortRecording recording(const Pairing& pairing = {}) const {
        return PortRecording::of(story.trace, "meter", pairing).value();
    }

    Story story;
};

// A host that does as it is told, and notes what its port sees.
class Bench final : public EventSink {
public:
    explicit Bench(const PortRecording& recording, std::uint64_t seed = 0)
        : sim({.seed = seed}), meter(stand_in(sim, recording)) {
        sim.observe(*this);
        sim.boot(application()).value();
    }

    bool connect() { return sim.settle(sim.submit(Act{&sim.link("meter"), ""})).has_value(); }

    // Gives what arrives within `wait`, with its time.
    Lines ask(const std::string& request, Duration wait) {
        REQUIRE(sim.settle(sim.submit(Act{&sim.link("meter"), request})).has_value());
        sim.advance(wait);
        return std::exchange(seen, {});
    }

    void record(const Event& event, const Caption& caption) override {
        if (event.kind == EventKind::Arrived || event.kind == EventKind::Disconnected) {
            seen.push_back(to_string(event.time.time_since_epoch()) + ": " + std::string{caption.text});
        }
    }

    Lines seen;
    Simulation sim;
    StandIn& meter;

private:
    struct Act {
        using lanes = Lanes;
        static constexpr Policy policy{.timeout = 1min};

        Port* port;
        std::string request;

        Result<void, DeviceError> attempt(Scope& scope) const {
            SLUICE_TRY(port->connect(scope));
            return port->write(scope, request);
        }
    };
};

TEST_CASE("Replies come with their recorded bytes, pieces and delays, in whatever order the requests do") {
    Field field;
    field.sent(10s, "A?").arrived(10'003ms, "a").arrived(10'007ms, "1").sent(20s, "B?").arrived(21s, "b");
    Bench bench{field.recording()};
    CHECK(bench.ask("B?", 2s) == Lines{"1 s: b"});
    CHECK(!bench.meter.in_step());
    CHECK(bench.meter.unplayed() == 1);
    CHECK(bench.ask("A?", 1s) == Lines{"2.003 s: a", "2.007 s: 1"});
}

TEST_CASE("A request that is made again gets its answers in turn, and then the last one") {
    Field field;
    field.sent(1s, "S?").arrived(2s, "busy").sent(3s, "S?").arrived(4s, "idle").sent(5s, "S?");
    Bench bench{field.recording()};
    CHECK(bench.ask("S?", 2s) == Lines{"1 s: busy"});
    CHECK(bench.ask("S?", 2s) == Lines{"3 s: idle"});
    CHECK(bench.ask("S?", 2s).empty());
    CHECK(bench.meter.in_step());
    CHECK(bench.ask("S?", 2s) == Lines{"7 s: idle"});
    CHECK(bench.meter.repeated() == 1);
    CHECK(!bench.meter.in_step());
}

TEST_CASE("A request that was never recorded gets no reply, unless the scenario gives one") {
    Field field;
    Bench bench{field.sent(1s, "MOVE 1").arrived(2s, "OK").recording()};
    CHECK(bench.ask("MOVE 10", 5s).empty());
    bench.meter.otherwise = [](Device& device, std::string_view request) { device.reply(std::string{request} + "?"); };
    CHECK(bench.ask("HOME", 1s) == Lines{"5 s: HOME?"});
    CHECK(bench.meter.unknown() == 2);
}

TEST_CASE("A write that the real port took in parts is still recognised") {
    Field field;
    Bench bench{field.sent(1s, "LO").sent(2s, "NG").arrived(3s, "OK").recording()};
    CHECK(bench.ask("LONG", 2s) == Lines{"1 s: OK"});
    CHECK(bench.meter.in_step());
}

TEST_CASE("Pieces that arrived at one instant keep their order under every schedule") {
    Field field;
    field.sent(1s, "A?").arrived(2s, "1").arrived(2s, "2").arrived(2s, "3");
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        CHECK(Bench{field.recording(), seed}.ask("A?", 2s) == Lines{"1 s: 1", "1.000000001 s: 2", "1.000000002 s: 3"});
    }
}

TEST_CASE("A reply does not cut into the one before it, when the host asks a little sooner than it did") {
    Field field;
    field.sent(0ms, "A?").arrived(1ms, "a").arrived(110ms, "1").sent(111ms, "B?").arrived(112ms, "b");
    Bench bench{field.recording()};
    CHECK(bench.ask("A?", 100ms) == Lines{"1 ms: a"});
    CHECK(bench.ask("B?", 1s) == Lines{"110 ms: 1", "110.000001 ms: b"});
}

TEST_CASE("With a pairing, a late reply is timed from its own request") {
    Field field;
    field.sent(0s, "VOLT?").sent(5s, "CURR?").arrived(10s, "VO").arrived(11s, "LT 1\nCURR 2\n");
    CHECK(Bench{field.recording()}.ask("VOLT?", 20s).empty());
    Bench bench{field.recording({.answers = names_its_question})};
    CHECK(bench.ask("VOLT?", 20s) == Lines{"10 s: VO", "11 s: LT 1\n"});
    CHECK(bench.ask("CURR?", 20s) == Lines{"26 s: CURR 2\n"});
}

TEST_CASE("A greeting is timed from its connection, unless the recording began later") {
    Field field;
    field.arrived(1h, "hello").arrived(1h + 1s, "again");
    Bench bench{field.recording()};
    bench.sim.advance(1s);
    CHECK(bench.ask("", 2h) == Lines{"3601 s: hello", "3602 s: again"});
    field.story.trace.header.options["events-dropped"] = "9";
    CHECK(Bench{field.recording()}.ask("", 2s) == Lines{"0 s: hello", "1 s: again"});
}

TEST_CASE("A connection breaks where the far side broke it, and is refused for as long as it was") {
    Field field;
    field.sent(1s, "A?").add(2s, EventKind::Disconnected, "hung up").add(3s, EventKind::Disconnected, "no such file");
    field.add(5s, EventKind::Connected, "").sent(5s, "B?").add(6s, EventKind::Disconnected, "by the host", 1);
    Bench bench{field.recording()};
    CHECK(bench.ask("A?", 2s) == Lines{"1 s: the connection broke"});
    CHECK(!bench.connect());
    bench.sim.advance(1001ms);
    bench.seen.clear();
    CHECK(bench.ask("B?", 1min).empty());
}

TEST_CASE("A port that was missing at the start refuses the first connection") {
    Story story;
    story.at(1ms).add({.kind = EventKind::Disconnected}, "meter").at(2s).add({.kind = EventKind::Connected}, "meter");
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
        Bench bench{PortRecording::of(story.trace, "meter").value(), seed};
        CHECK(!bench.connect());
        bench.sim.advance(2s);
        CHECK(bench.connect());
    }
}

TEST_CASE("Faults strike a stand-in as they do any device") {
    Field field;
    Bench bench{field.sent(1s, "A?").arrived(2s, "a").recording()};
    bench.sim.inject({.kind = FaultKind::LateReply, .at = "meter", .length = 3s});
    CHECK(bench.ask("A?", 10s) == Lines{"4 s: a"});
}

TEST_CASE("A port that the trace does not have is an error that lists those it has") {
    const Folder folder;
    REQUIRE(write_trace(folder / "trace", late_reply()));
    CHECK(PortRecording::load(folder / "trace", "metre").error() ==
          folder / "trace: the trace has no port \"metre\"; it has meter");
    CHECK(PortRecording::load(folder / "none", "meter").error().contains("none: cannot read"));
}

TEST_CASE("A request matches with its counter masked, and the reply can repeat the new one") {
    Field field;
    field.sent(1s, "41 VOLT?\n").arrived(1010ms, "41 1.5\n");
    Simulation sim;
    const StandIn& meter =
        stand_in(sim, field.recording({.mask = [](std::string_view request) { return std::string{request.substr(2)}; },
                                       .adapt =
                                           [](std::string_view request, std::string_view reply) {
                                               return std::string{request.substr(0, 2)}.append(reply.substr(2));
                                           }}));
    sim.boot(application()).value();
    std::string reply;
    CHECK(sim.settle(sim.submit(Host{[&](Scope& scope) -> DeviceResult<> {
                 SLUICE_TRY(sim.link("meter").connect(scope));
                 reply = SLUICE_TRY(sim.link("meter").exchange(scope, "07 VOLT?\n", Framing::delimited(), 1s));
                 return {};
             }}))
              .has_value());
    CHECK(reply == "07 1.5");
    CHECK(meter.in_step());
}

TEST_CASE("A recording that starts in mid-conversation says so, when it is loaded and in the run's report") {
    Field field;
    field.sent(1s, "VOLT?\n");
    CHECK(field.recording().warning().empty());
    field.story.trace.header.options["events-dropped"] = "900";
    CHECK(field.recording().warning().contains("mid-conversation"));
    Simulation sim;
    stand_in(sim, field.recording());
    sim.boot(application()).value();
    CHECK(std::ranges::count(sim.finish().exercised, "the setting up of 'meter'", &Tally::name) == 1);
}

TEST_CASE("A recording that is damaged says so, when it is loaded and in the run's report") {
    Field field;
    field.story.trace.header.options["damage"] = "events that are missing at the end: 3";
    CHECK(field.recording().warning().contains("missing at the end: 3"));
    Simulation sim;
    stand_in(sim, field.recording());
    sim.boot(application()).value();
    CHECK(std::ranges::count(sim.finish().exercised, "the whole recording of 'meter'", &Tally::name) == 1);
}

TEST_CASE("A recording says that it does not play how a helper ended after its port had closed") {
    Field field;
    field.sent(1s, "OFF").story.add({.kind = EventKind::Note}, "meter", "the helper exited with status 3");
    CHECK(field.recording().warning().contains("the helper exited with status 3"));
}

TEST_CASE("A recording says so if the recorder kept only the start of a set-up") {
    const auto warning_for = [](int settings, bool has_resident) {
        Story story;
        story.add({.kind = EventKind::Connected}, "meter");
        for (int setting = 0; setting < settings; ++setting) {
            // Only a resident's status can show that polls belong to a set-up.
            story.add({.job = 1, .kind = EventKind::Sent}, "meter",
                      has_resident ? "POLL" : "SET " + std::to_string(setting));
        }
        story.add({.job = 1, .kind = has_resident ? EventKind::StatusChanged : EventKind::Note}, "driver", "ready");
        for (int poll = 0; poll < 600; ++poll) {
            story.add({.job = 2, .kind = EventKind::Sent}, "meter", "POLL");
        }
        FlightRecorder recorder{{.events = 20, .text_bytes = 1000}};
        TraceSource{story.trace}.play(recorder);
        return PortRecording::of(recorder.snapshot(), "meter").value().warning();
    };
    for (const bool has_resident : {false, true}) {
        CHECK(warning_for(400, has_resident).empty());
        CHECK(warning_for(600, has_resident).contains("only the start"));
    }
}

struct LastWords {
    using lanes = Lanes;
    static constexpr Policy policy{.timeout = 1min};

    Port* port;

    DeviceResult<std::string> attempt(Scope& scope) const {
        SLUICE_TRY(port->connect(scope));
        CHECK(port->exchange(scope, "GO\n", Framing::delimited(), 50s) == "bye");
        return port->read(scope, Framing::delimited(), 50s);
    }
};

TEST_CASE("A helper's exit is played back with its status or its signal, on a plain link and on a helper's") {
    using Exit = DeviceError::Exit;
    for (const auto& [script, how] : {std::pair{"read x; echo bye; exit 3", Exit{.status = 3}},
                                      {"read x; echo bye", Exit{}},
                                      {"read x; echo bye; kill -KILL $$", Exit{.status = -1, .signal = 9}}}) {
        FlightRecorder recorder;
        {
            HelperPort port{"sdk", {"sh", "-c", script}};
            Runtime runtime{{.hold_limit = Duration::max()}};
            runtime.observe(recorder);
            runtime.boot(application().on_unsafe([](const Unsafe&) {})).value();
            REQUIRE(runtime.settle(runtime.submit(LastWords{&port})).error().exit == how);
        }
        for (const bool is_helper : {false, true}) {
            Simulation sim;
            stand_in(sim, PortRecording::of(recorder.snapshot(), "sdk").value());
            Port& port = is_helper ? sim.helper_link("sdk") : sim.link("sdk");
            sim.boot(application()).value();
            const DeviceError error = sim.settle(sim.submit(LastWords{&port})).error();
            CHECK(error.trouble == Trouble::Exited);
            CHECK(error.exit == how);
            sim.stop();
            CHECK((sim.finish().verdict == Verdict::CleanupFailed) == (is_helper && how != Exit{}));
        }
    }
}

}  // namespace stand_in_tests
