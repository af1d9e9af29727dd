#include <sluice/detail/codec.hpp>

namespace sluice::detail {

void put_number(std::string& out, std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) {
        out += static_cast<char>(number | 0x80U);
    }
    out += static_cast<char>(number);
}

void put_fixed(std::string& out, std::uint64_t bits, std::size_t width) {
    for (; width > 0; --width, bits >>= 8U) {
        out += static_cast<char>(bits);
    }
}

void put_text(std::string& out, std::string_view text) {
    put_number(out, text.size());
    out += text;
}

std::uint64_t ByteReader::fail() {
    failed_ = true;
    rest_ = {};
    return 0;
}

std::uint64_t ByteReader::number(std::uint64_t most) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; !rest_.empty(); shift += 7) {
        const std::uint64_t byte = static_cast<unsigned char>(rest_.front());
        rest_.remove_prefix(1);
        if (shift == 63 && byte > 1) {
            break;
        }
        value |= (byte & 0x7fU) << shift;
        if (byte < 0x80) {
            return value <= most ? value : fail();
        }
    }
    return fail();
}

std::string_view ByteReader::take(std::uint64_t size) {
    if (size > rest_.size()) {
        fail();
        return {};
    }
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
}

std::uint64_t ByteReader::fixed(std::size_t width) {
    std::uint64_t bits = 0;
    unsigned shift = 0;
    for (const char byte : take(width)) {
        bits |= std::uint64_t{static_cast<unsigned char>(byte)} << shift;
        shift += 8;
    }
    return bits;
}

std::string_view ByteReader::text() { return take(number()); }

}  // namespace sluice::detail
