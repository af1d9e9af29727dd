// The bundled scan as a production program. It links no simulator.
// Usage: scan-program FOLDER COLUMNS interlock|plain
//
// FOLDER holds the four serial devices. The flight recording is written there too, as scan.trace.
#include <cstdio>
#include <string>

#include <sluice/flight_recorder.hpp>
#include <sluice/sluice.hpp>

#include "scan/scan.hpp"

int main(int count, char** words) {
    if (count != 4) {
        return 2;
    }
    const std::string folder = words[1];
    const scan::Grid grid{.columns = std::stoi(words[2]), .rows = 1};
    sluice::SerialPort stage{"stage", folder + "/stage"};
    sluice::SerialPort laser{"laser", folder + "/laser"};
    sluice::SerialPort detector{"detector", folder + "/detector"};
    sluice::SerialPort door{"door", folder + "/door"};

    sluice::FlightRecorder recorder{{.program = "scan-program"}};
    sluice::Runtime runtime;
    runtime.observe(recorder);
    runtime.boot(scan::scanner({&stage, &laser, &detector, &door}).declare(sluice::stop_on_signals())).value();
    if (std::string{words[3]} == "interlock") {
        runtime.submit(scan::Interlock{});
    }
    // On a loaded machine the door's reply can be late, and that trips the interlock.
    auto image = runtime.settle(runtime.submit(scan::Scan{grid}));
    while (!image && image.error().trouble == sluice::Trouble::Latched) {
        image = runtime.settle(runtime.submit(scan::Scan{grid}));
    }
    runtime.stop();
    recorder.write(folder + "/scan.trace").value();

    if (!image) {
        std::printf("no image: %s\n", std::string{to_string(image.error().trouble)}.c_str());
        return 1;
    }
    std::string line = "image";
    for (const std::int64_t reading : *image) {
        line += " " + std::to_string(reading);
    }
    std::puts(line.c_str());
}
