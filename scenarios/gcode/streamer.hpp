// A G-code streamer for a GRBL controller. This is the application: it links `sluice` alone, and runs on any port and
// listener. docs/streaming.md explains it.
//
//     sluice::SerialPort port{"grbl", path, {.baud = 115'200}};
//     sluice::TcpListener listener{"console", "127.0.0.1", 5000};
//     gcode::Machine machine{port, gcode::Program::parse(text).value()};
//     sluice::Runtime runtime;
//     runtime.boot(gcode::application().declare(sluice::stop_on_signals())).value();
//     const auto ended = runtime.settle(runtime.submit(gcode::Streamer{{}, &machine, &listener}));
#pragma once

#include <sluice/sluice.hpp>

#include "console.hpp"
#include "driver.hpp"
#include "machine.hpp"

namespace gcode {

inline sluice::Builder<> application() { return sluice::Builder<>{}.declare(sluice::lanes<Lanes>()); }

// Runs until it is cancelled. It answers `CleanupFailed` if it could not then confirm that the machine has stopped.
struct Streamer : Service {
    Machine* machine;
    sluice::PortListener* listener;

    // Without the console nobody could abort, so its end stops the machine too.
    DeviceResult<> attempt(Scope& scope) const {
        auto driver = scope.submit(Driver{{}, machine});
        auto console = scope.submit(Console{{}, machine, listener});
        const bool driver_ended = SLUICE_TRY(sluice::wait_any(scope, driver, console)) == 0;
        return driver_ended ? driver.take() : console.take();
    }
};

}  // namespace gcode
