// Recording, replay, causes and effect intent.
#include <stdexcept>

#include "lab.hpp"

namespace sluice::testing::lab::journal_test {

using doctest::Contains;

TEST_CASE("entries get positions from 1, and transactions build the state") {
    Rig rig{lab_with()};
    const auto journal = rig.sim.journal<Lab>();
    CHECK(journal.last() == Position{0});
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{2}))) == Position{1});
    CHECK(rig.sim.settle(rig.sim.submit(commits(Remark{"between"}))) == Position{2});
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{3}))) == Position{3});

    CHECK(journal.state().total == 5);
    CHECK(positions_of(journal.all<Add>()) == Positions{1, 3});
    const Entry remark = journal.at(Position{2}).value();
    CHECK(remark.name() == "Remark");
    CHECK(remark.version() == 1);
    CHECK(remark.as<Remark>().value().text == "between");
    CHECK_FALSE(remark.as<Add>().has_value());
    CHECK_FALSE(journal.at(Position{0}).has_value());
    CHECK_FALSE(journal.at(Position{4}).has_value());
}

TEST_CASE("a reboot replays what was committed, and each simulation starts empty") {
    const auto builder = lab_with();
    for (int round = 0; round < 2; ++round) {
        Rig rig{builder};
        CHECK(rig.sim.settle(rig.sim.submit(commits(Add{7}))) == Position{1});
        REQUIRE(rig.sim.reboot().has_value());
        CHECK(rig.sim.journal<Lab>().state().total == 7);
        CHECK(rig.sim.journal<Lab>().recovery().entries == 1);
        CHECK(rig.sim.journal<Lab>().durable() == Position{1});
        CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1}))) == Position{2});
    }
}

TEST_CASE("a recorded entry is seen at once, and a power cut can still take it") {
    Rig rig{lab_with()};
    CHECK(rig.run([](Scope& scope) { return scope.journal<Lab>().record(Add{7}); }) == Position{1});
    CHECK(rig.sim.journal<Lab>().state().total == 7);
    CHECK(rig.sim.journal<Lab>().durable() == Position{0});
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().state().total == 0);
}

TEST_CASE("a marked attempt can record, though it cannot wait") {
    Rig rig{lab_with()};
    Result<Position> recorded;
    Result<Position> committed;
    auto handle = rig.sim.submit(task([&](Scope& scope) {
        const auto slept = scope.sleep(1min);
        recorded = scope.journal<Lab>().record(Add{1});
        committed = scope.journal<Lab>().commit(Add{2});
        return slept;
    }));
    rig.sim.advance(1s);
    handle.cancel();
    rig.sim.advance(1s);
    CHECK(recorded == Position{1});
    CHECK(committed == refused(Refusal::Cancelled));
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().state().total == 3);
}

TEST_CASE("a job that unwinds after a power cut records nothing") {
    MemoryStorage storage;
    Result<Position> recorded;
    Rig rig{lab_in(storage)};
    rig.sim.submit(task([&](Scope& scope) {
        const auto slept = scope.sleep(1min);
        recorded = scope.journal<Lab>().record(Add{1});
        return slept;
    }));
    rig.sim.advance(1s);
    const std::string before = storage.bytes();
    rig.sim.crash();
    CHECK(recorded == refused(Refusal::Unavailable));
    CHECK(storage.bytes() == before);
}

TEST_CASE("a committer that was woken just before a power cut does not go on") {
    bool went_on = false;
    Rig rig{lab_with()};
    auto first = rig.sim.submit(commits(Add{1}));
    rig.sim.submit(task([&](Scope& scope) -> Result<void> {
        SLUICE_TRY(scope.journal<Lab>().commit(Add{2}));
        went_on = true;
        return {};
    }));
    CHECK(rig.sim.settle(first).has_value());
    CHECK(rig.sim.journal<Lab>().durable() == Position{2});
    rig.sim.crash();
    CHECK_FALSE(went_on);
}

TEST_CASE("an entry carries its job's cause, or the one that the handle was derived on") {
    Rig rig{lab_with()};
    const auto parent = [](Scope& scope) -> Result<Position> {
        const auto journal = scope.journal<Lab>();
        (void)journal.caused_by(Position{1}).record(Remark{"derived"});
        (void)journal.record(Remark{"own"});
        return scope.submit(commits(Remark{"inherited"})).await();
    };
    CHECK(rig.sim.settle(rig.sim.submit(commits(Remark{"none"}))).has_value());
    CHECK(rig.sim.settle(rig.sim.submit(job(task(parent)).caused_by(Position{70}))).has_value());
    REQUIRE(rig.sim.reboot().has_value());
    const auto remarks = rig.sim.journal<Lab>().all<Remark>();
    REQUIRE(remarks.size() == 4);
    CHECK(remarks[0].cause == std::nullopt);
    CHECK(remarks[1].cause == Position{1});
    CHECK(remarks[2].cause == Position{70});
    CHECK(remarks[3].cause == Position{70});
}

