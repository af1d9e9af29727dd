// A simulation with one link of any medium, and a model whose behaviour a test gives.
#pragma once

#include <sluice/sim.hpp>

#include "support/wire.hpp"

namespace sluice::testing {

// Notes each request and when it came. Without `on_request`, it sends the request back.
struct Puppet {
    std::function<void(Device&, std::string_view)> on_request{};
    std::function<void(Device&)> on_start{};
    Framing frames = Framing::delimited().at_most(SIZE_MAX);
    Texts heard{};
    std::vector<Instant> times{};

    [[nodiscard]] Framing framing() const { return frames; }

    void start(Device& device) const {
        if (on_start) {
            on_start(device);
        }
    }

    void receive(Device& device, std::string_view request) {
        heard.emplace_back(request);
        times.push_back(device.now());
        on_request ? on_request(device, request) : device.reply(std::string{request} + "\n");
    }
};

inline void says_nothing(Device& /*device*/, std::string_view /*request*/) {}

inline auto configured(const Device::Interface& interface) {
    return [interface](Device& device) { device.configure(interface); };
}

struct Line : Rig {
    using Rig::Rig;

    std::string connect(Port& to) {
        port = &to;
        return fate(run([&](Scope& scope) { return to.reconnect(scope); }));
    }

    void send(std::string_view bytes) {
        CHECK(run([&](Scope& scope) { return port->write(scope, bytes); }).has_value());
    }

    // The reply, or the fate of the request.
    std::string say(const std::string& request, Duration limit = 1s) {
        const auto reply = run([&](Scope& scope) { return ask(scope, *port, request, limit); });
        return reply ? *reply : fate(reply);
    }

    // Every frame until one takes too long.
    Texts read_all(Duration limit = 1s, const Framing& framing = Framing::delimited()) {
        Texts frames;
        std::ignore = run([&](Scope& scope) -> DeviceResult<> {
            for (;;) {
                frames.push_back(SLUICE_TRY(port->read(scope, framing, limit)));
            }
        });
        return frames;
    }

    [[nodiscard]] std::string troubles() const {
        std::string all;
        for (const std::string& text : texts_of(events, EventKind::WireTrouble)) {
            all += text + "\n";
        }
        return all;
    }

    Port* port = nullptr;
};

}  // namespace sluice::testing
