// A detector sends a datagram for each point of a scan. One is overtaken, and the points behind it move up by one.
#include <cstddef>
#include <map>
#include <sstream>
#include <string>
#include <string_view>

#include "devices/rig.hpp"

namespace hazards::reordered_datagram {

constexpr int points = 8;

constexpr int brightness_at(int point) { return 100 + point; }

// Answers "SCAN" with "POINT BRIGHTNESS SUM" for each point, 10 ms apart. The sum shows damage.
struct Detector {
    static sluice::Framing framing() { return sluice::Framing::datagram(); }

    static void receive(sluice::Device& device, std::string_view /*request*/) {
        for (int point = 0; point < points; ++point) {
            device.after((point + 1) * 10ms, [&device, point] {
                const int brightness = brightness_at(point);
                device.reply(std::to_string(point) + " " + std::to_string(brightness) + " " +
                             std::to_string(point + brightness));
            });
        }
    }
};

using Image = std::map<int, int>;

// It starts afresh when a datagram is lost, but takes for granted that the rest come in order.
struct ByArrival {
    static void place(Image& image, int /*point*/, int brightness) {
        image.emplace(static_cast<int>(image.size()), brightness);
    }
};

// The datagram says where it belongs, so one that is late or repeated does no harm.
struct ByNumber {
    static void place(Image& image, int point, int brightness) { image.emplace(point, brightness); }
};

template <class Placing>
struct Scan {
    static constexpr auto name = "scan";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 5s, .retries = 3};
    static constexpr bool idempotent = true;

    sluice::Port* port;

    DeviceResult<Image> attempt(Scope& scope) const {
        SLUICE_TRY(port->reconnect(scope));  // a new port number, which an earlier scan's datagrams do not reach
        SLUICE_TRY(port->write(scope, "SCAN"));
        Image image;
        while (image.size() < std::size_t{points}) {
            std::istringstream datagram{SLUICE_TRY(port->read(scope, sluice::Framing::datagram(), 500ms))};
            int point = 0;
            int brightness = 0;
            int sum = 0;
            if (!(datagram >> point >> brightness >> sum) || point < 0 || point >= points ||
                sum != point + brightness) {
                return sluice::garbled("a datagram is no point of the scan");
            }
            Placing::place(image, point, brightness);
        }
        return image;
    }
};

template <class Placing>
void take_image(Simulation& sim) {
    sluice::Port& port = sim.udp_link("detector");
    sim.device<Detector>("detector");
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.03}, .length = Span{1ms, 50ms}});
    boot(sim);
    const auto image = sim.settle(sim.submit(Scan<Placing>{&port}));
    sluice::sometimes(sim, image.has_value(), "a scan is complete");
    for (const auto& [point, brightness] : image.value_or(Image{})) {
        sluice::always(sim, brightness == brightness_at(point), "each reading is in its place");
    }
}

SLUICE_SCENARIO("reordered-datagram/buggy", sim) { take_image<ByArrival>(sim); }
SLUICE_SCENARIO("reordered-datagram/fixed", sim) { take_image<ByNumber>(sim); }

}  // namespace hazards::reordered_datagram
