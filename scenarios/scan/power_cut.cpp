// The scan loses power, perhaps several times. `sweep` with `Sweep::Crash` tries that after every step.
#include "instrument.hpp"
#include "power_cuts.hpp"
#include "resumable_scan.hpp"

namespace scan::power_cut {

SLUICE_SCENARIO("scan/power-cut", sim) {
    const auto& instrument = sim.make<Instrument>(sim);
    power_cuts::allow(sim, 0.003, 100ms);
    sim.boot(resumable_scanner(instrument.ports, sluice::disk_named(sim, "disk"))).value();
    const auto image = power_cuts::see_through<Scanner>(sim, [&] {
        sim.submit(Interlock{});
        return sim.submit(ResumableScan{{}, "wafer 7"});
    });
    sluice::always(sim, !instrument.laser.open, "the shutter is closed once the scan has answered");

    // What counts is what the disk holds.
    sim.reboot().value();
    const auto journal = sim.journal<Scanner>();
    const auto points = journal.all<PointMeasured>();
    const Grid grid;
    bool each_once = image && std::ssize(*image) == grid.size() && std::ssize(points) == grid.size();
    for (std::int64_t index = 0; each_once && index < grid.size(); ++index) {
        const std::int64_t truth = Instrument::brightness_at(grid[index]);
        each_once =
            points[index].value.index == index && points[index].value.reading == truth && (*image)[index] == truth;
    }
    sluice::always(sim, each_once, "every point is recorded once, with its true reading");
    sluice::always(sim, journal.all<ScanFinished>().size() == 1 && journal.unanswered().empty(),
                   "the scan is finished once");
}

}  // namespace scan::power_cut
