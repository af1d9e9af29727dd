#include "lab.hpp"

namespace sluice::testing::lab::undo_test {

using Speeds = std::map<int, int>;

bool did(const Result<std::optional<Position>>& result) { return result.value().has_value(); }

Focus axis(int number) {
    return Focus::on<SetSpeed>([number](const SetSpeed& set) { return set.axis == number; });
}

TEST_CASE("undo walks back and redo forward, past entries that have no inverse") {
    Rig rig{lab_with()};
    CHECK(in_job(rig.sim, [](const auto& journal) {
        CHECK_FALSE(did(journal.undo()));
        journal.record(SetSpeed{1, 10});
        journal.record(SetSpeed{1, 20});
        journal.record(Add{5});
        CHECK_FALSE(did(journal.redo()));

        CHECK(journal.caused_by(Position{3}).undo() == Position{4});
        CHECK(journal.state() == Settings{{{1, 10}}, 5});
        const Entry undo = journal.at(Position{4}).value();
        CHECK(undo.role == Entry::Role::Undo);
        CHECK(undo.subject == Position{2});
        CHECK(undo.cause == Position{3});
        CHECK(did(journal.undo()));
        CHECK(journal.state().speeds.empty());
        CHECK_FALSE(did(journal.undo()));

        CHECK(did(journal.redo()));
        CHECK(journal.state().speeds == Speeds{{1, 10}});
        CHECK(did(journal.redo()));
        CHECK(journal.state().speeds == Speeds{{1, 20}});
        CHECK_FALSE(did(journal.redo()));
        CHECK(did(journal.undo()));
        CHECK(journal.state().speeds == Speeds{{1, 10}});
    }));
}

TEST_CASE("a focus has an undo and a redo of its own, which only a new transaction in it ends") {
    Rig rig{lab_with()};
    CHECK(in_job(rig.sim, [](const auto& journal) {
        journal.record(SetSpeed{1, 10});
        journal.record(SetSpeed{2, 20});
        CHECK_FALSE(did(journal.undo(axis(3))));
        CHECK_FALSE(did(journal.undo(Focus::on<Add, Remark>())));
        CHECK(did(journal.undo(axis(1))));
        CHECK(journal.state().speeds == Speeds{{2, 20}});

        journal.record(SetSpeed{2, 21});
        CHECK_FALSE(did(journal.redo()));
        CHECK_FALSE(did(journal.redo(axis(2))));
        CHECK(did(journal.redo(axis(1))));
        CHECK(journal.state().speeds == Speeds{{1, 10}, {2, 21}});

        CHECK(did(journal.undo([](const Entry& entry) { return entry.position == Position{1}; })));
        journal.record(SetSpeed{1, 11});
        CHECK(did(journal.undo(axis(1))));
        CHECK(did(journal.redo(axis(1))));
        CHECK_FALSE(did(journal.redo(axis(1))));
        CHECK(journal.state().speeds == Speeds{{1, 11}, {2, 21}});
    }));
}

struct Close;

struct Open {
    static void apply(Settings& settings) { ++settings.total; }
    static Close inverse();
};

struct Close {
    static void apply(Settings& settings) { --settings.total; }
    static Open inverse() { return {}; }
};

Close Open::inverse() { return {}; }

TEST_CASE("an inverse may be of another type, which is declared with it") {
    Rig rig{lab_with(journal<Lab, Open>())};
    CHECK(in_job(rig.sim, [](const auto& journal) {
        journal.record(Open{});
        journal.undo();
    }));
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().at(Position{2}).value().is<Close>());
    CHECK(rig.sim.journal<Lab>().state().total == 0);
}

// What an editor keeps for one document.
struct History {
    std::vector<int> values{0};
    std::size_t now = 0;

    void set(int value) {
        values.resize(++now);
        values.push_back(value);
    }
};

void take_a_step(const Journal<Lab>& journal, History& history, int which, int action) {
    if (action < 3) {
        const bool can = history.now > 0;
        CHECK(did(journal.undo(axis(which))) == can);
        history.now -= can ? 1 : 0;
    } else if (action < 6) {
        const bool can = history.now + 1 < history.values.size();
        CHECK(did(journal.redo(axis(which))) == can);
        history.now += can ? 1 : 0;
    } else {
        history.set(static_cast<int>(journal.last().value) + 1);
        (void)journal.record(SetSpeed{which, history.values.back()});
    }
    Speeds speeds = journal.state().speeds;
    CHECK(speeds[which] == history.values[history.now]);
}

TEST_CASE("through random edits and reboots, each focus behaves as an editor's history does") {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Rig rig{lab_with(), {.seed = seed}};
        std::map<int, History> histories;
        for (int step = 0; step < 80; ++step) {
            const int which = rig.sim.random(3);
            const int action = rig.sim.random(8);
            CHECK(in_job(rig.sim, [&](const auto& journal) { take_a_step(journal, histories[which], which, action); }));
            if (rig.sim.random(10) == 0) {
                REQUIRE(rig.sim.reboot().has_value());
            }
        }
    }
}

}  // namespace sluice::testing::lab::undo_test
