// Where one message ends in a stream of bytes.
#pragma once

#include <bit>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <sluice/time.hpp>

namespace sluice {

namespace detail {
class FrameCutter;
class ReceiveBuffer;
}  // namespace detail

/// A header that holds the length of what follows it.
struct LengthField {
    std::size_t offset = 0;  ///< bytes before the field
    std::size_t width = 2;   ///< from 1 to 8 bytes
    std::endian order = std::endian::big;
    std::size_t trailer = 0;  ///< bytes that follow the counted ones, such as a checksum
};

/// A setting that could never give a frame throws `Misuse`.
class Framing {
public:
    /// The frame ends at `end`, which is taken from the stream but is no part of the frame.
    static Framing delimited(std::string end = "\n");
    static Framing fixed(std::size_t length);
    /// The frame includes its header and trailer.
    static Framing prefixed(LengthField field);
    /// `length_of(bytes)` gives the whole length of the first frame as soon as it can tell, and 0 until then.
    static Framing measured(std::function<std::size_t(std::string_view bytes)> length_of);

    /// The frame ends when no byte has come for `gap`, as in Modbus RTU. A real host sees bytes in batches, so its gap
    /// has to be longer than its adapter's latency, which is often 16 ms.
    static Framing silence(Duration gap);

    /// Each datagram is one frame. On a port that carries no datagrams, a read with it throws `Misuse`.
    static Framing datagram();

    /// Sets the longest frame, which is 64 KiB by default. A longer one is an error, and all of it is discarded, even
    /// if it arrives in pieces.
    [[nodiscard]] Framing at_most(std::size_t bytes) const;

    struct Cut {
        std::size_t frame = 0;  ///< the length of the frame
        std::size_t taken = 0;  ///< how many bytes to remove from the stream; 0 while the frame is incomplete
        bool oversized = false;
    };

    /// Looks for the first frame. `searched` says how many of these bytes an earlier call has found incomplete. It
    /// finds none with `silence` and `datagram`, whose frames do not show in the bytes.
    [[nodiscard]] Cut cut(std::string_view bytes, std::size_t searched = 0) const;
    [[nodiscard]] std::size_t limit() const { return limit_; }

private:
    friend class detail::FrameCutter;
    friend class detail::ReceiveBuffer;

    Framing() = default;

    std::string delimiter_;
    std::function<std::size_t(std::string_view)> length_of_;
    Duration gap_{};
    bool by_datagram_ = false;
    std::size_t limit_ = std::size_t{64} * 1024;
};

}  // namespace sluice
