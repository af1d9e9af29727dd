// A simulated device for tests of ports, residents and faults, and a way to talk to it.
#pragma once

#include <string>
#include <vector>

#include <sluice/device.hpp>
#include <sluice/fault.hpp>
#include <sluice/port.hpp>

#include "rig.hpp"

template <>
struct doctest::StringMaker<sluice::DeviceError> {
    static String convert(const sluice::DeviceError& error) {
        return (error.message + " (" + std::string{to_string(error.effect)} + ")").c_str();
    }
};

namespace sluice::testing {

using Texts = std::vector<std::string>;

// Does each request 10 ms after it came, or 10 s for one that begins with "long", and sends it back.
struct Parrot {
    Texts done{};
    int power_cycles = 0;

    void receive(Device& device, std::string_view line) {
        device.after(line.starts_with("long") ? Duration{10s} : Duration{10ms},
                     [this, &device, text = std::string{line}] {
                         done.push_back(text);
                         device.reply(text + "\n");
                     });
    }

    void power_cycle() { ++power_cycles; }
};

inline DeviceResult<std::string> ask(Scope& scope, Port& port, const std::string& request, Duration limit = 1s) {
    return port.exchange(scope, request + "\n", Framing::delimited(), limit);
}

// "timed out, outcome unknown", or "done".
template <class O>
std::string fate(const DeviceResult<O>& result) {
    return result
               ? "done"
               : std::string{to_string(result.error().trouble)} + ", " + std::string{to_string(result.error().effect)};
}

inline Texts texts_of(const Events& events, EventKind kind) {
    Texts texts;
    for (const Seen& seen : events.of(kind)) {
        texts.push_back(seen.text);
    }
    return texts;
}

// A Parrot called "bird", connected at 1 ms.
struct Wire : Rig {
    explicit Wire(const SimulationOptions& options = {.strategy = Strategy::Fifo}) : Rig(options) {
        REQUIRE(connect().has_value());
    }

    DeviceResult<> connect() {
        return run([&](Scope& scope) { return port.reconnect(scope); });
    }

    void send(const std::string& bytes) {
        CHECK(run([&](Scope& scope) { return port.write(scope, bytes); }).has_value());
    }

    // The reply, or the fate of the request.
    std::string say(const std::string& request, Duration limit = 1s) {
        const auto reply = run([&](Scope& scope) { return ask(scope, port, request, limit); });
        return reply ? *reply : fate(reply);
    }

    [[nodiscard]] Texts arrived() const { return texts_of(events, EventKind::Arrived); }

    Parrot& bird = sim.device<Parrot>("bird");
    Link& port = sim.link("bird");
};

inline const std::string silence = "timed out, outcome unknown";

}  // namespace sluice::testing
