// The two checkers, on transactions that are right and on ones that are wrong.
#include <sluice/journal_checks.hpp>

#include "lab.hpp"

namespace sluice::testing::lab::checks_test {

using doctest::Contains;

// What a transaction must not read.
int outside = 0;

struct CountsCalls {
    static void apply(Settings& settings) { settings.total = ++outside; }
};

struct ReadsOutside {
    static void apply(Settings& settings) { settings.total = outside; }
};

struct Halve {
    bool back = false;

    void apply(Settings& settings) const { settings.total = back ? settings.total * 2 : settings.total / 2; }
    [[nodiscard]] Halve inverse() const { return {!back}; }
};

// Commits the entries, with a reboot before them and a change outside the application after them.
Report checked(void (*check)(Simulation&), const auto&... entries) {
    outside = 0;
    Simulation sim;
    check(sim);
    sim.boot(lab_with().declare(journal<Lab, CountsCalls, ReadsOutside, Halve>())).value();
    sim.reboot().value();
    (sim.settle(sim.submit(commits(entries))).value(), ...);
    outside = 50;
    return sim.finish();
}

TEST_CASE("sound transactions pass both checks") {
    CHECK(checked(check_replay<Lab>, Add{6}, SetSpeed{1, 2}, Halve{}, Remark{}).verdict == Verdict::Passed);
    CHECK(checked(check_inverses<Lab>, Add{6}, SetSpeed{1, 2}, Halve{}, Remark{}).verdict == Verdict::Passed);
}

TEST_CASE("an apply that gives another result each time fails the replay check there") {
    const Report report = checked(check_replay<Lab>, Add{1}, CountsCalls{}, Add{1});
    CHECK(report.verdict == Verdict::PropertyFailed);
    CHECK(report.property == "replay gives the live state");
    CHECK(text_of(report.message) == Contains("CountsCalls at position 2"));
    CHECK(checked(check_inverses<Lab>, CountsCalls{}).verdict == Verdict::Passed);
}

TEST_CASE("an apply that reads what changes only later fails the replay check when the boot has ended") {
    CHECK(checked(check_replay<Lab>, ReadsOutside{}).property == "replay gives the live state");
}

TEST_CASE("an inverse that loses something is named, though nothing was undone") {
    const Report report = checked(check_inverses<Lab>, Add{6}, Halve{}, Halve{}, Add{1});
    CHECK(report.property == "each inverse restores the state");
    CHECK(text_of(report.message) == Contains("Halve at position 3"));
    CHECK(checked(check_replay<Lab>, Add{3}, Halve{}).verdict == Verdict::Passed);
}

TEST_CASE("a check that never finds its journal does not pass") {
    Rig rig;
    check_replay<Lab>(rig.sim);
    rig.expected = Verdict::ScriptUnmet;
    CHECK(rig.run(sleeps(1s)).has_value());
}

}  // namespace sluice::testing::lab::checks_test
