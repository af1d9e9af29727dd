// Cuts one stream into frames. It remembers an oversized frame until its end has come, so that the frames and errors
// do not depend on how the bytes were split on their way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/framing.hpp>

namespace sluice::detail {

class FrameCutter {
public:
    enum class Kind : std::uint8_t {
        Incomplete,  // more bytes are needed
        Frame,
        Oversized,  // given once for each such frame
        Rest,       // more of the oversized frame
    };

    struct Piece {
        Kind kind = Kind::Incomplete;
        std::size_t taken = 0;  // how many bytes the caller has to remove from the stream
        std::size_t frame = 0;  // the length of a `Frame`
    };

    // `searched` is as for `Framing::cut`.
    [[nodiscard]] Piece cut(const Framing& framing, std::string_view bytes, std::size_t searched = 0);

private:
    [[nodiscard]] bool skipping() const { return !delimiter_.empty() || remaining_ != 0 || unmeasured_; }
    std::size_t skip(const Framing& framing, std::string_view bytes);

    // How the oversized frame ends. This is stored here because the next read may use another framing.
    std::string delimiter_;
    std::size_t remaining_ = 0;
    bool unmeasured_ = false;  // the framing cannot tell the frame's length yet, so its bytes stay in the stream
};

}  // namespace sluice::detail
