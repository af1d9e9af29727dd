// A libFuzzer target for the journal's reader, which fuzz.sh runs. The suite gives it a few seeded inputs too.
#include "fuzz_reader.hpp"

#include <cstdlib>
#include <set>

#include <sluice/runtime.hpp>

#include "journal/format.hpp"
#include "lab_application.hpp"

namespace sluice::testing::lab::fuzz {
namespace {

struct Nested {
    std::optional<std::variant<bool, double, std::array<std::uint8_t, 2>>> choice;
    std::map<std::string, std::set<Duration>> table;
};

// No checksum is found by chance, so the input is also read as a list of bodies, and each is given a sound frame.
std::string with_sound_frames(std::string_view input) {
    const std::array<const detail::EntryType*, 5> types{
        &detail::entry_type<Remark, Settings>(), &detail::entry_type<SetSpeed, Settings>(),
        &detail::entry_type<Move, Settings>(), &detail::entry_type<Moved, Settings>(),
        &detail::entry_type<Nested, Settings>()};
    const std::array values{detail::encode(Remark{}), detail::encode(SetSpeed{}), detail::encode(Move{}),
                            detail::encode(Moved{}), detail::encode(Nested{})};
    std::string bytes = detail::journal_header();
    Position position;
    for (; position.value < types.size(); ++position.value) {
        const detail::EntryType& type = *types.at(position.value);
        const std::string shape = type.shape();
        detail::put_entry_frame(bytes, {position.value + 1},
                                {.type = position.value,
                                 .definition = {{.name = type.id.name, .version = 1, .shape = shape}},
                                 .value = values.at(position.value)});
    }
    for (detail::ByteReader in{input}; !in.rest().empty();) {
        if (const auto body = detail::parse_entry_body(in.text(), types.size())) {
            detail::put_entry_frame(bytes, {++position.value}, *body);
        }
    }
    return bytes;
}

// A refusal changes nothing. A journal that opens can be read, undone and redone, and then opens again with no loss.
bool is_read_soundly(const std::string& bytes) {
    MemoryStorage storage{bytes};
    const auto builder = lab_with(journal<Lab, Remark, SetSpeed, Move, Moved, Nested, Add>().stored_in(storage));
    Runtime runtime;
    if (!runtime.boot(builder)) {
        return storage.bytes() == bytes;
    }
    const auto before = runtime.journal<Lab>();
    for (Position position{1}; position <= before.last(); ++position.value) {
        if (before.family(position).empty()) {
            return false;
        }
    }
    const auto edited = in_job(runtime, [](const Journal<Lab>& journal) {
        (void)journal.redo();
        (void)journal.undo();
    });
    runtime.stop();
    return edited && runtime.boot(builder) && runtime.journal<Lab>().last() == before.last() &&
           runtime.journal<Lab>().state() == before.state();
}

}  // namespace

bool reads_soundly(std::string_view input) {
    return is_read_soundly(std::string{input}) && is_read_soundly(with_sound_frames(input));
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    if (!reads_soundly({data, size})) {
        std::abort();
    }
    return 0;
}

}  // namespace sluice::testing::lab::fuzz
