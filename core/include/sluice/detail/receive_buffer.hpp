// The bytes that have arrived at one end of a link and are unread, with the silences or the ends of datagrams between
// them. Ports and simulated devices both cut their frames from one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/detail/frame_cutter.hpp>

namespace sluice::detail {

class ReceiveBuffer {
public:
    using Piece = FrameCutter::Piece;

    [[nodiscard]] std::string_view unread() const { return {bytes_.data() + head_, bytes_.size() - head_}; }

    // An empty datagram counts too.
    [[nodiscard]] bool empty() const { return unread().empty() && (!has_datagrams_ || first_mark_ == marks_.size()); }

    // The memory that the unread bytes and datagrams take.
    [[nodiscard]] std::size_t footprint() const {
        return unread().size() + (has_datagrams_ ? (marks_.size() - first_mark_) * sizeof(Mark) : 0);
    }

    // How many bytes have ever been removed.
    [[nodiscard]] std::uint64_t consumed() const { return consumed_; }

    // The first of the bytes began to arrive at `began`, and the last had arrived at `ended`.
    void append(std::string_view bytes, Instant began, Instant ended);
    void append_datagram(std::string_view bytes);

    // The first piece, which `remove` then takes away. `searched` is as for `Framing::cut`.
    [[nodiscard]] Piece cut(const Framing& framing, Instant now, std::size_t searched = 0) {
        return empty() ? Piece{} : cut_some(framing, now, searched);
    }
    void remove(const Framing& framing, std::size_t bytes);
    void clear();

    // Undoes the removal of that many bytes.
    void put_back(std::string_view bytes) {
        if (!bytes.empty()) {
            bytes_.insert(head_, bytes);
            consumed_ -= bytes.size();
        }
    }

    // When a silence will end the first frame, unless more bytes come.
    [[nodiscard]] Instant silent_at(const Framing& framing) const {
        return framing.gap_ == Duration{} || unread().empty() ? Instant::max() : last_arrival_ + framing.gap_;
    }

    // How many of the `coming` bytes have to arrive before `cut` gives something. All, if those are not enough.
    [[nodiscard]] std::size_t missing(const Framing& framing, std::string_view coming) const;

    // Whether the frames show in the bytes themselves, and not in silences or datagrams.
    [[nodiscard]] static bool is_in_bytes(const Framing& framing) {
        return !framing.by_datagram_ && framing.gap_ == Duration{};
    }
    [[nodiscard]] static bool wants_datagrams(const Framing& framing) { return framing.by_datagram_; }

private:
    // The end of a datagram, or the place of a silence.
    struct Mark {
        std::uint64_t at;  // counts as `consumed_` does
        Duration silence;
    };

    [[nodiscard]] Piece cut_some(const Framing& framing, Instant now, std::size_t searched);
    void drop_marks(const Framing& framing);
    [[nodiscard]] std::optional<std::size_t> marked_length(const Framing& framing, Instant now) const;

    std::string bytes_;
    std::size_t head_ = 0;
    std::uint64_t consumed_ = 0;
    std::vector<Mark> marks_;
    std::size_t first_mark_ = 0;
    bool has_datagrams_ = false;
    Instant last_arrival_{};
    FrameCutter cutter_;
};

}  // namespace sluice::detail
