// The bytes of a journal, as docs/formats.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/entry.hpp>

namespace sluice::detail {

inline constexpr std::size_t journal_header_size = 16;
inline constexpr std::size_t largest_entry = std::size_t{16} << 20U;

// Format 2 differs from format 1 in that its first frame is a snapshot.
inline constexpr std::uint64_t compacted_format = 2;

std::string journal_header(std::uint64_t format = 1);
// A whole journal, with nothing after its snapshot.
std::string compacted_journal(std::string_view snapshot);

// Whether a journal of `size` bytes that begins with `start` has its whole header. False means that the power went
// while it was being made. The error says why it is no journal that this version reads.
Result<bool, std::string> check_journal_header(std::string_view start, std::uint64_t size);

struct TypeDefinition {
    std::string_view name;
    std::uint64_t version = 0;
    std::string_view shape{};
};

// One entry, as it is stored.
struct EntryBody {
    std::uint64_t type = 0;                      // counts the types in the order of their first use
    std::optional<TypeDefinition> definition{};  // at that first use
    std::optional<Position> cause{};
    Entry::Role role = Entry::Role::Plain;
    Position subject{};
    bool group_goes_on = false;  // it counts only if the next entry does
    std::string_view value{};
};

void put_entry_body(std::string& out, const EntryBody& body);
void put_entry_frame(std::string& out, Position position, const EntryBody& body);

// Nothing if the bytes are no body.
std::optional<EntryBody> parse_entry_body(std::string_view bytes, std::uint64_t known_types);

// Walks over the frames of a whole journal.
class EntryFrames {
public:
    // A snapshot's frame has position 0.
    explicit EntryFrames(std::string_view journal, Position first = {1}, std::size_t offset = journal_header_size)
        : journal_(journal), offset_(offset), position_(first.value) {}

    // The next body, until a frame is missing or unsound.
    std::optional<std::string_view> next();

    // Passes over the rest of a group whose first entry was the last one given. False if the frames end before it does.
    bool skip_group(const EntryBody& first, std::uint64_t known_types);

    // Where the sound frames end.
    [[nodiscard]] std::size_t offset() const { return offset_; }

    // Once `next` has given nothing: whether more was written after the unsound frame, which is then no torn tail.
    [[nodiscard]] bool damaged() const;

private:
    std::string_view journal_;
    std::size_t offset_;
    std::uint64_t position_;
};

}  // namespace sluice::detail
