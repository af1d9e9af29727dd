// One axis of a motion stage. Positions are in micrometres. With an `address`, each request begins with it, so that
// several axes can share a link.
//
//     MOVE p    OK at once; the motion begins up to `start_lag` later
//     STEP d    relative; DONE when the motion ends, or HALTED
//     GOAL p    as MOVE, but the reply is GOAL id, after 200 ms
//     CANCEL id OK; ends that goal's motion
//     STOP      OK                 ABORT    ABORTED      these two do not wait their turn
//     SPEED v   OK; in micrometres a second; volatile
//     SPEED?    the speed
//     STATUS    IDLE p or MOVING p
//     ECHO t    ECHO t             anything else: ERR
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <sluice/device.hpp>
#include <sluice/models/words.hpp>

namespace sluice::models {

struct Stage {
    static constexpr std::int64_t default_speed = 10'000;

    std::string address{};
    Duration start_lag{};       ///< until the motion begins, STATUS still says IDLE
    std::int64_t position = 0;  ///< persistent; it advances in strides of 100 ms
    std::int64_t travelled = 0;
    std::int64_t speed = default_speed;
    bool moving = false;
    bool commanded = false;   ///< it is moving, or is about to
    std::int64_t motion = 0;  ///< counts the starts and stops, and is the id of a goal
    int aborts = 0;

    [[nodiscard]] bool accepts(std::string_view line) const { return address.empty() || Words{line}.next() == address; }
    static bool waits_its_turn(std::string_view line) { return !line.ends_with("STOP") && !line.ends_with("ABORT"); }

    void receive(Device& device, std::string_view line) {
        Words words{line.substr(std::min(line.size(), address.empty() ? 0 : address.size() + 1))};
        const std::string_view verb = words.next();
        const std::string_view argument = words.rest();
        const std::optional<std::int64_t> number = words.number();
        if (verb == "STATUS") {
            const auto reported = static_cast<std::int64_t>(device.sense(static_cast<double>(position)));
            device.reply((moving ? "MOVING " : "IDLE ") + std::to_string(reported) + "\n");
        } else if (verb == "ECHO") {
            device.reply("ECHO " + std::string{argument} + "\n");
        } else if (verb == "STOP" || verb == "ABORT" || (verb == "CANCEL" && number)) {
            aborts += verb == "ABORT" ? 1 : 0;
            if (verb != "CANCEL" || number == motion) {
                halt();
            }
            device.reply(verb == "ABORT" ? "ABORTED\n" : "OK\n");
        } else if (verb == "SPEED" && number > 0) {
            speed = *number;
            device.reply("OK\n");
        } else if (verb == "SPEED?") {
            device.reply(std::to_string(speed) + "\n");
        } else if (verb == "MOVE" && number) {
            set_off(device, *number - position, false);
            device.reply("OK\n");
        } else if (verb == "STEP" && number) {
            set_off(device, *number, true);
        } else if (verb == "GOAL" && number) {
            set_off(device, *number - position, false);
            device.after(std::chrono::milliseconds{200},
                         [&device, id = motion] { device.reply("GOAL " + std::to_string(id) + "\n"); });
        } else {
            device.reply("ERR\n");
        }
    }

    void power_cycle() {
        halt();
        speed = default_speed;
    }

    [[nodiscard]] std::string describe() const {
        const char* const doing = moving ? "moving" : commanded ? "about to start" : "at rest";
        return "position = " + std::to_string(position) + ", speed = " + std::to_string(speed) + ", motion = " + doing +
               ", travelled = " + std::to_string(travelled) + ", aborts = " + std::to_string(aborts);
    }

private:
    void halt() {
        ++motion;
        moving = commanded = false;
    }

    void set_off(Device& device, std::int64_t distance, bool tell) {
        halt();
        commanded = true;
        const auto way = static_cast<std::int64_t>(device.portion(static_cast<double>(distance)));
        const auto lag = start_lag > Duration{} ? device.random(static_cast<std::uint64_t>(start_lag.count())) : 0;
        stride(device, Duration{static_cast<std::int64_t>(lag)}, 0, way, tell);
    }

    // Covers `length` of the remaining distance `way`, once `time` has passed.
    void stride(Device& device, Duration time, std::int64_t length, std::int64_t way, bool tell) {
        device.after(time, [this, &device, length, left = way - length, tell, id = motion] {
            if (id == motion) {
                position += length;
                travelled += std::abs(length);
                moving = commanded = left != 0;
            }
            if (id == motion && moving) {
                const std::int64_t next = std::clamp(left, -((speed + 9) / 10), (speed + 9) / 10);
                stride(device, Duration{std::abs(next) * 1'000'000'000 / speed}, next, left, tell);
            } else if (tell) {
                device.reply(id == motion ? "DONE\n" : "HALTED\n");
            }
        });
    }
};

}  // namespace sluice::models
