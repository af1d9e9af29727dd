// What a PortRecording holds.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/stand_in.hpp>

namespace sluice::detail {

struct RecordedTraffic {
    // Bytes that arrived together, a connection that the far side broke, or with neither, one that a client made.
    struct Piece {
        Instant time;
        std::uint64_t event = 0;  // its index in the trace
        std::string bytes{};
        std::optional<Duration> outage{};         // for how long new connections were then refused
        std::optional<DeviceError::Exit> exit{};  // if a helper's exit is what broke it
    };

    // Something that the host did, and the pieces that are timed from it.
    struct Cue {
        Instant time;
        std::uint64_t event = 0;
        // The first mark since the host's action before it, or else its own event. What came later was no cause of it.
        std::uint64_t caused_before = 0;
        std::size_t first_piece = 0;  // how many pieces had come before it
        std::size_t request = 0;      // how many requests had
        JobNumber job = 0;
        std::vector<std::size_t> pieces{};  // in order
    };

    struct Request {
        std::size_t number = 0;
        std::vector<std::size_t> cues{};
        std::optional<std::size_t> last_answered{};
    };

    // Something that the recording lacks, so a run with it proves less.
    struct Gap {
        std::string what;
        std::string why;
    };

    [[nodiscard]] std::string key_of(std::string_view request) const {
        return pairing.mask ? pairing.mask(request) : std::string{request};
    }

    std::string port;
    Pairing pairing;
    std::uint64_t source = 0;  // the same for the ports of one trace
    std::string listener{};    // that had accepted the port, if one had
    Duration slowness{};       // the longest that the real host was seen to be late
    std::vector<Piece> pieces{};
    std::vector<Cue> cues{};  // the first is the start of the recording
    std::vector<std::size_t> connections{};
    std::map<std::string, Request, std::less<>> requests{};  // by their keys
    std::set<std::size_t, std::greater<>> request_sizes{};
    std::size_t request_count = 0;
    std::vector<std::size_t> sequence{};  // the number of each request, in the order that they were sent

    // These are for a recording whose window had wrapped. Its opening comes first, and then a gap.
    std::optional<std::size_t> opening_requests{};
    Instant window_began{};

    std::vector<Gap> gaps{};
};

}  // namespace sluice::detail
