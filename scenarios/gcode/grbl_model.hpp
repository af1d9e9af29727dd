// A controller in the manner of GRBL 1.1, with two axes and a spindle. It knows G0, G1, G4, G21, G90, M3, M5 and `$X`.
// Moves have no acceleration, and a position is reported only at the end of each.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <sluice/sim.hpp>

namespace gcode {

class Grbl {
public:
    struct Point {
        double x = 0;
        double y = 0;
        friend bool operator==(const Point&, const Point&) = default;
    };

    static constexpr std::string_view real_time_bytes = "?!~\x18";
    static constexpr std::size_t planner_size = 15;

    // The true state.
    std::vector<Point> path;  // the end of each move that was completed
    bool spindle = false;
    bool locked = false;       // by an alarm
    bool needs_homing = true;  // it is locked whenever the power comes on
    int resets_in_motion = 0;  // each may have lost steps
    [[nodiscard]] bool moving() const { return motion_.pending() || braking_.pending(); }
    [[nodiscard]] bool safe() const { return !moving() && !spindle && planner_.empty(); }

    void start(sluice::Device& device) {
        device.configure({.buffer = 128, .real_time_bytes = std::string{real_time_bytes}});
        device.on_fault("limit-switch", [this, &device] { hit_limit(device); });
        device.on_line_change([&device](sluice::ControlLine line, bool asserted) {
            if (line == sluice::ControlLine::Dtr && asserted) {
                device.power_cycle();
            }
        });
        device.after(std::chrono::milliseconds{300}, [this, &device] { greet(device); });
    }

    void power_cycle() {
        locked = needs_homing;
        position_ = {};
        lost_position_ = false;
        forget_the_job();
        mode_ = Mode::Booting;
    }

    static bool waits_its_turn(std::string_view request) { return !is_real_time(request); }
    static std::string error_reply(std::string_view request) { return is_real_time(request) ? "" : "error:20\r\n"; }

    [[nodiscard]] std::string describe() const {
        const char* const mode = mode_ == Mode::Working   ? "working"
                                 : mode_ == Mode::Booting ? "booting"
                                                          : "awaits a reset";
        return "state = " + state() + ", spindle = " + (spindle ? "on" : "off") + ", x = " + shortest(position_.x) +
               ", y = " + shortest(position_.y) + ", feed = " + shortest(feed_) +
               ", moves planned = " + std::to_string(planner_.size()) +
               ", lines waiting = " + std::to_string(lines_.size()) +
               ", dwelling = " + (dwell_.pending() ? "yes" : "no") + ", firmware = " + mode +
               ", resets in motion = " + std::to_string(resets_in_motion);
    }

    void receive(sluice::Device& device, std::string_view request) {
        if (request == "\x18" && mode_ != Mode::Booting) {
            reset(device);
        } else if (mode_ != Mode::Working) {
            device.reply("");
        } else if (request == "?") {
            device.reply(report());
        } else if (is_real_time(request)) {
            request == "!" ? hold(device) : resume(device);
        } else {
            lines_.push_back(device.keep());
            take_lines(device);
        }
    }

private:
    enum class Mode { Booting, Working, AwaitsReset };

    struct Move {
        Point to;
        sluice::Duration left;
    };

    struct Block {
        Point to;
        double feed;
        int error = 0;
        bool moves = false;
        bool dwells = false;
        bool rapid = false;
        double seconds = 0;
        double m_code = 0;
    };

    static bool is_real_time(std::string_view request) {
        return request.size() == 1 && real_time_bytes.contains(request);
    }

    static std::string shortest(double value) {
        std::array<char, 32> digits{};
        return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
    }

    static sluice::Duration seconds(double count) {
        return std::chrono::duration_cast<std::chrono::nanoseconds>(
            std::chrono::duration<double>{std::min(count, 3600.0)});
    }

    [[nodiscard]] std::string state() const {
        if (locked) {
            return "Alarm";
        }
        if (held_) {
            return braking_.pending() ? "Hold:1" : "Hold:0";
        }
        return planner_.empty() ? "Idle" : "Run";
    }

    [[nodiscard]] std::string report() const {
        const auto text = [](double value) {
            std::string digits = std::to_string(value);
            return digits.erase(digits.size() - 3);
        };
        return "<" + state() + "|MPos:" + text(position_.x) + "," + text(position_.y) +
               ",0.000|FS:" + std::to_string(moving() ? std::lround(feed_) : 0) + (spindle ? ",1000" : ",0") + ">\r\n";
    }

    void greet(sluice::Device& device) {
        mode_ = Mode::Working;
        if (std::exchange(lost_position_, false)) {
            device.push("ALARM:3\r\n");
        }
        device.push("\r\nGrbl 1.1h ['$' for help]\r\n");
        if (locked) {
            device.push("[MSG:'$H'|'$X' to unlock]\r\n");
        }
    }

    void forget_the_job() {
        stop_dead();
        held_ = false;
        feed_ = 0;
    }

    void reset(sluice::Device& device) {
        lost_position_ = moving();
        locked = locked || lost_position_;
        resets_in_motion += lost_position_ ? 1 : 0;
        forget_the_job();
        device.discard_input();
        greet(device);
    }

