// However a stream is split on its way, both ends of a link get the same frames and the same errors.
#include "support/property.hpp"
#include "support/tap.hpp"

namespace sluice::testing::splitting {

// Its first byte says how long a frame is, but a frame that begins with 3 ends at the next 0.
std::size_t odd_length(std::string_view bytes) {
    return bytes[0] != 3 ? static_cast<std::size_t>(bytes[0]) + 1 : bytes.find('\0') + 1;
}

Framing any_framing() {
    const std::array framings{Framing::delimited("\1"), Framing::delimited("\1\1\2"), Framing::fixed(3),
                              Framing::prefixed({.offset = 1, .width = 1, .trailer = 1}),
                              Framing::measured(odd_length)};
    return framings.at(*rc::gen::resize(100, rc::gen::inRange(0U, 5U))).at_most(*rc::gen::inRange(1U, 7U));
}

Texts split(const std::string& stream) {
    Texts pieces{""};
    for (const char byte : stream) {
        pieces.back() += byte;
        if (*rc::gen::arbitrary<bool>()) {
            pieces.emplace_back();
        }
    }
    return pieces;
}

// "!" means an oversized frame.
Texts read_by_host(const Texts& pieces, const Framing& framing) {
    Texts frames;
    Tap tap;
    Rig rig;
    rig.run([&](Scope& scope) {
           DeviceResult<> connected = tap.connect(scope);
           for (const std::string& piece : pieces) {
               tap.arrived(piece);
               for (DeviceResult<std::string> frame;
                    (frame = tap.read(scope, framing, 1ms)) || frame.error().trouble == Trouble::Defect;) {
                   frames.push_back(frame.value_or("!"));
               }
           }
           return connected;
       })
        .value();
    return frames;
}

struct Recorder {
    Framing its_framing;
    Texts requests{};

    [[nodiscard]] Framing framing() const { return its_framing; }
    void receive(Device& /*device*/, std::string_view request) { requests.emplace_back(request); }
};

Texts received_by_device(const Texts& pieces, const Framing& framing) {
    Rig rig;
    const Recorder& recorder = rig.sim.device<Recorder>("recorder", framing);
    Port& port = rig.sim.link("recorder");
    rig.run([&](Scope& scope) -> DeviceResult<> {
           SLUICE_TRY(port.connect(scope));
           for (const std::string& piece : pieces) {
               SLUICE_TRY(port.write(scope, piece));
               SLUICE_TRY(scope.sleep(5ms));
           }
           return {};
       })
        .value();
    return recorder.requests;
}

// With no limit, and then with the long frames struck out.
Texts expected_of(std::string_view stream, const Framing& framing) {
    Texts frames;
    const Framing unlimited = framing.at_most(1000);
    for (auto cut = unlimited.cut(stream); cut.taken != 0; cut = unlimited.cut(stream)) {
        frames.emplace_back(cut.frame > framing.limit() ? "!" : stream.substr(0, cut.frame));
        stream.remove_prefix(cut.taken);
    }
    if (framing.cut(stream).oversized) {
        frames.emplace_back("!");
    }
    return frames;
}

TEST_CASE("any split of a byte stream gives the same frames and errors, at the host and at the device") {
    std::size_t oversized = 0;
    check_property(400, [&] {
        const Framing framing = any_framing();
        const auto stream = *rc::gen::container<std::string>(rc::gen::element<char>(0, 1, 1, 2, 3, 5));
        const Texts pieces = split(stream);
        Texts expected = expected_of(stream, framing);
        RC_ASSERT(read_by_host({stream}, framing) == expected);
        RC_ASSERT(read_by_host(pieces, framing) == expected);
        oversized += std::erase(expected, "!");
        RC_ASSERT(received_by_device(pieces, framing) == expected);
    });
    CHECK(oversized > 400);
}

}  // namespace sluice::testing::splitting
