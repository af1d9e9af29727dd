#include <sluice/framing.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include <sluice/result.hpp>

namespace sluice {

Framing Framing::delimited(std::string end) {
    if (end.empty()) {
        throw Misuse("Framing::delimited needs a delimiter of at least one byte");
    }
    Framing framing;
    framing.delimiter_ = std::move(end);
    return framing;
}

Framing Framing::fixed(std::size_t length) {
    if (length == 0) {
        throw Misuse("Framing::fixed needs a length of at least one byte");
    }
    return measured([length](std::string_view) { return length; }).at_most(length);
}

Framing Framing::prefixed(LengthField field) {
    if (field.width < 1 || field.width > sizeof(std::uint64_t)) {
        throw Misuse("a LengthField is from 1 to 8 bytes wide, not " + std::to_string(field.width));
    }
    return measured([field](std::string_view bytes) -> std::size_t {
        const std::size_t header = field.offset + field.width;
        if (bytes.size() < header) {
            return 0;
        }
        std::uint64_t counted = 0;
        for (std::size_t at = 0; at < field.width; ++at) {
            const char byte = bytes[field.order == std::endian::big ? field.offset + at : header - 1 - at];
            counted = (counted << 8U) | static_cast<unsigned char>(byte);
        }
        // A garbled count must not wrap round to a small one.
        return header + field.trailer + std::min<std::uint64_t>(counted, std::numeric_limits<std::size_t>::max() / 2);
    });
}

Framing Framing::measured(std::function<std::size_t(std::string_view)> length_of) {
    if (!length_of) {
        throw Misuse("Framing::measured needs a function");
    }
    Framing framing;
    framing.length_of_ = std::move(length_of);
    return framing;
}

Framing Framing::silence(Duration gap) {
    if (gap <= Duration{}) {
        throw Misuse("Framing::silence needs a gap that is longer than zero");
    }
    Framing framing;
    framing.gap_ = gap;
    return framing;
}

Framing Framing::datagram() {
    Framing framing;
    framing.by_datagram_ = true;
    return framing;
}

Framing Framing::at_most(std::size_t bytes) const {
    Framing changed = *this;
    changed.limit_ = bytes;
    return changed;
}

Framing::Cut Framing::cut(std::string_view bytes, std::size_t searched) const {
    if (bytes.empty() || (!length_of_ && delimiter_.empty())) {
        return {};
    }
    std::size_t length = 0;
    std::size_t least = 0;  // the shortest that the frame can turn out to be
    if (length_of_) {
        length = length_of_(bytes);
        least = length != 0 ? length : bytes.size() + 1;
    } else {
        const std::size_t overlap = delimiter_.size() - 1;
        const std::size_t from = searched - std::min(searched, overlap);
        const std::size_t end = overlap == 0 ? bytes.find(delimiter_[0], from) : bytes.find(delimiter_, from);
        length = end != std::string_view::npos ? end + delimiter_.size() : 0;
        least = length != 0 ? end : bytes.size() - std::min(bytes.size(), overlap);
    }
    const bool whole = length != 0 && length <= bytes.size();
    if (least > limit_) {
        return {.taken = whole ? length : bytes.size(), .oversized = true};
    }
    return whole ? Cut{.frame = least, .taken = length} : Cut{};
}

}  // namespace sluice
