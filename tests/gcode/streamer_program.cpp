// The G-code streamer as a production program. It links no simulator.
// Usage: streamer-program DEVICE G-CODE [RING]
//
// It prints the number of its port on 127.0.0.1, and exits with 0 if a signal has stopped it and the machine is at
// rest.
#include <chrono>
#include <cstdio>
#include <expected>

#include <sluice/flight_recorder.hpp>
#include <sluice/sluice.hpp>

#include "gcode/streamer.hpp"

int main(int count, char** words) {
    if (count != 3 && count != 4) {
        return 2;
    }
    sluice::SerialPort port{"grbl", words[1], {.baud = 115'200}};
    sluice::TcpListener listener{"console", "127.0.0.1", 0};
    gcode::Machine machine{port, gcode::Program::parse(words[2]).value()};
    machine.patience = std::chrono::minutes{1};  // the model shares a loaded machine with other tests

    sluice::FlightRecorder recorder{{.program = "streamer", .events = 900, .file = count == 4 ? words[3] : ""}};
    sluice::Runtime runtime{{.hold_limit = sluice::Duration::max()}};
    runtime.observe(recorder);
    runtime.boot(gcode::application().declare(sluice::stop_on_signals())).value();
    auto streamer = runtime.submit(gcode::Streamer{{}, &machine, &listener});
    while (!listener.listening() && !streamer.done()) {
        runtime.advance(std::chrono::milliseconds{1});
    }
    std::printf("%d\n", listener.port_number());
    std::fflush(stdout);
    return runtime.settle(streamer) == std::unexpected(sluice::Refusal::Cancelled) ? 0 : 1;
}