    // After a hard limit it answers nothing, not even `?`, until it is reset.
    void hit_limit(sluice::Device& device) {
        if (mode_ == Mode::Working) {
            stop_dead();
            locked = true;
            mode_ = Mode::AwaitsReset;
            device.push("ALARM:1\r\n");
            device.push("[MSG:Reset to continue]\r\n");
        }
    }

    void stop_dead() {
        for (sluice::Device::Timer* const timer : {&motion_, &braking_, &dwell_}) {
            std::exchange(*timer, {}).cancel();
        }
        planner_.clear();
        lines_.clear();
        spindle = false;
    }

    // A hold leaves the spindle on.
    void hold(sluice::Device& device) {
        if (locked || std::exchange(held_, true) || !motion_.pending()) {
            return;
        }
        planner_.front().left = move_ends_ - device.now();
        std::exchange(motion_, {}).cancel();
        braking_ = device.timer(std::chrono::milliseconds{50}, [this] { braking_ = {}; });
    }

    void resume(sluice::Device& device) {
        if (!braking_.pending() && std::exchange(held_, false)) {
            move_on(device);
        }
    }

    void move_on(sluice::Device& device) {
        if (held_ || motion_.pending() || planner_.empty()) {
            return;
        }
        move_ends_ = device.now() + planner_.front().left;
        motion_ = device.timer(planner_.front().left, [this, &device] {
            motion_ = {};
            position_ = path.emplace_back(planner_.front().to);
            planner_.pop_front();
            move_on(device);
            take_lines(device);
        });
    }

    [[nodiscard]] Point planned_end() const { return planner_.empty() ? position_ : planner_.back().to; }

    [[nodiscard]] Block parse(std::string_view line) const {
        Block block{.to = planned_end(), .feed = feed_, .error = locked ? 9 : 0};
        while (block.error == 0 && !line.empty()) {
            double value = 0;
            const char letter = line.front();
            const auto read = std::from_chars(line.begin() + 1, line.end(), value, std::chars_format::fixed);
            line = {read.ptr, line.end()};
            if (letter < 'A' || letter > 'Z') {
                block.error = 1;
            } else if (read.ec != std::errc{} || !std::isfinite(value)) {
                block.error = 2;
            } else if (letter == 'X' || letter == 'Y') {
                (letter == 'X' ? block.to.x : block.to.y) = value;
                block.moves = true;
            } else if (letter == 'F' || letter == 'P') {
                (letter == 'F' ? block.feed : block.seconds) = value;
                block.error = value < 0 ? 4 : 0;
            } else if (letter == 'G' && (value == 0 || value == 1 || value == 4 || value == 21 || value == 90)) {
                block.rapid = block.rapid || value == 0;
                block.dwells = block.dwells || value == 4;
            } else if (letter == 'M' && (value == 3 || value == 5)) {
                block.m_code = value;
            } else if (letter != 'N' && letter != 'S') {
                block.error = 20;
            }
        }
        block.error = block.error == 0 && block.moves && !block.rapid && block.feed == 0 ? 22 : block.error;
        return block;
    }

    // A move is acknowledged when it enters the planner. The spindle and a dwell wait until the planner is empty.
    void take_lines(sluice::Device& device) {
        while (!lines_.empty() && !dwell_.pending()) {
            const Block block = parse(lines_.front().text());
            const std::size_t room_for = block.dwells || block.m_code != 0 ? 1 : planner_size;
            if (block.error == 0 && planner_.size() >= room_for) {
                return;
            }
            const sluice::Device::Request line = lines_.front();
            lines_.pop_front();
            line.resume([&] { run(device, line.text(), block); });
        }
    }

    void run(sluice::Device& device, std::string_view line, const Block& block) {
        if (line == "$X") {
            return device.reply(std::exchange(locked, false) ? "[MSG:Caution: Unlocked]\r\nok\r\n" : "ok\r\n");
        }
        if (block.error != 0) {
            return device.reply("error:" + std::to_string(block.error) + "\r\n");
        }
        feed_ = block.feed;
        spindle = block.m_code == 0 ? spindle : block.m_code == 3;
        if (block.dwells) {
            dwell_ = device.timer(seconds(block.seconds), [this, &device] {
                dwell_ = {};
                device.reply("ok\r\n");
                take_lines(device);
            });
            return;
        }
        device.reply("ok\r\n");
        if (block.moves) {
            const Point from = planned_end();
            constexpr double rapid_feed = 6000;
            const Point way{block.to.x - from.x, block.to.y - from.y};
            const double distance = std::sqrt((way.x * way.x) + (way.y * way.y));  // unlike hypot, the same on any CPU
            planner_.push_back({block.to, seconds(60 * distance / (block.rapid ? rapid_feed : feed_))});
            move_on(device);
        }
    }

    Mode mode_ = Mode::Booting;
    std::deque<sluice::Device::Request> lines_;
    std::deque<Move> planner_;
    Point position_;
    double feed_ = 0;  // mm a minute
    bool held_ = false;
    bool lost_position_ = false;
    sluice::Instant move_ends_;
    sluice::Device::Timer motion_;
    sluice::Device::Timer braking_;
    sluice::Device::Timer dwell_;
};

}  // namespace gcode
