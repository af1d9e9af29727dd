// Which bit flips, where a frame is cut and where a write is torn are choices, like any other draw.
#include <set>

#include <sluice/sim.hpp>

#include "support/wire.hpp"

namespace sluice::testing::details_test {

struct Meter {
    std::string* heard;
    double* moved;

    void receive(Device& device, std::string_view request) const {
        *heard = request;
        *moved = device.portion(8);
        device.reply("VOLT 1\n");
    }
};

// All that the fault did: to the request, the effect, the pieces of the reply, and the disk.
std::string outcome_of(Simulation& sim, const Fault& fault) {
    auto& events = sim.make<Events>();
    auto& heard = sim.make<std::string>();
    auto& moved = sim.make<double>();
    sim.observe(events);
    sim.device<Meter>("meter", &heard, &moved);
    Disk& disk = disk_named(sim, "disk");
    sim.inject(fault);
    sim.boot(application()).value();
    sim.submit(task([&port = sim.link("meter"), &disk](Scope& scope) -> Result<void> {
        std::ignore = port.connect(scope);
        std::ignore = port.write(scope, "GO\n");
        SLUICE_TRY(scope.sleep_until(at(1s)));
        std::ignore = disk.append(scope, "abcde");
        return {};
    }));
    sim.advance(1001ms);
    sim.crash();
    std::ignore = disk.open();
    std::string all = heard + "|" + std::to_string(static_cast<int>(moved)) + "|";
    for (const std::string& piece : texts_of(events, EventKind::Arrived)) {
        all += piece + "|";
    }
    return all + std::string{disk.bytes()};
}

TEST_CASE("exhaust tries every detail of a fault within its bound on draws, and otherwise says what it left out") {
    using enum FaultKind;
    const std::vector<std::pair<FaultKind, std::size_t>> ways{{CorruptRequest, 16}, {CorruptReply, 56}, {CutFrame, 6},
                                                              {SplitFrame, 6},      {PartialEffect, 7}, {TornWrite, 8},
                                                              {DiskFull, 4},        {FlipBit, 40}};
    for (const auto& way : ways) {
        for (const bool by_chance : {true, false}) {
            INFO(to_string(way.first), by_chance ? " by chance" : " as scripted");
            const Fault fault{.kind = way.first,
                              .when = {.chance = by_chance ? std::optional{0.5} : std::nullopt},
                              .length = way.first == SplitFrame ? std::optional{Span{5ms}} : std::nullopt};
            std::set<std::string> outcomes;
            const Scenario scenario{"test", [&](Simulation& sim) { outcomes.insert(outcome_of(sim, fault)); }};
            CHECK(exhaust(scenario, {.draws = 56}).complete);
            CHECK(outcomes.size() == way.second + (by_chance ? 1 : 0));

            const Exhaustion narrow = exhaust(scenario, {.draws = 3});
            CHECK_FALSE(narrow.complete);
            CHECK(narrow.coverage.contains("which bit a fault flips"));
        }
    }
}

// It fails if a bit of the third byte of any reply flips.
void read_often(Simulation& sim) {
    sim.device<Parrot>("bird");
    sim.inject({.kind = FaultKind::CorruptReply, .when = {.chance = 0.05}});
    sim.boot(application()).value();
    std::ignore = sim.settle(sim.submit(task([&port = sim.link("bird")](Scope& scope) -> Result<void> {
        std::ignore = port.connect(scope);
        for (int count = 0; count < 20; ++count) {
            const auto reply = ask(scope, port, "a long request");
            always(scope, !reply || reply->size() < 3 || (*reply)[2] == 'l', "the third byte is right");
        }
        return {};
    })));
}

TEST_CASE("shrinking moves a fault together with its bit, and then lowers the bit") {
    for (std::uint64_t seed = 0; seed < 300; seed += 100) {
        const Findings findings = explore(read_often, 100, {.first = {.seed = seed}, .fail_fast = true});
        REQUIRE(findings.failures.size() == 1);
        const std::vector<Choice>& choices = findings.failures[0].trace.choices;
        REQUIRE(choices.size() == 2);
        CHECK(choices[0].key.nth == 0);
        CHECK(choices[1].label == "which bit flips, of 120");
        CHECK(choices[1].value == 16);
    }
}

TEST_CASE("a trace that holds no details gets those that the first release took from its seed") {
    using enum FaultKind;
    // As release 0.1.0 gave them for seed 5.
    const std::vector<std::pair<FaultKind, std::string>> released{
        {CorruptRequest, "CO|8|VOLT 1\n|abcde"}, {CorruptReply, "GO|8|VOLT 0\n|abcde"},
        {CutFrame, "GO|8|VOLT |abcde"},          {SplitFrame, "GO|8|VOLT 1|\n|abcde"},
        {PartialEffect, "GO|3|VOLT 1\n|abcde"},  {TornWrite, "GO|8|VOLT 1\n|a" + std::string(4, '\0')},
        {DiskFull, "GO|8|VOLT 1\n|abc"},         {FlipBit, "GO|8|VOLT 1\n|abkde"}};
    for (const auto& expected : released) {
        std::string outcome;
        const Scenario scenario{"test", [&](Simulation& sim) {
                                    outcome = outcome_of(sim, {.kind = expected.first, .when = {.chance = 1}});
                                }};
        Trace trace = record(scenario, {.seed = 5, .strategy = Strategy::Fifo});
        std::erase_if(trace.choices, [](const Choice& choice) { return choice.key.kind == ChoiceKind::Draw; });
        outcome.clear();
        REQUIRE(replay(scenario, trace).has_value());
        CHECK(outcome == expected.second);
    }
}

}  // namespace sluice::testing::details_test
