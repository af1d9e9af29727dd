// The bytes of values, and journals that are cut or damaged.
#include <algorithm>
#include <limits>
#include <set>

#include "journal/format.hpp"
#include "lab.hpp"

namespace sluice::testing::lab::format_test {

using detail::decode;
using detail::encode;
using detail::shape_of;
using doctest::Contains;
using namespace std::string_literals;

enum class Colour : std::uint8_t { Red, Blue = 200 };

class Hidden {
public:
    Hidden() = default;
    explicit Hidden(int number) : number_(number) {}
    static auto fields(auto& self) { return std::tie(self.number_); }
    friend bool operator==(const Hidden&, const Hidden&) = default;

private:
    int number_ = 0;
};

struct Everything {
    std::optional<int> maybe = 5;
    bool flag;
    char letter;
    std::int64_t least;
    std::uint64_t most;
    float half;
    double quarter;
    Colour colour;
    std::string version;
    std::array<std::int16_t, 2> pair;
    std::vector<bool> bits{true};
    std::map<std::string, std::set<int>> table;
    std::variant<std::monostate, Position> either;
    std::tuple<Duration, std::chrono::milliseconds> times;
    Hidden hidden;

    friend bool operator==(const Everything&, const Everything&) = default;
};

TEST_CASE("every kind of member has fixed bytes, and comes back from them") {
    const Everything value{.maybe = std::nullopt,
                           .flag = true,
                           .letter = '\xff',
                           .least = std::numeric_limits<std::int64_t>::min(),
                           .most = 300,
                           .half = 0.5F,
                           .quarter = -0.25,
                           .colour = Colour::Blue,
                           .version = "a\0b"s,
                           .pair = {-1, 1},
                           .bits = {false, true},
                           .table = {{"k", {2}}},
                           .either = Position{9},
                           .times = {3ns, 4ms},
                           .hidden = Hidden{-2}};
    const std::string bytes =
        "\0\1\xff\1\xff\xff\xff\xff\xff\xff\xff\xff\xff\1\xac\2\0\0\0\x3f\0\0\0\0\0\0\xd0\xbf\x90\3"
        "\3a\0b\1\2\2\0\1\1\1k\1\4\1\x09\6\x08\3"s;
    CHECK(encode(value) == bytes);
    CHECK((decode<Everything>(bytes) == value));
    CHECK(shape_of<Everything>() == "{?iuuiufdes#2i*u*{s*i}<{}{u}>{t1/1000000000it1/1000i}{i}}");
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        CHECK_FALSE(decode<Everything>(bytes.substr(0, size)).has_value());
    }
    CHECK_FALSE(decode<Everything>(bytes + '\0').has_value());
}

struct Firmware {
    std::string name;
    int version;
    bool is_command;
};

TEST_CASE("ordinary members called name, version and is_command are only data") {
    Rig rig{lab_with(journal<Lab, Firmware>())};
    CHECK(rig.sim.settle(rig.sim.submit(commits(Firmware{"stage", 7, true}))));
    const Entry entry = rig.sim.journal<Lab>().at(Position{1}).value();
    CHECK(entry.name() == "Firmware");
    CHECK(entry.version() == 1);
    CHECK(entry.as<Firmware>().value().version == 7);
    CHECK(rig.sim.journal<Lab>().unanswered().empty());
}

TEST_CASE("a number that does not fit, or a count that the bytes cannot hold, is no value") {
    CHECK(decode<std::int8_t>(encode(-128)) == -128);
    CHECK_FALSE(decode<std::int8_t>(encode(128)).has_value());
    CHECK_FALSE(decode<bool>("\2").has_value());
    CHECK_FALSE(decode<Colour>(encode(256)).has_value());
    CHECK_FALSE(decode<std::uint64_t>("\xff\xff\xff\xff\xff\xff\xff\xff\xff\2").has_value());
    CHECK_FALSE(decode<std::vector<Moved>>(encode(std::uint64_t{1} << 60U)).has_value());
    CHECK_FALSE((decode<std::variant<int, bool>>("\2\0"s).has_value()));
}

// A journal of six entries. The last three went to the storage as one batch.
struct Sample {
    std::string bytes;
    std::vector<std::size_t> ends;  // of the header, and of each entry

    Sample() {
        MemoryStorage storage;
        Rig rig{lab_in(storage)};
        CHECK(rig.sim.settle(rig.sim.submit(commits(Add{1}))));
        CHECK(rig.sim.settle(rig.sim.submit(commits(Remark{std::string(20, '\0')}))));
        CHECK(rig.sim.settle(rig.sim.submit(commits(Move{1}))));
        CHECK(in_job(rig.sim, [](const auto& journal) {
            journal.caused_by(Position{3}).record(Moved{});
            journal.record(Add{2});
            journal.record(Add{4});
        }));
        bytes = storage.bytes();
        detail::EntryFrames frames{bytes};
        do {
            ends.push_back(frames.offset());
        } while (frames.next());
        REQUIRE(ends.size() == 7);
    }

    // How many of the header and the entries end at or before this offset.
    [[nodiscard]] std::size_t whole_before(std::size_t offset) const {
        return static_cast<std::size_t>(std::ranges::upper_bound(ends, offset) - ends.begin());
    }
};

