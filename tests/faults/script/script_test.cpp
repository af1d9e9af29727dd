#include <sluice/fault_script.hpp>
#include <sluice/scenario.hpp>
#include <sluice/script.hpp>

#include "support/wire.hpp"

namespace sluice::testing::scripts {

// When the reply to the second request arrives, under this script.
Duration second_reply_under(const std::string& script) {
    Wire wire{{.strategy = Strategy::Fifo, .script = script}};
    wire.say("MOVE 1");
    const Instant start = wire.sim.now();
    wire.say("MOVE 2", 1h);
    return wire.sim.now() - start - 12ms;
}

std::string late_by(const std::string& length) {
    return "[[fault]]\nkind = \"late-reply\"\nat = \"bird\"\nmatch = \"MOVE\"\nnth = 2\nlength = " + length + "\n";
}

std::string error_in(const std::string& script) {
    try {
        Simulation sim{{.script = script}};
        sim.device<Parrot>("bird");
        sim.boot(application()).value();
        sim.submit(sleeper(1s));
        sim.advance(1ms);
        return "no error, but " + std::string{to_string(sim.finish().verdict)};
    } catch (const ScriptError& error) {
        return error.what();
    }
}

TEST_CASE("durations are read exactly, however they are typed") {
    for (const char* const length : {"1.5s", "1.5 s", "1500ms", " 1500 MS ", "1s 500ms", "0.025min", "1500000\u00b5s",
                                     "1.5\u00a0s", "1.50 seconds", "1.5000000001s"}) {
        CHECK(second_reply_under(late_by("\"" + std::string{length} + "\"")) == 1500ms);
    }
    const Duration drawn = second_reply_under(late_by(R"(["2s", "3s"])"));
    CHECK(drawn > 2s);
    CHECK(drawn < 3s);
}

TEST_CASE("a script as people save and type it gives the same run") {
    std::string crlf;
    for (const char letter : late_by("'1.5s'")) {
        crlf += letter == '\n' ? "\r\n" : std::string{letter};
    }
    for (const std::string& script :
         Texts{crlf, "\xef\xbb\xbf" + crlf, "# a.b.c.d.e.f.g.h.i.j [[[[[[[[[[ it's a comment\n" + crlf,
               "[Fault]\nKind = 'Late-Reply'\nDevice = 'bird '\nNth = 2.0\nLength = '1.5s'",
               "faults = [{kind = 'late_reply', nth = 2, length = '1.5s'}]",
               "[[fault]]\n\tkind = 'LateReply'\n\tnth = 2\n\tlength = '''1.5s'''\n\tlasts = 'Until Reconnect'"}) {
        CHECK(second_reply_under(script) == 1500ms);
    }
    CHECK(second_reply_under("# nothing yet\n") == 0s);
}

TEST_CASE("a script can hold any byte, in hex") {
    const auto reply_under = [](const std::string& script) {
        Wire wire{{.strategy = Strategy::Fifo, .script = script}};
        CHECK(wire.say("\x81") == "\x81");
        return wire.say("\x80");
    };
    const std::string start = "[[fault]]\nkind = 'corrupt-reply'\nmatch-hex = '80'\n";
    const std::string expected{"\0\xff", 2};
    for (const std::string hex : {"00 FF 0A", "00ff0a", "0x00, 0xFF, 0x0a", " 00:ff:0A ", "00-FF-0A"}) {
        CHECK(reply_under(start + "Text_Hex = '" + hex + "'") == expected);
    }
    const Fault fault{.kind = FaultKind::CorruptReply, .when = {.match = "\x80"}, .text = expected + "\n"};
    CHECK(reply_under(to_string(FaultScript{{fault}})) == expected);

    for (const std::string hex : {"00 F 0A", "00F", "00 GG", "00 0x", "00 +1"}) {
        CHECK(error_in(start + "text-hex = '" + hex + "'").contains("line 4, key 'text-hex': byte 2 is not two hex"));
    }
    CHECK(error_in(start + "match = 'a'").contains("keep one spelling"));
}

TEST_CASE("a script error names the line and the key, and suggests the nearest name") {
    const std::vector<std::pair<std::string, std::string>> errors{
        {late_by("1500"), "line 6, key 'length': a duration needs a unit"},
        {late_by("'1500'"), "line 6, key 'length': cannot read \"1500\": a duration needs a unit"},
        {late_by("'1,5s'"), "line 6, key 'length': cannot read \"1,5s\": a comma"},
        {late_by("'-1s'"), "line 6, key 'length': cannot read \"-1s\": a duration is a number that is not negative"},
        {late_by("'999999h 9999999999999999999999d'"), "line 6, key 'length': cannot read"},
        {late_by("1.5s"), "line 6, key 'length': "},
        {late_by("['3s', '2s']"), "line 6, key 'length': a range"},
        {"[[fault]]\nkind = 'drop-replay'",
         "line 2, key 'kind': there is no kind of fault 'drop-replay'; did you mean 'drop-reply'?"},
        {"\n[[fault]]\nat = 'bird'", "line 2, key 'kind': a fault has one kind"},
        {"[[fault]]\nkind = 'hang'\nchanse = 0.1",
         "line 3, key 'chanse': no such key belongs here; did you mean 'chance'?"},
        {"[[fault]]\nkind = 'hang'\nchance = 5", "line 3, key 'chance': a chance lies between 0 and 1"},
        {"[[fault]]\nkind = 'hang'\nchance = nan", "line 3, key 'chance': a chance lies between 0 and 1"},
        {"[[fault]]\nkind = 'hang'\nnth = 0", "line 3, key 'nth': it takes a whole number"},
        {"[[fault]]\nkind = 'hang'\nnth = 1.5", "line 3, key 'nth': it takes a whole number"},
        {"[[fault]]\nkind = 'hang'\noptional = 'yes'", "line 3, key 'optional': it takes true or false"},
        {"[[fault]]\nkind = 'hang'\nlasts = 'forever'", "line 3, key 'lasts': it takes once"},
        {"[[fault]]\nkind = 'hang'\nat = 'a'\ndevice = 'b'",
         "line 4, key 'device': it means the same as 'at' on line 3"},
        {"[[falut]]\nkind = 'hang'", "line 1, key 'falut': no such key belongs here; did you mean 'fault'?"},
        {"[[fault]]\nkind = 'hang'\n\ndevice = 'brid'\noptional = true",
         "line 4, key 'device': there is no device or link 'brid'; did you mean 'bird'?"},
        {"[[fault]]\nkind = 'cancel'\njob = 'tsak'\nnth = 1",
         "line 3, key 'job': there is no job 'tsak'; did you mean 'task'?"},
        {"[[schedule]]\nwhen = 'task'\nrun = 'Task'",
         "line 3, key 'run': there is no job 'Task'; did you mean 'task'?"},
        {"[[fault]]\nkind = 'abort'\njob = 'tsak'\nchance = 0.5", "line 3, key 'job': there is no job 'tsak'"},
        {"[[fault]]\nkind = 'stall'\njob = 'tsak'", "line 3, key 'job': there is no job 'tsak'"},
        {"[chaos]\nat = ['bird']", "line 2, key 'at': it takes one value, not a list"},
        {"[[fault]]\nkind = 'torn-write'\namount = 0.5\nchance = 1", "no error, but passed"},
        {"[[schedule]]\nwhen = 'task'", "line 1, key 'run': it needs the name of a job"},
        {"[chaos]\nkinds = ['hang', 'wedged']",
         "line 2, key 'kinds': there is no kind of fault 'wedged'; did you mean 'wedge'?"},
        {std::string{"\xff\xfe[\0[\0", 6}, "line 1: it holds zero bytes, as UTF-16 does"},
        {"[[fault]]\nkind = 'hang'\nat = 'bird'", "no error, but script-unmet"},
        {"[[fault]]\nkind = 'cancel'\njob = 'task'\nnth = 1", "no error, but passed"},
        {"[chaos]\nchance = 0.5\nlongest = '1s'\nexcept = 'wedge'", "no error, but passed"},
    };
    for (const auto& [script, expected] : errors) {
        CHECK(error_in(script).substr(0, expected.size()) == expected);
    }
    CHECK(error_in(late_by("\u201c1s\u201d")).ends_with("(quotes must be straight, not curly)"));
}

std::string repeated(std::string_view part, int times) {
    std::string all;
    while (times-- > 0) {
        all += part;
    }
    return all;
}

TEST_CASE("a script past a limit of size or nesting is refused") {
    CHECK(error_in(repeated("# padding\n", 110'000)) == "line 1: a script is at most 1 MiB");
    CHECK(error_in("\na = " + repeated("[", 500'000)) == "line 2: a script nests at most 8 deep");
    CHECK(error_in(repeated("a.", 400'000) + "a = 1") == "line 1: a script nests at most 8 deep");
    CHECK(error_in("[" + repeated("'a'.", 200'000) + "a]") == "line 1: a script nests at most 8 deep");
    CHECK(error_in("x = \"\"\"'\"\"\"\"\n" + repeated("a.", 9) + "a = 1") == "line 2: a script nests at most 8 deep");
    CHECK(error_in(repeated("[[chaos]]\n", 1001)) == "line 1001, key 'chaos': a script has at most 1,000 steps");
}

template <char Letter>
struct Toucher {
    static constexpr auto name = Letter == 'w' ? "writer" : "checker";
    using lanes = Lanes;
    static constexpr auto policy = Policy{.timeout = 1s};

    std::string* order;

    Result<void> attempt(Scope& scope) const {
        for (const char* const variable : {"a", "b", "c"}) {
            SLUICE_TRY(scope.yield(variable));
            *order += Letter == 'w' ? variable[0] : static_cast<char>(variable[0] - 'a' + 'A');
        }
        return {};
    }
};

// The checker starts only once the writer has begun.
Report race(const SimulationOptions& options, std::string& order, const std::optional<RunFirst>& step = {}) {
    Simulation sim{options};
    sim.boot(application()).value();
    if (step) {
        sim.script(*step);
    }
    sim.settle(sim.submit(task([&](Scope& scope) -> Result<void> {
           const auto writer = scope.submit(Toucher<'w'>{&order});
           while (order.empty()) {
               SLUICE_TRY(scope.yield());
           }
           const auto checker = scope.submit(Toucher<'c'>{&order});
           return join_all(scope, writer, checker);
       })))
        .value();
    return sim.finish();
}

TEST_CASE("when the writer reaches b the checker runs first, under every strategy and seed") {
    for (const Strategy strategy : all_strategies()) {
        for (std::uint64_t seed = 0; seed < 5; ++seed) {
            std::string order;
            const std::string script = "[[schedule]]\nwhen = 'writer'\nreaches = 'b'\nrun = 'checker'";
            CHECK(race({.seed = seed, .strategy = strategy, .script = script}, order).verdict == Verdict::Passed);
            CHECK(order == "aABCbc");
        }
    }
}

TEST_CASE("a schedule step can end at a wait of the second job, and fails the run if it never happens") {
    const SimulationOptions fifo{.strategy = Strategy::Fifo};
    std::string order;
    CHECK(race(fifo, order, RunFirst{.when = "writer", .reaches = "b", .run = "checker", .until = "c"}).verdict ==
          Verdict::Passed);
    CHECK(order == "aABbCc");
    order.clear();
    RunFirst never{.when = "writer", .reaches = "b", .run = "checker", .nth = 2};
    CHECK(race(fifo, order, never).message ==
          "the step 'when writer reaches b, run checker first' never happened: writer reached b 1 times");
    never.optional = true;
    CHECK(race(fifo, order, never).verdict == Verdict::Passed);
}

TEST_CASE("a trace keeps its script, and replays without it being given again") {
    const Scenario scenario{"scripted", [](Simulation& sim) {
                                sim.device<Parrot>("bird");
                                sim.advance(1min);
                            }};
    const Trace trace = record(scenario, {.seed = 3, .script = "[[fault]]\nkind = 'reset'\ntime = ['1s', '9s']"});
    CHECK(trace.report.faults == 1);
    CHECK(trace.events.event(0).kind == EventKind::FaultArmed);
    CHECK_FALSE(replay(scenario, trace).value().diverged_at.has_value());
}

}  // namespace sluice::testing::scripts
