// A laser with a shutter. A power cycle closes the shutter and sets the power to 0.
//
//     SH 1, SH 0   the same line back, once the shutter has moved, which takes 8 ms; these do not wait their turn
//     PWR p        OK once the power has settled at p percent, which takes 500 ms; ERR for a step of more than 25
//     STATUS       OPEN p or CLOSED p
//     ECHO t       ECHO t          anything else: ERR
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <sluice/device.hpp>
#include <sluice/models/words.hpp>

namespace sluice::models {

struct Laser {
    static constexpr std::int64_t largest_step = 25;

    bool open = false;
    std::int64_t power = 0;
    std::int64_t openings = 0;  ///< persistent
    std::int64_t shutter_commands = 0;

    [[nodiscard]] bool lit() const { return open && power > 0; }

    static bool waits_its_turn(std::string_view line) { return !line.starts_with("SH "); }

    void receive(Device& device, std::string_view line) {
        Words words{line};
        const std::string_view verb = words.next();
        const std::optional<std::int64_t> number = words.number();
        if (line == "SH 0" || line == "SH 1") {
            move_shutter(device, line == "SH 1");
        } else if (verb == "PWR" && number >= 0 && number <= 100 && std::abs(*number - power) <= largest_step) {
            const auto step = static_cast<std::int64_t>(device.portion(static_cast<double>(*number - power)));
            device.after(std::chrono::milliseconds{500}, [this, &device, step] {
                power += step;
                device.reply("OK\n");
            });
        } else if (verb == "STATUS") {
            const auto reported = static_cast<std::int64_t>(device.sense(static_cast<double>(power)));
            device.reply((open ? "OPEN " : "CLOSED ") + std::to_string(reported) + "\n");
        } else {
            device.reply(verb == "ECHO" ? std::string{line} + "\n" : "ERR\n");
        }
    }

    void power_cycle() {
        open = false;
        power = 0;
    }

    [[nodiscard]] std::string describe() const {
        return (open ? "shutter = open, power = " : "shutter = closed, power = ") + std::to_string(power) +
               "%, openings = " + std::to_string(openings);
    }

private:
    void move_shutter(Device& device, bool wanted) {
        device.after(std::chrono::milliseconds{8}, [this, &device, wanted, command = ++shutter_commands] {
            if (command == shutter_commands) {  // a later command supersedes this one
                openings += wanted && !open ? 1 : 0;
                open = wanted;
            }
            device.reply(wanted ? "SH 1\n" : "SH 0\n");
        });
    }
};

}  // namespace sluice::models