TEST_CASE("any member gives its whole family, before and after a reboot") {
    Rig rig{lab_with()};
    CHECK(in_job(rig.sim, [](const auto& journal) {
        journal.record(Add{0});
        journal.record(Add{0});
        for (const std::uint64_t cause : {1U, 2U, 3U, 1U, 7U, 9U, 6U}) {  // 7 is itself, and 9 is still to come
            journal.caused_by(Position{cause}).record(Add{0});
        }
    }));
    for (int boot = 0; boot < 2; ++boot) {
        const auto journal = rig.sim.journal<Lab>();
        CHECK(positions_of(journal.family(Position{1})) == Positions{1, 3, 5, 6, 9});
        CHECK(positions_of(journal.family(Position{5})) == Positions{1, 3, 5, 6, 9});
        CHECK(positions_of(journal.family(Position{4})) == Positions{2, 4});
        CHECK(positions_of(journal.family(Position{7})) == Positions{7});
        CHECK(positions_of(journal.family(Position{8})) == Positions{8});
        CHECK(journal.family(Position{10}).empty());
        REQUIRE(rig.sim.reboot().has_value());
    }
}

auto moves(Duration length) {
    return task([length](Scope& scope) -> Result<Position> {
        const auto journal = scope.journal<Lab>();
        always(scope, journal.durable() >= scope.cause(), "the command is durable before its job starts");
        SLUICE_TRY(scope.sleep(length));
        return journal.commit(Moved{});
    });
}

auto issues(int to, Duration length) {
    return task([=](Scope& scope) -> Result<Position> {
        return SLUICE_TRY(scope.journal<Lab>().issue(Move{to}, moves(length))).await();
    });
}

TEST_CASE("a reboot is given the commands that have no outcome") {
    Rig rig{lab_with()};
    rig.sim.submit(issues(10, 9s));
    rig.sim.submit(issues(20, 1s));
    rig.sim.submit(issues(30, 9s));
    rig.sim.advance(0s);
    CHECK(positions_of(rig.sim.journal<Lab>().unanswered()) == Positions{1, 2, 3});
    rig.sim.advance(2s);
    REQUIRE(rig.sim.reboot().has_value());

    const auto open = rig.sim.journal<Lab>().unanswered<Move>();
    REQUIRE(positions_of(open) == Positions{1, 3});
    CHECK(open[1].value.to == 30);
    const Entry outcome = rig.sim.journal<Lab>().at(Position{4}).value();
    CHECK(outcome.role == Entry::Role::Outcome);
    CHECK(outcome.subject == Position{2});
}

TEST_CASE("an outcome answers the nearest command among its causes, and needs one") {
    Rig rig{lab_with()};
    CHECK(in_job(rig.sim, [](const auto& journal) {
        const Position outer = journal.record(Move{1}).value();
        const Position inner = journal.caused_by(outer).record(Move{2}).value();
        const Position step = journal.caused_by(inner).record(Remark{"half-way"}).value();
        CHECK(positions_of(journal.unanswered()) == Positions{1, 2});
        journal.caused_by(step).record(Moved{});
        journal.caused_by(step).record(Moved{});
        CHECK(positions_of(journal.unanswered()) == Positions{1});
        CHECK_THROWS_WITH_AS(journal.record(Moved{}), Contains("caused_by"), Misuse);
        CHECK(journal.last() == Position{5});
    }));
}

TEST_CASE("a boot starts the declared job for each unanswered command, with that as its cause") {
    std::vector<int> resumed;
    Rig rig{lab_with().declare(on_unanswered<Move>([&](const Move& move) {
        resumed.push_back(move.to);
        return moves(1s);
    }))};
    rig.sim.submit(issues(10, 9s));
    rig.sim.submit(issues(20, 9s));
    rig.sim.advance(2s);
    CHECK(resumed.empty());
    REQUIRE(rig.sim.reboot().has_value());
    rig.sim.advance(2s);
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(resumed == std::vector{10, 20});
    CHECK(rig.sim.journal<Lab>().unanswered().empty());
}

TEST_CASE("a boot that an on_unanswered function throws out of leaves nothing booted, and no lock") {
    MemoryStorage storage;
    Rig rig{lab_in(storage)};
    rig.sim.submit(issues(10, 9s));
    rig.sim.advance(2s);
    rig.sim.crash();
    const auto throws = on_unanswered<Move>(
        [](const Move& move) { return move.to == 10 ? throw std::runtime_error("no way back") : moves(1s); });
    CHECK_THROWS_WITH(static_cast<void>(rig.sim.boot(lab_in(storage).declare(throws))), "no way back");
    CHECK_FALSE(rig.sim.booted());
    CHECK(boot_error(lab_in(storage)) == "booted");
    CHECK(rig.sim.boot(lab_in(storage)).has_value());
}

