// What a PortRecording holds.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/time.hpp>

namespace sluice::detail {

struct RecordedTraffic {
    // Bytes that arrived together, or a connection that the far side broke.
    struct Piece {
        Instant time;
        std::string bytes{};
        std::optional<Duration> outage{};  // for how long new connections were then refused
    };

    // Something that the host did, and the pieces that are timed from it.
    struct Cue {
        Instant time;
        std::size_t first_piece = 0;        // how many pieces had come before it
        std::size_t request = 0;            // how many requests had
        std::vector<std::size_t> pieces{};  // in order
    };

    struct Request {
        std::size_t number = 0;
        std::vector<std::size_t> cues{};
        std::optional<std::size_t> last_answered{};
    };

    std::string port;
    std::vector<Piece> pieces{};
    std::vector<Cue> cues{};  // the first is the start of the recording
    std::vector<std::size_t> connections{};
    std::map<std::string, Request, std::less<>> requests{};  // by their bytes
    std::set<std::size_t, std::greater<>> request_sizes{};
    std::size_t request_count = 0;
};

}  // namespace sluice::detail
