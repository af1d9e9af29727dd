// The fuzzers' checks on seeded inputs, and on each input in samples/, where whatever a fuzzer finds is kept.
#include "readers.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include <sluice/entry.hpp>
#include <sluice/simulation.hpp>

namespace sluice::fuzz::readers_test {

using Reader = bool (*)(std::string_view);

std::string contents_of(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream{TESTS_FOLDER / path}.rdbuf();
    return text.str();
}

// Changes one byte at each of `places` places in turn, and requires that some are accepted and some refused.
void change_bytes(Reader read, const std::string& whole, std::size_t places) {
    REQUIRE(read(whole));
    std::size_t accepted = 0;
    for (std::size_t place = 0; place < places; ++place) {
        std::string changed = whole;
        char& byte = changed[place * whole.size() / places];
        byte = static_cast<char>(byte ^ (1 << (place % 8)));
        accepted += read(changed) ? 1 : 0;
    }
    CHECK(accepted > 0);
    CHECK(accepted < places);
}

TEST_CASE("Each kept sample is refused or read soundly") {
    for (const auto& [name, read] : {std::pair{"merge", &read_merge}, {"script", &read_script}}) {
        for (const auto& sample :
             std::filesystem::directory_iterator{TESTS_FOLDER "/fuzz/samples/" + std::string{name}}) {
            CAPTURE(sample.path().string());
            CHECK_NOTHROW(read(contents_of(sample.path())));
        }
    }
}

TEST_CASE("A trace with nonsense under a checksum that matches is refused or shown, and never worse") {
    change_bytes(read_trace, contents_of("traces/version-1.trace"), 300);
}

TEST_CASE("A script with one byte changed is refused or played") {
    change_bytes(read_script, contents_of("fuzz/samples/script/every-key.toml"), 300);
}

#ifdef WITH_RIGS
TEST_CASE("A rig file with one byte changed is refused or played") {
    change_bytes(read_rig, contents_of("fuzz/samples/rig/every-key.toml"), 300);
}
#endif

TEST_CASE("Shards with one byte changed are refused or merged") {
    change_bytes(read_merge, contents_of("fuzz/samples/merge/two-shards.jsonl"), 200);
}

TEST_CASE("Frames are the same however their bytes trickle in") {
    Simulation dice;
    int with_frames = 0;
    for (int round = 0; round < 300; ++round) {
        std::string input;
        while (input.size() < 60) {
            input += static_cast<char>(dice.random(input.size() < 4 ? 24 : 3));
        }
        with_frames += read_framing(input) ? 1 : 0;
    }
    CHECK(with_frames > 100);
}

TEST_CASE("A snapshot with nonsense under a checksum that matches is refused or read soundly") {
    change_bytes(read_journal, contents_of("core/journal/version-2.journal"), 600);
}

TEST_CASE("A ring with any entries is read soundly") {
    Simulation dice;
    for (int round = 0; round < 200; ++round) {
        std::string input(1200, '\0');
        for (int changes = 0; changes < 150; ++changes) {
            input.at(dice.random(input.size() / 4) * 4) = static_cast<char>(dice.random(round % 2 == 0 ? 8 : 256));
        }
        CHECK_FALSE(read_ring(input));
    }
}

TEST_CASE("Journal entries with any cause, role and subject are refused or read soundly") {
    Simulation dice;
    const auto small = [&](int bound) { return static_cast<char>(dice.random(bound)); };
    CHECK(read_journal(contents_of("core/journal/version-1.journal")));
    for (int round = 0; round < 100; ++round) {
        std::string input;
        for (int entry = 0; entry < 8; ++entry) {
            detail::put_text(
                input, std::string{'\1', static_cast<char>(5 + small(3)), small(16), small(16), small(4), small(4)});
        }
        CHECK_NOTHROW(read_journal(input));
        input.at(dice.random(input.size())) = static_cast<char>(dice.random(256));
        CHECK_NOTHROW(read_journal(input));
    }
}

}  // namespace sluice::fuzz::readers_test
