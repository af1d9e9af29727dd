// What outlives a compaction, and how the journal answers for what does not.
#include <sluice/lease.hpp>
#include <sluice/sim.hpp>

#include "lab.hpp"

namespace sluice::testing::lab::compaction_test {

using doctest::Contains;
using Book = Journal<Lab>;

struct Compacting {
    explicit Compacting(CompactionDeclaration declaration = compaction<Lab>({.every = 5, .keep = 3}))
        : rig(lab_in(storage).declare(std::move(declaration))) {
        check_replay<Lab>(rig.sim);
        check_inverses<Lab>(rig.sim);
    }

    void run(const std::function<void(const Book&)>& body) { REQUIRE(in_job(rig.sim, body).has_value()); }
    void add(int count) {
        run([&](const Book& journal) { (void)journal.record_group(std::vector<Add>(count, Add{1})); });
    }
    // A compaction must leave this boot with what the next one finds.
    void now_and_after_a_boot(const std::function<void(const JournalView<Lab>&)>& check) {
        check(rig.sim.journal<Lab>());
        REQUIRE(rig.sim.reboot().has_value());
        check(rig.sim.journal<Lab>());
    }

    MemoryStorage storage;
    Rig rig;
};

TEST_CASE_FIXTURE(Compacting, "a compacted journal stays small, and keeps its state and its positions") {
    for (int round = 0; round < 502; ++round) {
        add(1);
        REQUIRE(storage.bytes().size() < 200);
    }
    now_and_after_a_boot([](const JournalView<Lab>& journal) {
        CHECK(journal.state().total == 502);
        CHECK(journal.durable() == Position{502});
        CHECK(journal.compacted() == Position{497});
        CHECK_FALSE(journal.at(Position{497}).has_value());
        CHECK(journal.at(Position{498}).value().is<Add>());
    });
    CHECK(rig.sim.journal<Lab>().recovery().entries == 2);
    CHECK(rig.sim.settle(rig.sim.submit(commits(Remark{"next"}))) == Position{503});
}

TEST_CASE_FIXTURE(Compacting, "an unanswered command holds its family until an outcome answers it") {
    run([](const Book& journal) {
        (void)journal.record(Remark{"root"});
        (void)journal.caused_by(Position{1}).record(Move{7});
        (void)journal.caused_by(Position{2}).record(Remark{"half way"});
    });
    add(10);
    now_and_after_a_boot([](const JournalView<Lab>& journal) {
        CHECK(journal.compacted() == Position{10});
        CHECK(journal.unanswered<Move>().at(0).value.to == 7);
        CHECK(positions_of(journal.family(Position{2})) == Positions{1, 2, 3});
    });
    run([](const Book& journal) { CHECK(journal.caused_by(Position{3}).record(Moved{}) == Position{14}); });
    add(10);
    now_and_after_a_boot([](const JournalView<Lab>& journal) {
        CHECK(journal.unanswered().empty());
        CHECK_FALSE(journal.at(Position{2}).has_value());
    });
    run([](const Book& journal) {
        CHECK_THROWS_WITH_AS((void)journal.caused_by(Position{2}).record(Moved{}), Contains("compaction drops"),
                             Misuse);
    });
}

TEST_CASE_FIXTURE(Compacting, "a large family shrinks, although one of its commands is open at every compaction") {
    bool is_a_chain = false;
    SUBCASE("one fact causes each command") {}
    SUBCASE("each command causes the next") { is_a_chain = true; }
    Position open;
    run([&](const Book& journal) {
        open = journal.caused_by(journal.record(Remark{}).value()).record(Move{}).value();
    });
    for (int round = 0; round < 30; ++round) {
        run([&](const Book& journal) {
            for (int move = 0; move < 20; ++move) {
                const Position moved = journal.caused_by(open).record(Moved{}).value();
                open = journal.caused_by(is_a_chain ? moved : Position{1}).record(Move{move}).value();
            }
        });
    }
    const Position cause = rig.sim.journal<Lab>().at(open).value().cause.value();
    Position half_way;
    run([&](const Book& journal) { half_way = journal.caused_by(open).record(Remark{"half way"}).value(); });
    add(10);
    CHECK(storage.bytes().size() < 2000);
    now_and_after_a_boot([&](const JournalView<Lab>& journal) {
        CHECK(positions_of(journal.unanswered()) == Positions{open.value});
        CHECK(journal.at(cause).has_value());
        CHECK(journal.family(open).empty());
    });
    run([&](const Book& journal) { CHECK(journal.caused_by(half_way).record(Moved{}).has_value()); });
    CHECK(rig.sim.journal<Lab>().unanswered().empty());
}

TEST_CASE("kept types stay whole, `all` of any other throws, and a family is whole or empty") {
    Compacting lab{compaction<Lab>({.every = 5, .keep = 3}).keeping<Move>()};
    CHECK_THROWS_WITH_AS((void)lab.rig.sim.journal<Lab>().all<Add>(), Contains("keeping<...>"), Misuse);
    lab.run([](const Book& journal) {
        (void)journal.record(Move{7});
        (void)journal.caused_by(Position{1}).record(Moved{});
    });
    lab.add(10);
    lab.run([](const Book& journal) {
        (void)journal.caused_by(Position{3}).record(Remark{"its cause has gone"});
        (void)journal.caused_by(Position{12}).record(Remark{"its cause is here"});
    });
    lab.now_and_after_a_boot([](const JournalView<Lab>& journal) {
        CHECK(positions_of(journal.all<Move>()) == Positions{1});
        CHECK(journal.unanswered().empty());
        CHECK(journal.family(Position{1}).empty());
        CHECK(journal.family(Position{13}).empty());
        CHECK(journal.at(Position{13}).value().cause == Position{3});
        CHECK(positions_of(journal.family(Position{14})) == Positions{12, 14});
    });
}

TEST_CASE("undo and redo reach the entries that are kept, and no further") {
    for (const bool reboots : {false, true}) {
        Compacting lab;
        lab.run([](const Book& journal) {
            (void)journal.record_group(SetSpeed{1, 10}, SetSpeed{1, 20}, SetSpeed{2, 5}, SetSpeed{3, 1});
            (void)journal.undo(Focus::on<SetSpeed>([](const SetSpeed& set) { return set.speed == 20; }));
        });
        REQUIRE((!reboots || lab.rig.sim.reboot().has_value()));
        lab.run([](const Book& journal) {
            CHECK(journal.compacted() == Position{2});
            CHECK(journal.redo().value() == Position{6});
            CHECK(journal.state().speeds.at(1) == 20);
            for (int step = 0; step < 3; ++step) {
                CHECK(journal.undo().value().has_value());
            }
            CHECK_FALSE(journal.undo().value().has_value());
            CHECK(journal.state() == Settings{{{1, 10}}, 0});
        });
    }
}

TEST_CASE("a lessor's tokens go on rising, and its lease runs on, after compactions") {
    struct Bench {
        struct Resources {
            Lessor stage;
        };
    };
    MemoryStorage storage;
    Rig rig{Builder<Bench>{}
                .declare(lanes<Lanes>())
                .declare(lessor("stage", &Bench::Resources::stage))
                .declare(journal<Bench, Remark>().stored_in(storage))
                .declare(compaction<Bench>({.every = 1, .keep = 0}))};
    const auto acquire = [](Scope& scope) -> Result<std::uint64_t> {
        return SLUICE_TRY(scope.resources<Bench>().stage.acquire(scope, 1s)).token().value;
    };
    for (std::uint64_t token = 1; token <= 50; ++token) {
        CHECK(rig.run(acquire) == token);
        CHECK(rig.run([](Scope& scope) { return scope.journal<Bench>().commit(Remark{}); }).has_value());
        REQUIRE(rig.sim.reboot().has_value());
    }
    CHECK(storage.bytes().size() < 200);
    rig.sim.submit(task([](Scope& scope) -> Result<void> {
        const Lease lease = SLUICE_TRY(scope.resources<Bench>().stage.acquire(scope, 1min));
        return scope.sleep(2s);
    }));
    rig.sim.advance(1s);
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.run([](Scope& scope) -> Result<bool> { return scope.resources<Bench>().stage.admits({51}); }).value());
}

