#include <sluice/detail/frame_cutter.hpp>

#include <algorithm>

namespace sluice::detail {

FrameCutter::Piece FrameCutter::cut(const Framing& framing, std::string_view bytes, std::size_t searched) {
    if (skipping()) [[unlikely]] {
        const std::size_t skipped = skip(framing, bytes);
        return {skipped != 0 ? Kind::Rest : Kind::Incomplete, skipped};
    }
    const Framing::Cut first = framing.cut(bytes, searched);
    if (!first.oversized) [[likely]] {
        return {first.taken != 0 ? Kind::Frame : Kind::Incomplete, first.taken, first.frame};
    }
    unmeasured_ = true;
    return {Kind::Oversized, skip(framing, bytes)};
}

// Gives how many of the bytes belong to the oversized frame for certain.
[[gnu::noinline]] std::size_t FrameCutter::skip(const Framing& framing, std::string_view bytes) {
    if (unmeasured_ && !bytes.empty()) {
        delimiter_ = framing.delimiter_;
        remaining_ = framing.length_of_ ? framing.length_of_(bytes) : 0;
        unmeasured_ = delimiter_.empty() && remaining_ == 0;
    }
    if (delimiter_.empty()) {
        const std::size_t skipped = std::min(remaining_, bytes.size());
        remaining_ -= skipped;
        return skipped;
    }
    const std::size_t end = bytes.find(delimiter_);
    if (end == std::string_view::npos) {
        return bytes.size() - std::min(bytes.size(), delimiter_.size() - 1);  // the delimiter may have begun
    }
    const std::size_t skipped = end + delimiter_.size();
    delimiter_.clear();
    return skipped;
}

}  // namespace sluice::detail
