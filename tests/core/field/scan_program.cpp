// The bundled scan as a production program. It links no simulator.
// Usage: scan-program FOLDER COLUMNS
//
// FOLDER holds the four serial devices. The flight recording is written there too, as scan.trace.
#include <cstdio>
#include <string>

#include <sluice/flight_recorder.hpp>
#include <sluice/sluice.hpp>

#include "scan/scan.hpp"

namespace sluice::testing::scan_program {

// On a loaded machine the door's reply can be late, which trips the interlock. So it starts only when a test asks.
struct InterlockOnRequest {
    using lanes = scan::Lanes;
    static constexpr Policy policy = scan::Interlock::policy;

    static DeviceResult<> attempt(Scope& scope) {
        SLUICE_TRY(wait_for_signal(scope, ProcessSignal::User1));
        return scope.submit(scan::Interlock{}).await();
    }
};

}  // namespace sluice::testing::scan_program

int main(int count, char** words) {
    if (count != 3) {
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
    auto builder = scan::scanner({&stage, &laser, &detector, &door});
    builder.declare(sluice::stop_on_signals()).declare(sluice::catch_signal(sluice::ProcessSignal::User1));
    runtime.boot(builder).value();
    runtime.submit(sluice::testing::scan_program::InterlockOnRequest{});
    const auto image = runtime.settle(runtime.submit(scan::Scan{grid}));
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