template <int Version>
struct Later {
    struct Resources {};
    struct State {
        static constexpr int version = Version;

        std::string total;
    };
};

struct FirstSettings {
    std::map<int, int> speeds;
    int total;

    void apply(Later<2>::State& state) const { state.total = std::to_string(total); }
};

template <class App>
Builder<App> later_in(Storage& storage, CompactionDeclaration declaration) {
    return Builder<App>{}
        .declare(lanes<Lanes>())
        .declare(journal<App, Remark>().stored_in(storage))
        .declare(std::move(declaration));
}

std::string ten_added() {
    Compacting lab{compaction<Lab>({.every = 5, .keep = 0})};
    lab.add(10);
    return lab.storage.bytes();
}

TEST_CASE("a snapshot of an older state is converted if that is declared, and refused if not") {
    MemoryStorage storage{ten_added()};
    CHECK(text_of(boot_error(later_in<Later<1>>(storage, compaction<Later<1>>()))) == Contains("now has '{s}'"));
    CHECK(text_of(boot_error(later_in<Later<2>>(storage, compaction<Later<2>>()))) ==
          Contains("version 1 of the state, which is not declared"));
    CHECK(storage.bytes() == ten_added());
    {
        Rig rig{later_in<Later<2>>(storage, compaction<Later<2>, FirstSettings>({.every = 1}))};
        CHECK(rig.run([](Scope& scope) { return scope.journal<Later<2>>().commit(Remark{}); }) == Position{11});
    }
    const Rig rig{later_in<Later<2>>(storage, compaction<Later<2>>())};
    CHECK(rig.sim.journal<Later<2>>().state().total == "10");
}

