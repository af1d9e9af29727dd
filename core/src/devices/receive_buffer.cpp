#include <sluice/detail/receive_buffer.hpp>

#include <algorithm>
#include <span>
#include <utility>

namespace sluice::detail {

[[gnu::flatten]] void ReceiveBuffer::append(std::string_view bytes, Instant began, Instant ended) {
    // Bytes that trickle in and are never read must not cost many times their size.
    constexpr std::size_t most_silences = 65'536;
    if (!unread().empty() && began > last_arrival_ && marks_.size() - first_mark_ < most_silences) {
        marks_.push_back({consumed_ + unread().size(), began - last_arrival_});
    }
    bytes_ += bytes;
    last_arrival_ = ended;
}

void ReceiveBuffer::append_datagram(std::string_view bytes) {
    has_datagrams_ = true;
    bytes_ += bytes;
    marks_.push_back({consumed_ + unread().size(), Duration::max()});
}

[[gnu::noinline]] std::optional<std::size_t> ReceiveBuffer::marked_length(const Framing& framing, Instant now) const {
    for (const Mark& mark : std::span{marks_}.subspan(first_mark_)) {
        if (framing.by_datagram_ || (mark.silence >= framing.gap_ && mark.at > consumed_)) {
            return mark.at - consumed_;
        }
    }
    return now >= silent_at(framing) ? std::optional{unread().size()} : std::nullopt;
}

[[gnu::noinline, gnu::flatten]] ReceiveBuffer::Piece ReceiveBuffer::cut_some(const Framing& framing, Instant now,
                                                                             std::size_t searched) {
    if (is_in_bytes(framing)) [[likely]] {
        return cutter_.cut(framing, unread(), searched);
    }
    const std::optional<std::size_t> length = marked_length(framing, now);
    if (!length) {
        return {};
    }
    return {*length > framing.limit() ? FrameCutter::Kind::Oversized : FrameCutter::Kind::Frame, *length, *length};
}

void ReceiveBuffer::remove(const Framing& framing, std::size_t bytes) {
    consumed_ += bytes;
    head_ += bytes;
    if (head_ == bytes_.size()) {
        bytes_.clear();
        head_ = 0;
    } else if (head_ >= bytes_.size() / 2) {
        bytes_.erase(0, std::exchange(head_, 0));
    }
    if (!marks_.empty()) {
        drop_marks(framing);
    }
}

[[gnu::noinline]] void ReceiveBuffer::drop_marks(const Framing& framing) {
    while (first_mark_ < marks_.size() && marks_[first_mark_].at <= consumed_) {
        ++first_mark_;
        if (framing.by_datagram_) {
            break;  // the next may be an empty one
        }
    }
    if (first_mark_ >= marks_.size() / 2) {
        marks_.erase(marks_.begin(), marks_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_mark_, 0)));
    }
}

void ReceiveBuffer::clear() {
    consumed_ += unread().size();
    bytes_.clear();
    marks_.clear();
    head_ = first_mark_ = 0;
    cutter_ = {};
}

// It looks ahead in windows that grow, so that many short frames in one long burst do not each cost its whole length.
std::size_t ReceiveBuffer::missing(const Framing& framing, std::string_view coming) const {
    if (!is_in_bytes(framing)) {
        return coming.size();
    }
    // Of a long frame, only its length or its last bytes matter.
    constexpr std::size_t short_enough = 256;
    std::string_view start = unread();
    if (start.size() > short_enough && framing.length_of_) {
        if (const std::size_t length = framing.length_of_(start); length > start.size()) {
            return std::min(length - start.size(), coming.size());
        }
    } else if (start.size() > short_enough) {
        start = start.substr(start.size() - std::min(start.size(), framing.delimiter_.size()));
        coming = coming.substr(0, std::max(framing.limit() - std::min(framing.limit(), unread().size()), short_enough));
    }
    const std::size_t here = start.size();
    std::string all{start};
    for (std::size_t window = 64; all.size() - here < coming.size(); window *= 2) {
        all += coming.substr(all.size() - here, window);
        FrameCutter ahead = cutter_;
        if (const Piece piece = ahead.cut(framing, all); piece.kind != FrameCutter::Kind::Incomplete) {
            return piece.taken > here ? piece.taken - here : all.size() - here;
        }
    }
    return coming.size();
}

}  // namespace sluice::detail
