// Frames off a port. The first bytes choose the framing, and how the rest trickles in.
#include <algorithm>
#include <vector>

#include <sluice/port.hpp>
#include <sluice/simulation.hpp>

#include "readers.hpp"
#include "support/jobs.hpp"

namespace sluice::fuzz {
namespace framing {

using namespace std::chrono_literals;

class Feed final : public Port {
public:
    Feed() : Port("feed") {}
    ~Feed() override { disconnect(); }

    using Port::arrived;

private:
    void open(Scope& /*scope*/) override { opened(); }
    void close() noexcept override {}
    std::size_t transmit(std::string_view bytes) override { return bytes.size(); }
};

struct Settings {
    static constexpr std::size_t size = 8;

    explicit Settings(std::string_view bytes) {
        const auto number = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(bytes[at]); };
        kind = number(0) % 3;
        limit = number(1);
        piece = 1 + (number(2) % 16);
        delimiter = bytes.substr(4, 1 + (number(3) % 4));
        field = {number(3) % 4, 1 + (number(4) % 8), number(5) % 2 == 0 ? std::endian::big : std::endian::little,
                 number(6) % 4};
    }

    [[nodiscard]] Framing framing() const {
        return (kind == 0   ? Framing::delimited(delimiter)
                : kind == 1 ? Framing::prefixed(field)
                            : Framing::fixed(field.width))
            .at_most(limit);
    }

    // The whole length of the first frame, worked out without Framing. It is too much if the frame is not all there.
    [[nodiscard]] std::size_t length_of(std::string_view bytes) const {
        if (kind == 0) {
            return std::min(bytes.find(delimiter), bytes.size()) + delimiter.size();
        }
        if (kind == 2 || bytes.size() < field.offset + field.width) {
            return kind == 2 ? field.width : bytes.size() + 1;
        }
        std::string digits{bytes.substr(field.offset, field.width)};
        if (field.order == std::endian::little) {
            std::ranges::reverse(digits);
        }
        std::size_t counted = 0;
        for (const char digit : digits) {
            counted = std::min((counted * 256) + static_cast<unsigned char>(digit), bytes.size());
        }
        return field.offset + field.width + counted + field.trailer;
    }

    std::size_t kind;
    std::size_t limit;
    std::size_t piece;
    std::string delimiter;
    LengthField field;
};

// Those before the first that is unfinished or oversized.
std::vector<std::string> expected_frames(const Settings& settings, std::string_view bytes) {
    std::vector<std::string> frames;
    for (;;) {
        const std::size_t length = settings.length_of(bytes);
        const std::size_t kept = length - (settings.kind == 0 ? settings.delimiter.size() : 0);
        if (length > bytes.size() || kept > settings.limit) {
            return frames;
        }
        frames.emplace_back(bytes.substr(0, kept));
        bytes.remove_prefix(length);
    }
}

// It reads on past an oversized frame, to see that the port comes to an end.
std::vector<std::string> frames_read(const Settings& settings, std::string_view bytes) {
    Simulation sim{{.strategy = Strategy::Fifo}};
    Feed& feed = sim.make<Feed>();
    sim.boot(Builder<>{}.declare(lanes<testing::Lanes>())).value();
    for (std::size_t at = 0; at < bytes.size(); at += settings.piece) {
        sim.after(Duration{1ms} * (at + 1), [&feed, piece = bytes.substr(at, settings.piece)] { feed.arrived(piece); });
    }
    std::vector<std::string> frames;
    const auto read_all = [&, framing = settings.framing()](Scope& scope) -> Result<void> {
        feed.connect(scope).value();
        for (bool in_step = true;;) {
            const auto frame = feed.read(scope, framing, 10min);
            if (!frame && frame.error().trouble != Trouble::Defect) {
                return {};
            }
            require(!frame || frame->size() <= settings.limit, "no frame is longer than the limit");
            in_step = in_step && frame.has_value();
            if (in_step) {
                frames.push_back(*frame);
            }
        }
    };
    const bool ended = sim.settle(sim.submit(testing::task(read_all))).has_value();
    const Report report = sim.finish();
    require(ended && report.verdict == Verdict::Passed, "the reads end: " + report.message);
    return frames;
}

}  // namespace framing

bool read_framing(std::string_view input) {
    if (input.size() < framing::Settings::size) {
        return false;
    }
    const framing::Settings settings{input};
    input.remove_prefix(framing::Settings::size);
    const std::vector<std::string> frames = frames_read(settings, input);
    require(frames == expected_frames(settings, input), "the frames are the same however the bytes trickle in");
    return !frames.empty();
}

}  // namespace sluice::fuzz
