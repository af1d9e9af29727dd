// Groups of entries, which are there together or not at all.
#include <stdexcept>

#include "lab.hpp"

namespace sluice::testing::lab::group_test {

using doctest::Contains;

// One entry alone, and then a group of four in which two types have their first use.
struct Grouped {
    Grouped() {
        MemoryStorage storage;
        Rig rig{lab_in(storage)};
        CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1}))).has_value());
        start = storage.bytes().size();
        CHECK(in_job(rig.sim, [](const Journal<Lab>& journal) {
                  CHECK(journal.record_group(std::vector<Add>{}) == Position{1});
                  CHECK(journal.record_group(Remark{"a"}, Move{1}, std::vector<Add>{{2}, {4}}) == Position{5});
              }).has_value());
        bytes = storage.bytes();
    }

    std::size_t start;
    std::string bytes;
};

TEST_CASE_FIXTURE(Grouped, "a group that is cut at any byte is dropped whole") {
    for (std::size_t size = start; size <= bytes.size(); ++size) {
        CAPTURE(size);
        const bool whole = size == bytes.size();
        MemoryStorage storage{bytes.substr(0, size)};
        Rig rig{lab_in(storage)};
        CHECK(rig.sim.journal<Lab>().recovery().torn_bytes == (whole ? 0 : size - start));
        CHECK(rig.sim.settle(rig.sim.submit(commits(Move{2}))) == Position{whole ? 6U : 2U});
        REQUIRE(rig.sim.reboot().has_value());
        CHECK(rig.sim.journal<Lab>().state().total == (whole ? 7 : 1));
    }
}

TEST_CASE_FIXTURE(Grouped, "damage inside a group is refused if more follows it") {
    bytes.at(bytes.find("Move")) = 'm';
    MemoryStorage storage{bytes};
    CHECK(text_of(boot_error(lab_in(storage))) == Contains("begins a group that is damaged"));
    CHECK(storage.bytes() == bytes);
}

struct Throws {
    void apply(Settings& /*settings*/) const { throw std::runtime_error("no"); }
};

TEST_CASE("a group with an entry that cannot be recorded records nothing") {
    Rig rig{lab_with().declare(journal<Lab, Throws>())};
    CHECK(in_job(rig.sim, [](const Journal<Lab>& journal) {
              CHECK_THROWS_AS((void)journal.record_group(Add{1}, Moved{}), Misuse);
              CHECK_THROWS_AS((void)journal.record_group(Add{1}, Settings{}), Misuse);
              CHECK_THROWS_AS((void)journal.record_group(Throws{}, Add{1}), std::runtime_error);
              CHECK(journal.record_group(Add{1}, Remark{std::string(17U << 20U, 'x')}) == refused(Refusal::Exhausted));
              CHECK(journal.record(Add{1}) == Position{1});
          }).has_value());
}

TEST_CASE("an apply that throws part-way through a group fails the journal, and none of the group is stored") {
    Rig rig{lab_with().declare(journal<Lab, Throws>()).declare(compaction<Lab>({.every = 1}))};
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1}))).has_value());
    CHECK(in_job(rig.sim, [](const Journal<Lab>& journal) {
              CHECK_THROWS_AS((void)journal.record_group(Add{2}, Throws{}), std::runtime_error);
          }) == refused(Refusal::Unavailable));
    CHECK(text_of(rig.sim.journal<Lab>().failure().value().message) == Contains("partly applied"));
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().state().total == 1);
}

}  // namespace sluice::testing::lab::group_test
