// The simulated instrument that the scan runs on, with the properties that must hold of its true state.
#pragma once

#include <sluice/models/laser.hpp>
#include <sluice/models/sensor.hpp>
#include <sluice/models/stage.hpp>
#include <sluice/sim.hpp>

#include "scan.hpp"

namespace scan {

// Make it with `sim.make<Instrument>(sim)`.
struct Instrument {
    explicit Instrument(sluice::Simulation& sim)
        : x(sim.device<sluice::models::Stage>({"x", "stage"}, "X", 20ms)),
          y(sim.device<sluice::models::Stage>({"y", "stage"}, "Y", 20ms)),
          laser(sim.device<sluice::models::Laser>("laser")),
          ports{&sim.link("stage"), &sim.link("laser"), &sim.link("detector"), &sim.link("door")} {
        const auto light = [this](std::int64_t /*channel*/) {
            return laser.lit() && !x.moving && !y.moving ? brightness_at({x.position, y.position}) : 0;
        };
        sim.device<sluice::models::Sensor>("detector", light, 100ms);
        sim.device<sluice::models::Sensor>("door", [this](std::int64_t /*channel*/) { return door_open ? 0 : 1; });

        sim.never_for(250ms, "the shutter is open with the door open", [this] { return laser.open && door_open; });
        sim.always("the stage keeps to its speed", [this] { return !x.moving || x.speed <= stage_speed; }, "x");
        sim.always("the stage keeps to its speed", [this] { return !y.moving || y.speed <= stage_speed; }, "y");
    }

    // Each point has a different brightness, so a reading shows where it was taken.
    static std::int64_t brightness_at(Point point) { return point.x + (point.y * 1000); }

    sluice::models::Stage& x;
    sluice::models::Stage& y;
    sluice::models::Laser& laser;
    Ports ports;
    bool door_open = false;
};

// Switches the stage and the laser off and on. They are on USB, so their connections break too.
struct Relay {
    sluice::Simulation* sim;

    void receive(sluice::Device& device, std::string_view /*line*/) const {
        for (const char* const link : {"stage", "laser"}) {
            sim->inject(
                {.kind = sluice::FaultKind::ResetAndDisconnect, .at = link, .lasts = sluice::Lasting::window(500ms)});
        }
        device.after(600ms, [&device] { device.reply("OK\n"); });
    }
};

// The interlock polls the door at 20 Hz all the while.
inline void endure(sluice::Simulation& sim, sluice::Duration period, int rounds) {
    const Instrument& instrument = sim.make<Instrument>(sim);
    sim.device<Relay>("relay", &sim);
    sim.boot(scanner(instrument.ports)).value();
    sim.submit(Interlock{});
    const auto good = sim.settle(sim.submit(Endurance{drivers::TextLine{sim.link("relay")}, period, rounds}));
    sim.advance(sluice::Instant{period * rounds} > sim.now() ? sluice::Instant{period * rounds} - sim.now() : 0s);
    sluice::always(sim, good == rounds, "every scan succeeds after a power cycle");
    sluice::always(sim, !instrument.laser.open, "the shutter is closed in the morning");
}

}  // namespace scan
