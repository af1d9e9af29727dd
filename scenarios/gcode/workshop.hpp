// The simulated machine that the streamer runs on, a part to cut, and a way to see the controller's buffer overrun.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <sluice/sim.hpp>

#include "grbl_model.hpp"

namespace gcode {

// A zigzag whose moves take about 100 ms each. From 22 moves on, it fills both the planner and the receive buffer.
struct Zigzag {
    int moves = 30;

    [[nodiscard]] std::vector<std::string> lines() const {
        std::vector<std::string> all;
        for (int move = 1; move <= moves; ++move) {
            all.push_back("G1X" + std::to_string(move) + ".000Y" + std::to_string(move % 2) + ".000F850\n");
        }
        return all;
    }

    [[nodiscard]] std::string source() const {
        std::string text = "G21 G90 (careful! this comment has a feed hold in it)\nM3 S1000\n";
        for (const std::string& line : lines()) {
            text += line;
        }
        return text;
    }

    [[nodiscard]] std::vector<Grbl::Point> path() const {
        std::vector<Grbl::Point> points;
        for (int move = 1; move <= moves; ++move) {
            points.push_back({static_cast<double>(move), static_cast<double>(move % 2)});
        }
        return points;
    }
};

// Make it with `sim.make<OverrunCheck>(sim)`.
class OverrunCheck final : public sluice::EventSink {
public:
    explicit OverrunCheck(sluice::Simulation& sim) {
        sim.observe(*this);
        sim.always("the controller's buffer never overruns", [this] { return !overrun_; });
    }

    void record(const sluice::Event& event, const sluice::Caption& /*caption*/) override {
        overrun_ = overrun_ || (event.kind == sluice::EventKind::WireTrouble && event.code == 1);
    }

private:
    bool overrun_ = false;
};

inline sluice::Link& grbl_link(sluice::Simulation& sim) { return sim.serial_link("grbl", {.baud = 115'200}); }

}  // namespace gcode