// The journal opens to that many entries, says what it dropped, and can go on from there.
void check_prefix(const Sample& sample, const std::string& bytes, std::size_t whole) {
    const std::size_t entries = whole == 0 ? 0 : whole - 1;
    const std::size_t torn = bytes.size() - (whole == 0 ? 0 : sample.ends[entries]);
    MemoryStorage storage{bytes};
    Rig rig{lab_in(storage)};
    CHECK(rig.sim.journal<Lab>().recovery().entries == entries);
    CHECK(rig.sim.journal<Lab>().recovery().torn_bytes == torn);
    CHECK(rig.events.count(EventKind::Note) == (torn > 0 ? 1 : 0));
    CHECK(storage.bytes() == sample.bytes.substr(0, sample.ends[entries]));
    CHECK(rig.sim.settle(rig.sim.submit(commits(Add{8}))) == Position{entries + 1});
    REQUIRE(rig.sim.reboot().has_value());
    CHECK(rig.sim.journal<Lab>().state().total == std::array{8, 9, 9, 9, 9, 11, 15}.at(entries));
}

TEST_CASE("a journal cut at every byte offset opens to a prefix") {
    const Sample sample;
    for (std::size_t size = 0; size <= sample.bytes.size(); ++size) {
        CAPTURE(size);
        check_prefix(sample, sample.bytes.substr(0, size), sample.whole_before(size));
    }
}

TEST_CASE("a tail that reads as zeros or as rubbish is torn too") {
    const Sample sample;
    for (std::size_t size = sample.ends[3]; size <= sample.bytes.size(); ++size) {
        for (const char filler : {'\0', '\xa5'}) {
            const std::string bytes = sample.bytes.substr(0, size) + std::string(64, filler);
            const auto same = std::ranges::mismatch(bytes, sample.bytes).in1 - bytes.begin();
            check_prefix(sample, bytes, sample.whole_before(static_cast<std::size_t>(same)));
        }
    }
    check_prefix(sample, std::string(16, '\0'), 0);
}

void check_refused(const std::string& bytes, const std::string& words) {
    MemoryStorage storage{bytes};
    CHECK(text_of(boot_error(lab_in(storage))) == Contains(words.c_str()));
    CHECK(storage.bytes() == bytes);
}

TEST_CASE("every flipped bit before the last entry is refused with its position, and changes nothing") {
    const Sample sample;
    for (std::size_t bit = 0; bit < sample.bytes.size() * 8; ++bit) {
        CAPTURE(bit);
        std::string bytes = sample.bytes;
        bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
        const std::size_t position = sample.whole_before(bit / 8);
        if (position == 0) {
            check_refused(bytes, "header is damaged");
        } else if (position < 6) {
            check_refused(bytes, "position " + std::to_string(position) + " (byte " +
                                     std::to_string(sample.ends[position - 1]) + ") is damaged");
        } else {
            check_prefix(sample, bytes, 6);
        }
    }
}

TEST_CASE("a hole, a missing entry and a repeated entry are damage") {
    const Sample sample;
    const std::string second = sample.bytes.substr(sample.ends[1], sample.ends[2] - sample.ends[1]);
    check_refused(std::string{sample.bytes}.replace(sample.ends[1], 70, 70, '\0'), "position 2");
    check_refused(std::string{sample.bytes}.erase(sample.ends[1], second.size()), "position 2");
    check_refused(std::string{sample.bytes}.insert(sample.ends[1], second), "position 3");
}

TEST_CASE("a torn entry whose value holds frames is still only torn") {
    const Sample sample;
    MemoryStorage storage{sample.bytes};
    Rig rig{lab_in(storage)};
    CHECK(rig.sim.settle(rig.sim.submit(commits(Remark{sample.bytes}))));
    check_prefix(sample, storage.bytes().substr(0, storage.bytes().size() - 1), 7);
}

TEST_CASE("another kind of file, or a later format, is refused and left alone") {
    check_refused("hi\n", "no Sluice journal");
    check_refused("well,dose\n1,20\n2,20\n3,25\n", "no Sluice journal");
    check_refused(std::string(4096, '\0'), "no Sluice journal");
    check_refused("SLUICEJ\n\3\0\0\0\x22\x13\x83\xf9"s, "it has format 3");
}

TEST_CASE("a sound frame with a body that makes no sense is refused") {
    std::string bytes = detail::journal_header();
    detail::put_entry_frame(bytes, Position{1}, {.type = 3});
    check_refused(bytes, "position 1 (byte 16) is malformed");
    bytes = detail::journal_header();
    detail::put_entry_frame(bytes, Position{1}, {.definition = {{.name = "\x1b[2J", .version = 1, .shape = ""}}});
    check_refused(bytes, "'?[2J' version 1");
}

// The file was made from the description in docs/formats.md, and not by this code. It must never change.
TEST_CASE("a kept journal of format 1 still opens") {
    MemoryStorage storage{contents_of(KEPT_JOURNAL)};
    Rig rig{lab_in(storage)};
    const auto journal = rig.sim.journal<Lab>();
    CHECK(journal.recovery().entries == 10);
    CHECK(journal.recovery().torn_bytes == 0);
    CHECK(journal.state() == Settings{{{1, 10}}, -300});
    CHECK(positions_of(journal.unanswered()) == Positions{5});
    CHECK(positions_of(journal.family(Position{4})) == Positions{2, 3, 4});
    CHECK(in_job(rig.sim, [](const auto& writer) { writer.redo(); }));
    CHECK(journal.state().speeds.at(1) == 20);
}

TEST_CASE("the same entries are written as the kept journal's bytes") {
    MemoryStorage storage;
    Rig rig{lab_in(storage)};
    CHECK(in_job(rig.sim, [](const auto& journal) {
        journal.record(Add{-300});
        journal.record(Move{10});
        journal.caused_by(Position{2}).record(Remark{std::string(300, 'x')});
        journal.caused_by(Position{3}).record(Moved{});
        journal.record(Move{20});
        journal.record(SetSpeed{1, 10});
        journal.record(SetSpeed{1, 20});
        journal.undo();
        journal.undo();
        journal.redo();
    }));
    CHECK((storage.bytes() == contents_of(KEPT_JOURNAL)));
}

}  // namespace sluice::testing::lab::format_test
