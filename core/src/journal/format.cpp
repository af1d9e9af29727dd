#include "format.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace sluice::detail {
namespace {

constexpr std::string_view journal_magic = "SLUICEJ\n";
constexpr std::size_t frame_head_size = 16;
constexpr std::size_t sealed_size = 12;
constexpr std::uint64_t has_cause_flag = 4;
constexpr std::uint64_t group_flag = 8;

std::uint64_t seal_of(std::string_view head) { return XXH3_64bits(head.data(), sealed_size) & 0xffffffffU; }

// The file's header and each frame's head are 12 bytes and a check of those.
bool is_sealed(std::string_view head) { return ByteReader{head.substr(sealed_size)}.fixed(4) == seal_of(head); }

// The position is the seed, so a frame that is repeated or out of place is unsound.
std::uint64_t body_checksum(std::string_view body, std::uint64_t position) {
    return XXH3_64bits_withSeed(body.data(), body.size(), position);
}

bool starts_with_head(std::string_view bytes) { return bytes.size() >= frame_head_size && is_sealed(bytes); }

// Fills in the head at `start`, for the body that runs from there to the end.
void finish_frame(std::string& out, std::size_t start, Position position) {
    const std::string_view written = std::string_view{out}.substr(start + frame_head_size);
    std::string head;
    put_fixed(head, written.size(), 4);
    put_fixed(head, body_checksum(written, position.value), 8);
    std::string seal;
    put_fixed(seal, seal_of(head), 4);
    out.replace(start, sealed_size, head).replace(start + sealed_size, seal.size(), seal);
}

}  // namespace

std::string journal_header(std::uint64_t format) {
    std::string header{journal_magic};
    put_fixed(header, format, 4);
    put_fixed(header, seal_of(header), 4);
    return header;
}

std::string compacted_journal(std::string_view snapshot) {
    std::string out = journal_header(compacted_format);
    out.append(frame_head_size, '\0').append(snapshot);
    finish_frame(out, journal_header_size, Position{0});
    return out;
}

Result<bool, std::string> check_journal_header(std::string_view start, std::uint64_t size) {
    const std::string expected = journal_header();
    if (start == expected || start == journal_header(compacted_format)) {
        return true;
    }
    // A file system may give a file its size before its bytes, and then the rest reads as zeros.
    if (size <= journal_header_size && expected.starts_with(start.substr(0, start.find_last_not_of('\0') + 1))) {
        return false;
    }
    if (!start.starts_with(journal_magic)) {
        return std::unexpected("it is no Sluice journal, or its header is damaged");
    }
    if (!starts_with_head(start)) {
        return std::unexpected("its header is damaged");
    }
    return std::unexpected("it has format " + std::to_string(ByteReader{start.substr(journal_magic.size())}.fixed(4)) +
                           ", and this version of Sluice reads up to format " + std::to_string(compacted_format));
}

void put_entry_body(std::string& out, const EntryBody& body) {
    put_number(out, body.type);
    if (body.definition) {
        put_text(out, body.definition->name);
        put_number(out, body.definition->version);
        put_text(out, body.definition->shape);
    }
    put_number(
        out, std::to_underlying(body.role) | (body.cause ? has_cause_flag : 0) | (body.group_goes_on ? group_flag : 0));
    if (body.cause) {
        put_number(out, body.cause->value);
    }
    if (body.role != Entry::Role::Plain) {
        put_number(out, body.subject.value);
    }
    out += body.value;
}

void put_entry_frame(std::string& out, Position position, const EntryBody& body) {
    const std::size_t start = out.size();
    out.append(frame_head_size, '\0');
    put_entry_body(out, body);
    finish_frame(out, start, position);
}

std::optional<EntryBody> parse_entry_body(std::string_view bytes, std::uint64_t known_types) {
    ByteReader in{bytes};
    EntryBody body{.type = in.number(known_types)};
    if (body.type == known_types) {
        body.definition = {.name = in.text(), .version = in.number(), .shape = in.text()};
    }
    const std::uint64_t flags = in.number((2 * group_flag) - 1);
    body.role = static_cast<Entry::Role>(flags % has_cause_flag);
    body.group_goes_on = (flags & group_flag) != 0;
    if ((flags & has_cause_flag) != 0) {
        body.cause = Position{in.number()};
    }
    if (body.role != Entry::Role::Plain) {
        body.subject = Position{in.number()};
    }
    body.value = in.rest();
    return in.failed() ? std::nullopt : std::optional{body};
}

std::optional<std::string_view> EntryFrames::next() {
    const std::string_view rest = journal_.substr(offset_);
    if (!starts_with_head(rest)) {
        return std::nullopt;
    }
    ByteReader head{rest};
    const std::uint64_t length = head.fixed(4);
    const std::string_view body = rest.substr(frame_head_size, length);
    if (body.size() != length || head.fixed(8) != body_checksum(body, position_)) {
        return std::nullopt;
    }
    offset_ += frame_head_size + length;
    ++position_;
    return body;
}

// A malformed body ends the group here, and is refused when its turn comes.
bool EntryFrames::skip_group(const EntryBody& first, std::uint64_t known_types) {
    for (std::optional<EntryBody> body = first; body && body->group_goes_on;) {
        known_types += body->definition ? 1 : 0;
        const std::optional<std::string_view> bytes = next();
        if (!bytes) {
            return false;
        }
        body = parse_entry_body(*bytes, known_types);
    }
    return true;
}

// A sound head's length is trusted, so an entry whose value looks like a frame can still be torn. After an unsound
// one, the next frame could begin anywhere.
bool EntryFrames::damaged() const {
    const std::string_view rest = journal_.substr(offset_);
    for (std::size_t at = starts_with_head(rest) ? frame_head_size + ByteReader{rest}.fixed(4) : 1; at < rest.size();
         ++at) {
        if (starts_with_head(rest.substr(at))) {
            return true;
        }
    }
    return false;
}

}  // namespace sluice::detail
