// The journal's reader, with the undo and redo of what it has read.
#include <algorithm>
#include <set>

#include <sluice/runtime.hpp>

#include "core/journal/lab_application.hpp"
#include "journal/format.hpp"
#include "readers.hpp"

namespace sluice::fuzz {
namespace lab {

using namespace testing::lab;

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

// Likewise, what follows the head of the input's first frame is given a sound one, as a snapshot.
std::string with_sound_snapshot(std::string_view input) {
    const std::uint64_t length = detail::ByteReader{input.substr(std::min<std::size_t>(input.size(), 16))}.fixed(4);
    return detail::compacted_journal(input.substr(std::min<std::size_t>(input.size(), 32), length));
}

bool open(const std::string& bytes) {
    MemoryStorage storage{bytes};
    const auto builder = lab_with(journal<Lab, Remark, SetSpeed, Move, Moved, Nested, Add>().stored_in(storage))
                             .declare(compaction<Lab>({.every = 2, .keep = 4}));
    Runtime runtime;
    if (!runtime.boot(builder)) {
        require(storage.bytes() == bytes, "a refusal changes nothing");
        return false;
    }
    const auto before = runtime.journal<Lab>();
    const bool compacted = bytes.starts_with(detail::journal_header(detail::compacted_format));
    for (Position position{before.compacted().value + 1}; position <= before.last(); ++position.value) {
        require(before.at(position).has_value(), "each recent entry is there");
        require(!before.family(position).empty() || compacted, "each entry is in a family");
    }
    const auto edited = in_job(runtime, [](const Journal<Lab>& journal) {
        (void)journal.redo();
        (void)journal.undo();
    });
    runtime.stop();
    require(edited && runtime.boot(builder) && runtime.journal<Lab>().last() == before.last() &&
                runtime.journal<Lab>().state() == before.state(),
            "after a redo and an undo it opens again with no loss");
    return true;
}

}  // namespace lab

bool read_journal(std::string_view input) {
    lab::open(lab::with_sound_frames(input));
    lab::open(lab::with_sound_snapshot(input));
    return lab::open(std::string{input});
}

}  // namespace sluice::fuzz