struct AddTwo {
    static constexpr auto name = "Add";
    static constexpr int version = 2;

    int amount;
    int times;

    void apply(Settings& settings) const { settings.total += amount * times; }
};

struct Reshaped {
    static constexpr auto name = "Add";

    double amount;
};

struct Narrowed {
    static constexpr auto name = "Add";

    std::int8_t amount;
};

struct Throws {
    static constexpr auto name = "Add";

    int amount;

    static void apply(Settings& /*settings*/) { throw std::runtime_error("no room"); }
};

TEST_CASE("a stored type that the application does not match refuses the boot, and is named") {
    MemoryStorage storage;
    {
        Rig rig{lab_in(storage)};
        CHECK(rig.sim.settle(rig.sim.submit(commits(Remark{}))).has_value());
        CHECK(rig.sim.settle(rig.sim.submit(commits(Add{300}))).has_value());
    }
    const std::string before = storage.bytes();
    const auto error = [&](JournalDeclaration types) {
        return text_of(boot_error(lab_with(std::move(types).stored_in(storage))));
    };
    CHECK(error(journal<Lab, Remark>()) == Contains("position 2"));
    CHECK(error(journal<Lab, Remark>()) == Contains("'Add' version 1, which is not declared"));
    CHECK(error(journal<Lab, Remark, AddTwo>()) == Contains("'Add' version 1, which is not declared"));
    CHECK(error(journal<Lab, Remark, Reshaped>()) == Contains("members '{i}', but that type now has '{d}'"));
    CHECK(error(journal<Lab, Remark, Narrowed>()) == Contains("does not fit 'Add' version 1"));
    CHECK(error(journal<Lab, Remark, Throws>()) == Contains("no room"));
    CHECK(storage.bytes() == before);

    Rig rig{lab_in(storage).declare(journal<Lab, AddTwo, Add>())};
    CHECK(rig.sim.settle(rig.sim.submit(commits(AddTwo{2, 3}))).has_value());
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().state().total == 306);
}

TEST_CASE("declarations that disagree refuse the boot") {
    MemoryStorage one{"", "one"};
    MemoryStorage two{"", "two"};
    CHECK(text_of(boot_error(lab_with(journal<Lab, Add, Reshaped>()))) == Contains("both 'Add' version 1"));
    CHECK(text_of(boot_error(lab_in(one).declare(journal<Lab>().stored_in(two)))) == Contains("'one' and 'two'"));
    CHECK(text_of(boot_error(application().declare(lab_journal()))) == Contains("another application"));
    CHECK(text_of(boot_error(lab_with(lab_journal().sync_limit(0s)))) == Contains("sync_limit"));
    const auto resume = on_unanswered<Move>([](Move /*move*/) { return moves(1s); });
    CHECK(text_of(boot_error(lab_with(journal<Lab>()).declare(resume))) == Contains("on_unanswered<Move>"));

    const Rig holder{lab_in(one)};
    for (int attempt = 0; attempt < 2; ++attempt) {
        CHECK(text_of(boot_error(lab_in(one))) == Contains("another writer"));
    }
}

TEST_CASE("using a journal that is not there, or a type that is not in it, is a misuse") {
    Rig rig{lab_with()};
    CHECK(rig.run([](Scope& scope) {
        const auto journal = scope.journal<Lab>();
        CHECK_THROWS_WITH_AS((void)journal.record(AddTwo{}), Contains("not declared"), Misuse);
        CHECK_THROWS_WITH_AS((void)scope.journal<NoResources>(), Contains("another application"), Misuse);
        return scope.within(1s, [&](Scope& /*inner*/) { CHECK_THROWS_AS((void)journal.flush(), Misuse); });
    }));
    rig.sim.stop();
    CHECK_THROWS_WITH_AS((void)rig.sim.journal<Lab>(), Contains("booted"), Misuse);
    const Rig plain;
    CHECK_THROWS_WITH_AS((void)plain.sim.journal<NoResources>(), Contains("no journal"), Misuse);
}

TEST_CASE("an entry that is too large, or whose apply throws, is not recorded") {
    Rig rig{lab_with(journal<Lab, Remark, Throws>())};
    CHECK(in_job(rig.sim, [](const auto& journal) {
        CHECK(journal.record(Remark{std::string(std::size_t{16} << 20U, 'x')}) == refused(Refusal::Exhausted));
        CHECK_THROWS_AS(journal.record(Throws{}), std::runtime_error);
        CHECK(journal.record(Remark{"small"}) == Position{1});
    }));
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().last() == Position{1});
}

}  // namespace sluice::testing::lab::journal_test
