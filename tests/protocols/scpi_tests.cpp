// The SCPI model, spoken to line by line, and then the driver.
#include <sluice/models/scpi.hpp>
#include <sluice/protocols/scpi.hpp>

#include "bench.hpp"

namespace sluice::testing::scpi_tests {

using namespace protocol_bench;
using namespace protocols::scpi;
using models::ScpiInstrument;
using Codes = std::vector<int>;

struct Supply : Rig {
    Supply() {
        model.setting("[SOURce:]CURRent", {.initial = 1, .least = 0, .most = 5});
        model.setting("OUTPut1[:STATe]", {.least = 0, .most = 1});
        model.setting("TRIGger:SOURce", {.choices = {"IMMediate", "BUS"}});
        model.reading("MEASure:VOLTage[:DC]?", [this] { return volts; });
        model.reading("MEASure:CURRent", [this] { return volts / 100; });
        model.reading("READ", [] { return 42; }, 3s);
        model.operation("INITiate", 5s, [this] { ++sweeps; });
    }

    std::string say(const std::string& line) { return raw(*this, link, line + "\n"); }

    int sweeps = 0;
    Link& link = sim.serial_link("supply", {.baud = 115200});
    ScpiInstrument& model = sim.device<ScpiInstrument>("supply");
    double& volts = model.setting("[SOURce:]VOLTage[:LEVel]", {.least = 0, .most = 30, .takes = 50ms});
};

TEST_CASE("the SCPI model takes short and long forms in any case, optional nodes and compound lines") {
    Supply supply;
    CHECK(supply.say("source:Voltage:LEV +1.25e1\r").empty());
    CHECK(supply.say("VOLT?") == "12.5\n");
    CHECK(supply.say("MEAS:VOLT?;*OPC?;CURR?;:CURR?") == "12.5;1;0.125;1\n");
    CHECK(supply.say("OUTP on;:TRIG:SOUR bus;SOUR?;:OUTPUT1:STAT?") == "BUS;1\n");
    CHECK(supply.say("CURR MAX;CURR?;CURR DEF;CURR?;CURR? min") == "5;1;0\n");
    CHECK(supply.say("*rst;VOLT?;TRIG:SOUR?;*IDN?") == "0;IMM;Sluice,ScpiInstrument,0,1\n");
    CHECK(supply.say("SYSTem:ERRor:NEXT?") == "0,\"No error\"\n");
    for (const char* pattern : {"", "volt", "[VOLT]", "VOLT[:DC", "VOLT]", "VOLT age"}) {
        CHECK_THROWS_AS(supply.model.setting(pattern, {}), Misuse);
    }
}

TEST_CASE("a mistake gets no reply from the SCPI model, and adds the standard's code to a bounded queue") {
    Supply supply;
    for (const auto& [line, code] : std::vector<std::pair<std::string, std::string>>{{"VOLTA?", "-113"},
                                                                                     {"INIT?", "-113"},
                                                                                     {"MEAS:VOLT 1", "-113"},
                                                                                     {"OUTP2 1", "-113"},
                                                                                     {":", "-113"},
                                                                                     {"VOLT", "-109"},
                                                                                     {"VOLT 1,2", "-108"},
                                                                                     {"*RST 1", "-108"},
                                                                                     {"VOLT 'a;b'", "-104"},
                                                                                     {"VOLT 1V", "-138"},
                                                                                     {"VOLT 30.1", "-222"},
                                                                                     {"VOLT 1e999", "-222"},
                                                                                     {"VOLT nan", "-224"},
                                                                                     {"TRIG:SOUR 1", "-224"}}) {
        const std::string sent = line;
        CAPTURE(sent);
        CHECK(supply.say(sent).empty());
        CHECK(supply.say("SYST:ERR?").substr(0, 4) == code);
        CHECK(supply.say("*STB?") == "0\n");
    }
    CHECK(supply.say("CURR 9;CURR 2;CURR?;WHAT;CURR 3") == "2\n");
    CHECK(supply.say("*STB?;CURR?;*CLS;SYST:ERR?") == "4;2;0,\"No error\"\n");
    supply.model.queue_size = 2;
    CHECK(supply.say("CURR 9;CURR 9;CURR 9").empty());
    CHECK(supply.say("SYST:ERR?;ERR?;ERR?") == "-222,\"Data out of range\";-350,\"Queue overflow\";0,\"No error\"\n");
}

TEST_CASE("an operation of the SCPI model goes on in the background, until it is waited for or reset") {
    Supply supply;
    CHECK(supply.say("VOLT 5;VOLT?;*WAI;VOLT?") == "0;5\n");
    CHECK(supply.say("INIT\nCURR?") == "1\n");
    CHECK(supply.say("*OPC?\nCURR?").empty());
    supply.sim.advance(3s);
    CHECK(supply.say("") == "1\n1\n");
    CHECK(supply.sweeps == 1);
    CHECK(supply.say("INIT;*RST;*OPC?") == "1\n");
    CHECK(supply.say("INIT;CURR 2;WHAT").empty());
    device_named(supply.sim, "supply").power_cycle();
    supply.sim.advance(10s);
    CHECK(supply.sweeps == 1);
    CHECK(supply.say("CURR?;*OPC?;SYST:ERR?") == "1;1;0,\"No error\"\n");
}

TEST_CASE("faults reach the SCPI model's settings, readings and queue") {
    Supply supply;
    supply.sim.inject({.kind = FaultKind::PartialEffect, .amount = 0.5});
    supply.sim.inject({.kind = FaultKind::Spike, .amount = 100});
    CHECK(supply.say("VOLT 10;*WAI;MEAS:VOLT?") == "105\n");
    supply.sim.inject({.kind = FaultKind::NoEffect});
    CHECK(supply.say("VOLT 20;*OPC?") == "1\n");
    supply.sim.inject({.kind = FaultKind::ExecutionError});
    CHECK(supply.say("VOLT 20;*OPC?").empty());
    CHECK(supply.say("VOLT?;SYST:ERR?") == "5;-200,\"Execution error\"\n");
}

TEST_CASE("the SCPI driver queries and commands, with either line end, and can wait for an operation") {
    for (const char* end : {"\n", "\r\n"}) {
        Supply supply;
        supply.model.line_end = end;
        supply.model.add_error(-310, "System error");
        Direct call{supply.sim, Driver{supply.link, {.line_end = end}}};
        CHECK(fate(call(Command{"VOLT 3"})) == "done");
        CHECK(supply.volts == 0);
        CHECK(fate(call(Command{.text = "VOLT 12", .wait = true})) == "done");
        CHECK(call(Query{"MEAS:VOLT?;CURR?"}) == "12;0.12");
        CHECK(fate(call(Command{.text = "INIT", .wait = true, .limit = 6s})) == "done");
        CHECK(supply.sweeps == 1);
    }
}

TEST_CASE("an error in the queue is a refusal only if it shows that nothing was done") {
    Supply supply;
    Direct call{supply.sim, Driver{supply.link}};
    const auto outcome = [&](const auto& request) {
        const auto result = call(request);
        return std::pair{fate(result), result ? Codes{} : error_codes(result.error())};
    };
    CHECK(outcome(Command{"VOLT 99"}) == std::pair{refusal, Codes{-222}});
    CHECK(outcome(Command{.text = "WHAT 'a;b?'", .wait = true}) == std::pair{refusal, Codes{-113}});
    CHECK(outcome(Query{"WHAT?"}) == std::pair{refusal, Codes{-113}});
    const std::string partly = "rejected, outcome unknown";
    CHECK(outcome(Command{"CURR 2;CURR 9;WHAT"}) == std::pair{partly, Codes{-222, -113}});
    CHECK(outcome(Query{"CURR?;WHAT?"}) == std::pair{partly, Codes{-113}});
    for (const int code : {-300, 17}) {
        supply.model.add_error(code, "Too \"hot\"");
        CHECK(outcome(Command{"CURR 3"}) == std::pair{nonsense, Codes{code}});
    }
    CHECK(call(Query{"CURR?"}) == "3");
}

TEST_CASE("text that is not one line of the right kind is not sent") {
    Supply supply;
    Direct call{supply.sim, Driver{supply.link}};
    const std::size_t sent = supply.events.count(EventKind::Sent);
    for (const char* text : {"", " ; ", "VOLT 1\n", "VOLT 1\rVOLT 2", "VOLT 1;VOLT?", "DISP 'a"}) {
        CHECK(fate(call(Command{text})) == not_sent);
    }
    for (const char* text : {"", "VOLT?\nVOLT?", "DISP \"why?\""}) {
        CHECK(fate(call(Query{text})) == not_sent);
    }
    CHECK(supply.events.count(EventKind::Sent) == sent);
    CHECK(Query{"VOLT?;CURR? MAX"}.query());
    CHECK(!Query{"VOLT 1;VOLT?"}.query());
    CHECK_THROWS_AS(Driver(supply.link, {.line_end = ""}), Misuse);
}

TEST_CASE("the SCPI driver gets back in step after a timeout, however many markers went unanswered") {
    Supply supply;
    Direct call{supply.sim, Driver{supply.link}};
    CHECK(fate(call(Query{"READ?"})) == silence);
    CHECK(call(Query{"CURR?"}) == "1");

    supply.sim.inject({.kind = FaultKind::LateReply, .length = 9s});
    CHECK(fate(call(Query{"*IDN?"})) == silence);
    CHECK(!call(Query{"VOLT?"}));
    CHECK(!call(Query{"VOLT?"}));
    CHECK(call(Query{"CURR?"}) == "1");

    // The marker does not wait for an operation, which could take for ever.
    CHECK(fate(call(Command{"INIT"})) == "done");
    CHECK(fate(call(Query{"WHAT?"})) == refusal);
    CHECK(supply.sweeps == 0);
}

TEST_CASE("stray copies of an empty queue's entry are not taken for a query's reply") {
    Supply supply;
    Direct call{supply.sim, Driver{supply.link}};
    const std::string empty = "0,\"No error\"";
    supply.sim.inject(
        {.kind = FaultKind::Unsolicited, .when = {.match = "FREQUENCY?"}, .text = empty + "\n" + empty + "\n"});
    CHECK(fate(call(Query{"FREQUENCY?"})) == nonsense);
    CHECK(call(Query{"VOLT?"}) == "0");
    CHECK(call(Query{"syst:err?"}) == empty);
}

TEST_CASE("a call's own limit lifts the resident's") {
    Simulation sim;
    sim.device<ScpiInstrument>("meter").operation("CALibrate", 1min);
    Owner<Driver>::boot(sim, Driver{sim.link("meter")});
    CHECK(fate(Owner<Driver>::call(sim, Command{.text = "CAL", .wait = true, .limit = 2min})) == "done");
}

TEST_CASE("the SCPI driver reads blocks, and gives up on a queue that never empties or makes no sense") {
    Rig rig;
    std::string entry = "+0,\"No error\"";
    const std::string block = "#15a\nb\n\r";
    rig.sim.device<Scripted>("scope", Scripted{Framing::delimited(), [&](Device& device, const std::string& line) {
                                                   std::string marker;
                                                   for (auto left = std::ranges::count(line, ';'); left > 0; --left) {
                                                       marker += "+0;";
                                                   }
                                                   device.reply(line == "SYST:ERR?" ? entry + "\n"
                                                                : line == "CURV?"   ? block + "\n"
                                                                                    : marker + "A,B,C,D\n");
                                               }});
    Direct call{rig.sim, Driver{rig.sim.link("scope")}};
    CHECK(call(Query{"CURV?"}) == block);
    for (const char* odd : {"0", "0,1.5", "-113,\"Undefined header\""}) {
        entry = odd;
        CHECK(fate(call(Query{"CURV?"})) == nonsense);
    }
    entry = "0, No error";
    CHECK(call(Query{"CURV?"}) == block);
}

TEST_CASE("under chaos an SCPI query never gives another's value, and the driver works again afterwards") {
    using enum FaultKind;
    for (const bool over_tcp : {false, true}) {
        int answered = 0;
        int failed = 0;
        for (std::uint64_t seed = 0; seed < 150; ++seed) {
            CAPTURE(seed);
            Simulation sim{{.seed = seed, .strategy = Strategy::Random}};
            Link& link = over_tcp ? sim.tcp_link("meter") : sim.serial_link("meter", {.baud = 115200});
            auto& meter = sim.device<ScpiInstrument>("meter");
            for (int channel = 1; channel <= 12; ++channel) {
                meter.reading("CHANnel" + std::to_string(channel), [channel] { return 100 + channel; });
            }
            // SCPI has no checksum, so a damaged line can be another good one.
            sim.chaos({.except = {StaleReading, StuckReading, Drift, Spike, CorruptRequest, CorruptReply, CutFrame},
                       .chance = 0.05,
                       .longest = 2s});
            Owner<Driver>::boot(sim, Driver{link, {.limit = 200ms}});
            for (int channel = 1; channel <= 12; ++channel) {
                const Duration limit = sim.random(5) == 0 ? Duration{1ms * (1 + sim.random(6))} : Duration{1min};
                const auto read = Owner<Driver>::call(sim, Query{"CHAN" + std::to_string(channel) + "?"}, limit);
                CHECK(read.value_or(std::to_string(100 + channel)) == std::to_string(100 + channel));
                ++(read ? answered : failed);
            }
            sim.heal();
            sim.advance(1min);
            // The first call may be the one that finds the connection broken.
            static_cast<void>(Owner<Driver>::call(sim, Query{"*IDN?"}));
            CHECK(Owner<Driver>::call(sim, Query{"CHAN7?"}) == "107");
            CHECK(sim.finish().verdict == Verdict::Passed);
        }
        CHECK(answered > 800);
        CHECK(failed > 150);
    }
}

}  // namespace sluice::testing::scpi_tests
