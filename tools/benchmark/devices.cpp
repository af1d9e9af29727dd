// The scan's overnight loop, with its interlock polling the door at 20 Hz.
#include "../../scenarios/scan/instrument.hpp"
#include "benchmark.hpp"

namespace sluice::benchmark::devices {

using namespace std::chrono_literals;

SLUICE_BENCHMARK("devices/eight-hours") {
    Report night;
    const double took =
        seconds_for([&] { night = run({"night", [](Simulation& sim) { scan::endure(sim, 30min, 16); }}); });
    require(night.verdict == Verdict::Passed, night.message);
    require(night.elapsed >= 8h && night.steps > 8ULL * 3600 * 20 * 4, "the door was polled for eight hours");
    report("eight simulated hours", took, "s");
}

}  // namespace sluice::benchmark::devices
