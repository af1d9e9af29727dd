// A sensor with numbered channels, which answers one request at a time. A reply does not say what was asked.
//
//     READ c     the value of channel c, as a whole number, once `integration` has passed
//     STREAM ms  OK; from then on, the unsolicited line "! value" for channel 0 at that period; 0 ends it; volatile
//     ECHO t     ECHO t          anything else: ERR
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <sluice/device.hpp>
#include <sluice/models/words.hpp>

namespace sluice::models {

struct Sensor {
    /// The true value of a channel. It is asked at the end of each measurement.
    std::function<double(std::int64_t channel)> truth = [](std::int64_t /*channel*/) { return 0; };
    Duration integration{};
    std::int64_t measurements = 0;  ///< persistent
    std::int64_t stream = 0;        ///< counts the STREAM requests
    Duration stream_period{};       ///< zero while it does not stream

    static bool waits_its_turn(std::string_view /*line*/) { return true; }

    void receive(Device& device, std::string_view line) {
        Words words{line};
        const std::string_view verb = words.next();
        const std::optional<std::int64_t> number = words.number();
        if (verb == "READ" && number && integration == Duration{}) {
            device.reply(measure(device, *number));
        } else if (verb == "READ" && number) {
            device.after(integration, [this, &device, channel = *number] { device.reply(measure(device, channel)); });
        } else if (verb == "STREAM" && number >= 0) {
            ++stream;
            stream_period = std::chrono::milliseconds{*number};
            device.reply("OK\n");
            if (number > 0) {
                keep_streaming(device);
            }
        } else {
            device.reply(verb == "ECHO" ? std::string{line} + "\n" : "ERR\n");
        }
    }

    void power_cycle() { stream_period = {}; }

    /// A stream's measurements are left out, because a rig waits at its end until no device's state changes.
    [[nodiscard]] std::string describe() const {
        return stream_period > Duration{} ? "stream = every " + to_string(stream_period)
                                          : "stream = off, measurements = " + std::to_string(measurements);
    }

private:
    std::string measure(Device& device, std::int64_t channel) {
        ++measurements;
        return std::to_string(static_cast<std::int64_t>(device.sense(truth(channel), std::to_string(channel)))) + "\n";
    }

    void keep_streaming(Device& device) {
        device.after(stream_period, [this, &device, mine = stream] {
            if (mine == stream) {
                device.reply("! " + measure(device, 0));
                keep_streaming(device);
            }
        });
    }
};

}  // namespace sluice::models