TEST_CASE("a compaction that cannot keep its promises refuses the boot") {
    struct AppendOnly : MemoryStorage {
        [[nodiscard]] bool can_replace_all() const override { return Storage::can_replace_all(); }  // NOLINT
    } plain;
    MemoryStorage storage{ten_added()};
    const auto refusal = [](Storage& where, CompactionDeclaration declaration) {
        return text_of(boot_error(lab_in(where).declare(std::move(declaration))));
    };
    CHECK(refusal(plain, compaction<Lab>()) == Contains("needs a replace_all"));
    CHECK(refusal(storage, compaction<Lab>({.every = 0})) == Contains("must be positive"));
    CHECK(refusal(storage, compaction<Lab>().keeping<Add>()) == Contains("has dropped entries of 'Add'"));
    CHECK(refusal(storage, compaction<Lab>().keeping<Settings>()) == Contains("keeping<Settings> names a type"));
    CHECK(refusal(storage, compaction<Lab>().keeping<Remark>()) == "booted");
    CHECK(text_of(boot_error(lab_in(storage))) == Contains("only with sluice::compaction<App>()"));
}

TEST_CASE("a damaged or cut snapshot is refused, and never dropped as a torn tail") {
    const std::string sound = ten_added();
    for (std::size_t at = 16; at < sound.size(); ++at) {
        std::string flipped = sound;
        flipped[at] = static_cast<char>(flipped[at] ^ 1);
        for (const std::string& bytes : {flipped, sound.substr(0, at)}) {
            MemoryStorage storage{bytes};
            CHECK(text_of(boot_error(lab_in(storage).declare(compaction<Lab>()))) == Contains("snapshot is damaged"));
            CHECK(storage.bytes() == bytes);
        }
    }
}

struct Forgetful {
    struct Resources {};
    struct State {
        int listed = 0;
        int forgotten = 0;

        static auto fields(auto& self) { return std::tie(self.listed); }
        friend bool operator==(const State&, const State&) = default;
    };
    struct Count {
        void apply(State& state) const { ++state.forgotten; }
    };
};

TEST_CASE("check_replay finds a state that its snapshot does not hold whole") {
    Rig rig{Builder<Forgetful>{}
                .declare(lanes<Lanes>())
                .declare(journal<Forgetful, Forgetful::Count>())
                .declare(compaction<Forgetful>({.every = 1}))};
    check_replay<Forgetful>(rig.sim);
    (void)rig.run([](Scope& scope) { return scope.journal<Forgetful>().commit(Forgetful::Count{}); });
    rig.expected = Verdict::PropertyFailed;
    CHECK(rig.sim.finish().property == "a snapshot holds the whole state");
}

TEST_CASE("a journal of format 1 is compacted by its first write") {
    MemoryStorage storage{contents_of(KEPT_JOURNAL)};
    Rig rig{lab_in(storage).declare(compaction<Lab>({.every = 5, .keep = 0}))};
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1}))) == Position{11});
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().compacted() == Position{11});
    CHECK(rig.sim.journal<Lab>().state() == Settings{{{1, 10}}, -299});
    CHECK(positions_of(rig.sim.journal<Lab>().unanswered()) == Positions{5});
}

// The file was made from the description in docs/formats.md, and not by this code. It must never change.
TEST_CASE("a kept journal of format 2 still opens") {
    MemoryStorage storage{contents_of(KEPT_COMPACTED_JOURNAL)};
    Rig rig{lab_in(storage).declare(compaction<Lab>())};
    CHECK(in_job(rig.sim, [](const Book& journal) {
              CHECK(journal.compacted() == Position{17});
              CHECK(journal.recovery().entries == 2);
              CHECK(journal.state() == Settings{{{1, 10}}, 45});
              CHECK(positions_of(journal.unanswered()) == Positions{4});
              CHECK(positions_of(journal.family(Position{4})) == Positions{4, 5});
              CHECK(journal.redo().value() == Position{23});
              CHECK(journal.state().speeds.at(2) == 5);
              (void)journal.undo();
              (void)journal.undo();
              CHECK(journal.state().speeds.empty());
          }).has_value());
}

}  // namespace sluice::testing::lab::compaction_test
