// Why a run failed: what its trace keeps, and what is told of that. tests/scenarios/ has the bundled bugs.
#include <system_error>

#include <sluice/describe.hpp>
#include <sluice/flight_recorder.hpp>
#include <sluice/sim.hpp>
#include <sluice/sluice.hpp>

#include "support.hpp"
#include "support/rig.hpp"

namespace sluice::testing::explanation_tests {

using trace_support::late_reply;
using trace_support::Story;

std::size_t lines_of_events(const std::string& text) {
    return std::ranges::count(text.substr(text.find("what happened\n")), '\n') - 1;
}

void check_has(const std::string& text, std::initializer_list<std::string_view> parts_in_order) {
    std::size_t at = 0;
    for (const std::string_view part : parts_in_order) {
        at = text.find(part, at);
        REQUIRE_MESSAGE(at != std::string::npos, "it lacks ", part, " in its place:\n", text);
    }
}

TEST_CASE("The explanation finds the cause behind more unrelated events than it keeps") {
    for (const int noise : {1000, 30'000}) {
        const std::string text = describe_lead_up(late_reply(noise), 10);
        check_has(text, {"sends \"VOLT?", "FAULT at meter: late reply (10 s)", "sends \"CURR?"});
        CHECK((noise > 1000 || text.contains("timed out")));
        CHECK(!text.contains("Logger"));
        CHECK(text.ends_with("FAILED: \"answers match\" is false in Query#4\n"));
    }
    CHECK(lines_of_events(describe_lead_up(late_reply(), 2)) == 3);
}

TEST_CASE("Polling is folded into a line with a count") {
    Story story;
    story.start(1, "Move").add({.job = 1, .kind = EventKind::Sent}, "stage", "GO");
    for (int poll = 0; poll < 100; ++poll) {
        story.at(poll * 1s).add({.job = 1, .kind = EventKind::Sent}, "stage", "STATUS");
        story.add({.job = 1, .kind = EventKind::Waiting}).add({.kind = EventKind::Arrived}, "stage", "BUSY");
        story.add({.job = 1, .kind = EventKind::Read}, "stage", "BUSY");
    }
    const std::string text = describe_lead_up(story.fail(1, "arrives", "it is late").trace);
    check_has(text, {"what happened", "sends \"GO\"", "sends \"STATUS\" to stage (and 99 more like it)"});
    CHECK(lines_of_events(text) == 4);
}

TEST_CASE("The explanation follows the jobs that the message names") {
    Story story;
    story.start(1, "Left").start(2, "Right").start(3, "Ticker");
    story.add({.job = 1, .kind = EventKind::Held}, "a").add({.job = 2, .kind = EventKind::Held}, "b");
    for (int tick = 0; tick < 100; ++tick) {
        story.add({.job = 3, .kind = EventKind::Waiting});
    }
    const std::string text = describe_lead_up(story.fail(1, "deadlock", "Left#1 waits for Right#2").trace, 6);
    CHECK(text.contains("holds a"));
    CHECK(text.contains("holds b"));
}

TEST_CASE("A run that passed has no explanation, and one that died has its last events") {
    Story story;
    story.start(1, "Doomed");
    CHECK(describe_lead_up(story.trace).empty());
    story.trace.report.verdict = Verdict::Crashed;
    CHECK(describe_lead_up(story.trace).ends_with("attempt 1 starts\n"));
}

struct Echo {
    static void receive(Device& device, std::string_view line) { device.reply(std::string{line} + "\n"); }
};

struct Obedient {
    static void receive(Device& device, std::string_view line) { device.reply("did " + std::string{line} + "\n"); }
};

const Framing line = Framing::delimited();

auto go(Simulation& sim, auto... functions) {
    sim.boot(application()).value();
    return sim.settle(sim.submit(job(task(std::move(functions)...)).under({.timeout = 1h})));
}

std::string explained(std::function<void(Simulation&)> body) {
    const Scenario scenario{"it", std::move(body)};
    const Trace trace = record(scenario, {});
    CHECK(trace.report.digest == run(scenario, {}).digest);
    return describe_lead_up(shrink(scenario, trace).value().trace);
}

enum class Valve : std::uint8_t { Stuck };
std::string_view to_string(Valve /*valve*/) { return "the valve is stuck"; }

struct Leak {
    int* times_asked;

    [[nodiscard]] std::string describe() const { return "leak number " + std::to_string(++*times_asked); }
};

struct Mute {};

template <class Error>
std::string text_kept_of(const Error& error) {
    Rig rig;
    std::ignore =
        rig.run([error](Scope&) -> Result<void, std::variant<Refusal, Error>> { return std::unexpected(error); });
    return rig.events.of(EventKind::BodyEnded).at(0).text;
}

TEST_CASE("A trace keeps the text of a job's error, for each way in which a type can give one") {
    int times_asked = 0;
    CHECK(text_kept_of(rejected("no pressure").error()) == "no pressure");
    CHECK(text_kept_of(std::string{"dry"}) == "dry");
    CHECK(text_kept_of(Valve::Stuck) == "the valve is stuck");
    CHECK(text_kept_of(Leak{&times_asked}) == "leak number 1");
    CHECK(text_kept_of(std::runtime_error{"thrown"}) == "thrown");
    CHECK(text_kept_of(std::make_error_code(std::errc::timed_out)) == "Connection timed out");
    CHECK(text_kept_of(std::byte{7}) == "7");
    CHECK(text_kept_of(Mute{}).empty());
    check_has(explained([](Simulation& sim) {
                  always(sim, go(sim, [](Scope&) -> DeviceResult<> { return rejected("no pressure"); }).has_value(),
                         "it works");
              }),
              {"returned the error \"no pressure\".", "returned an error: no pressure"});
}

TEST_CASE("A run that nothing observes does not ask an error for its text") {
    int times_asked = 0;
    Simulation sim;
    CHECK(!go(
        sim, [&](Scope&) -> Result<void, std::variant<Refusal, Leak>> { return std::unexpected(Leak{&times_asked}); }));
    CHECK(times_asked == 0);
}

TEST_CASE("A production trace keeps the errors of a job and of its cleanup") {
    const trace_support::Folder folder;
    FlightRecorder recorder{{.program = "pump"}};
    Runtime runtime;
    runtime.observe(recorder);
    runtime.boot(application()).value();
    CHECK(!runtime.settle(runtime.submit(task([](Scope&) -> DeviceResult<> { return rejected("no pressure"); },
                                              [](Scope&) -> DeviceResult<> { return rejected("the vent is shut"); }))));
    REQUIRE(recorder.write(folder / "trace").has_value());
    check_has(describe_lead_up(read_trace(folder / "trace").value()),
              {"no pressure", "it returned an error: the vent is shut"});
}

TEST_CASE("`always` puts its values into the message, and into words only when it is false") {
    int times_asked = 0;
    const Scenario scenario{"it", [&](Simulation& sim) {
                                std::ignore = go(sim, [&](Scope& scope) -> Result<void> {
                                    always(scope, true, "it is tight", Leak{&times_asked});
                                    always(scope, false, "it is right", "expected ", 1.5, " in ", 20ms, ", got ",
                                           std::optional<int>{}, ' ', Result<int>{7});
                                    return {};
                                });
                            }};
    const Report report = run(scenario, {});
    CHECK(report.message.ends_with(": expected 1.5 in 20 ms, got nothing 7"));
    CHECK(report.property == "it is right");
    CHECK(times_asked == 0);
    CHECK(run({"it", [](Simulation& sim) { always(sim, false, "it is even", 7); }}, {}).message ==
          "\"it is even\" is false: 7");
}

void ping_after_an_outage(Simulation& sim) {
    sim.device<Echo>("stage");
    sim.device<Echo>("lamp");
    sim.inject({.kind = FaultKind::Reset, .at = "lamp", .when = {.time = 5ms}});
    sim.inject(
        {.kind = FaultKind::DropOutage, .at = "stage", .when = {.time = 10ms}, .lasts = Lasting::until_reconnect()});
    const auto answer = go(sim, [&port = sim.link("stage")](Scope& scope) -> DeviceResult<> {
        SLUICE_TRY(port.connect(scope));
        SLUICE_TRY(scope.sleep(60s));
        SLUICE_TRY(port.exchange(scope, "PING\n", line, 1s));
        return {};
    });
    always(sim, answer.has_value(), "the stage answers a minute later");
}

TEST_CASE("A lasting fault shows how long it lasts and what it struck, and one that is not needed is named") {
    check_has(
        explained(ping_after_an_outage),
        {"That lasted until a reconnect, and struck PING.", "No reply to PING came within 1 s.",
         "The failure does not need the reset at lamp", "The failure needs the drop-outage at stage", "the run passes",
         "first differ at event", "timeout: it waited 1 s for stage", "device stage receives \"PING\"",
         "FAULT at stage: drop-outage (until a reconnect)", R"(sends "PING\n" to stage  [explanation_tests.cpp:)"});
}

TEST_CASE("What a shrunk trace needs is stored with it, and a wait's line is no part of a replay") {
    const Scenario scenario{"it", ping_after_an_outage};
    const trace_support::Folder folder;
    const Trace shrunk = shrink(scenario, record(scenario, {})).value().trace;
    REQUIRE(write_trace(folder / "trace", shrunk).has_value());
    CHECK(read_trace(folder / "trace").value().what_if.contains("needs the drop-outage"));

    Trace edited{.header = shrunk.header, .choices = shrunk.choices, .report = shrunk.report};
    for (std::size_t at = 0; at < shrunk.events.size(); ++at) {
        const Caption caption = shrunk.events.caption(at);
        edited.events.record(
            shrunk.events.event(at),
            {caption.name, shrunk.events.event(at).kind == EventKind::Waiting ? "old.cpp:1" : caption.text});
    }
    CHECK(!replay(scenario, edited).value().diverged_at);
    CHECK(!describe_difference(shrunk, "now", edited, "then"));
}

TEST_CASE("A draw that matters shows its value, and one that does not is left out") {
    const std::string text = explained([](Simulation& sim) {
        std::ignore = sim.random(777);
        always(sim, sim.random(1'000'000) < 42, "it is small");
    });
    check_has(text, {"The failure needs the value 42 (a draw below 1000000"});
    CHECK(!text.contains("777"));
}

struct Feeder {
    bool paused = false;

    void receive(Device& device, std::string_view request) {
        paused = paused || request == "PAUSE";
        device.reply(request != "STATUS" ? "OK\n" : paused ? "HELD\n" : "RUN\n");
    }

    [[nodiscard]] std::string describe() const { return paused ? "paused" : "feeding"; }
};

TEST_CASE("Another job's one command, long before, is kept among the polling") {
    const std::string text = explained([](Simulation& sim) {
        const Feeder& feeder = sim.device<Feeder>("feeder");
        Port& port = sim.link("feeder");
        std::ignore = go(sim, [&](Scope& scope) -> DeviceResult<> {
            SLUICE_TRY(port.connect(scope));
            for (int poll = 0; poll < 300; ++poll) {
                SLUICE_TRY(port.exchange(scope, "STATUS\n", line, 1s));
                if (poll == 40) {
                    SLUICE_TRY(
                        scope.submit(task([&](Scope& inner) { return port.exchange(inner, "PAUSE\n", line, 1s); }))
                            .await());
                }
            }
            always(scope, !feeder.paused, "it still feeds");
            return {};
        });
    });
    check_has(text, {"PAUSE changed feeder to \"paused\".", "what happened", "sends \"PAUSE", "more like it"});
}

TEST_CASE("The sentences keep to the device that the failure names, and tell alike requests apart") {
    const auto story_with = [](const auto& check) {
        const std::string text = explained([&](Simulation& sim) {
            const Feeder& feeder = sim.device<Feeder>("feeder");
            sim.device<Feeder>("belt");
            sim.inject({.kind = FaultKind::DropReply, .at = "belt", .when = {.match = "PAUSE"}});
            check(sim, feeder);
            std::ignore = go(sim, [&](Scope& scope) -> DeviceResult<> {
                for (Port* const port : {&sim.link("feeder"), &sim.link("belt")}) {
                    SLUICE_TRY(port->connect(scope));
                    std::ignore = port->exchange(scope, "PAUSE\n", line, 1s);
                    SLUICE_TRY(port->exchange(scope, "STATUS\n", line, 1s));
                }
                return scope.sleep(1min);
            });
        });
        return text.substr(0, text.find("what happened"));
    };
    const auto by_argument = [](Simulation& sim, const Feeder& feeder) {
        sim.never_for(5s, "it stands", [&] { return feeder.paused; }, "feeder");
    };
    const auto by_its_words = [](Simulation& sim, const Feeder& feeder) {
        sim.never_for(5s, "the feeder stands", [&] { return feeder.paused; });
    };
    for (const std::string& story : {story_with(by_argument), story_with(by_its_words)}) {
        check_has(story, {"PAUSE changed feeder to \"paused\".", "The reply to PAUSE at belt was lost."});
        CHECK_MESSAGE(!story.contains("changed belt"), story);
    }
}

TEST_CASE("The sentences on a race tell each turn at what the jobs share") {
    Story story;
    const auto touch = [&](JobNumber job, const char* what) {
        story.add({.job = job, .kind = EventKind::Waiting, .code = std::to_underlying(WaitKind::Yield)}, what);
        story.add({.job = job, .kind = EventKind::Resumed});
    };
    story.start(1, "Left").start(2, "Right");
    for (const JobNumber job : {1, 2, 1, 2}) {
        touch(job, "count");
    }
    check_has(describe_lead_up(story.fail(2, "count", "one is lost").trace),
              {"Left#1 touched count.\nThen Right#2 touched count.\nThen Left#1 touched count.\nThen Right#2 touched"});
}

TEST_CASE("The sentences follow a reply that came twice, and leave out no fault in silence") {
    const auto ask_each = [](Simulation& sim, const std::vector<std::string>& requests, auto judge) {
        sim.device<Obedient>("stage");
        std::ignore = go(sim, [&, &port = sim.link("stage")](Scope& scope) -> DeviceResult<> {
            SLUICE_TRY(port.connect(scope));
            for (const std::string& request : requests) {
                always(scope, judge(request, port.exchange(scope, request + "\n", line, 1s)), "it is right");
            }
            return {};
        });
    };
    const std::string twice = explained([&](Simulation& sim) {
        sim.inject({.kind = FaultKind::DuplicateReply, .when = {.match = "HEAT"}});
        ask_each(sim, {"HEAT", "WAIT", "TEMP"},
                 [](auto& request, auto reply) { return request != "TEMP" || reply == "did TEMP"; });
    });
    check_has(twice, {"The reply to HEAT came twice.", "WAIT took that reply as its own.",
                      "TEMP took the reply to WAIT as its own."});

    const std::string many = explained([&](Simulation& sim) {
        for (const char* const lost : {"AA", "BB", "CC", "DD", "EE"}) {
            sim.inject({.kind = FaultKind::DropReply, .when = {.match = lost}});
        }
        ask_each(sim, {"AA", "BB", "CC", "DD", "EE"},
                 [](auto& request, auto reply) { return request != "EE" || reply; });
    });
    check_has(many, {"The reply to AA was lost.", " struck next.", "The reply to EE was lost."});

    const std::string mute = explained([](Simulation& sim) {
        const auto answer =
            go(sim, [](Scope&) -> Result<void, std::variant<Refusal, Mute>> { return std::unexpected(Mute{}); });
        always(sim, answer.has_value(), "it works", 3, 4, " and ", 5);
    });
    check_has(mute, {"returned an error, of which the trace has no text.", "is false: 3, 4 and 5"});
}

TEST_CASE("Events that were told wrongly have their own words") {
    Trace trace;
    Simulation sim;
    sim.observe(trace.events);
    sim.device<Echo>("stage");
    sim.inject({.kind = FaultKind::RefuseConnect, .when = {.nth = 1}});
    sim.inject({.kind = FaultKind::DropRequest, .when = {.match = "NEVER", .nth = 1}});
    std::ignore = go(sim, [&port = sim.link("stage")](Scope& scope) {
        return scope.within(Duration::max(), [&](Scope& inner) {
            std::ignore = port.connect(inner);
            std::ignore = port.connect(inner);
            return port.exchange(inner, "\n", line, 1s);
        });
    });
    CHECK(sim.finish().message.ends_with("nothing happened that it could strike"));
    std::ostringstream listing;
    REQUIRE(print_events(listing, trace).has_value());
    check_has(listing.str(), {"fault armed: refuse-connect", "a section with no limit", "cannot connect to stage",
                              "reads an empty frame"});
}

TEST_CASE("A deadlock or a livelock is named once") {
    const auto spin = [](Simulation& sim) {
        std::ignore = go(sim, [](Scope& scope) -> Result<void> {
            for (;;) {
                SLUICE_TRY(scope.yield());
            }
        });
    };
    const std::string summary = explore(spin, 1, {.first = {.step_limit = 100}}).summary();
    check_has(summary, {"livelock: more than"});
    CHECK(!summary.contains("livelock: livelock"));
}

}  // namespace sluice::testing::explanation_tests
