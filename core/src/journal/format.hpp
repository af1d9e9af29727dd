// The bytes of a journal, as docs/journal.md describes them.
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

std::string journal_header();

// Whether a journal of `size` bytes that begins with `start` has its whole header. False means that the power went
// while it was being made. The error says why it is no journal that this version reads.
Result<bool, std::string> check_journal_header(std::string_view start, std::uint64_t size);

struct TypeDefinition {
    std::string_view name;
    std::uint64_t version = 0;
    std::string_view shape;
};

// One entry, as it is stored.
struct EntryBody {
    std::uint64_t type = 0;                      // counts the types in the order of their first use
    std::optional<TypeDefinition> definition{};  // at that first use
    std::optional<Position> cause{};
    Entry::Role role = Entry::Role::Plain;
    Position subject{};
    std::string_view value{};
};

void put_entry_frame(std::string& out, Position position, const EntryBody& body);

// Nothing if the bytes are no body.
std::optional<EntryBody> parse_entry_body(std::string_view bytes, std::uint64_t known_types);

// Walks over the frames of a whole journal.
class EntryFrames {
public:
    explicit EntryFrames(std::string_view journal) : journal_(journal) {}

    // The next body, until a frame is missing or unsound.
    std::optional<std::string_view> next();

    // Where the sound frames end.
    [[nodiscard]] std::size_t offset() const { return offset_; }

    // Once `next` has given nothing: whether more was written after the unsound frame, which is then no torn tail.
    [[nodiscard]] bool damaged() const;

private:
    std::string_view journal_;
    std::size_t offset_ = journal_header_size;
    std::uint64_t position_ = 1;
};

}  // namespace sluice::detail
