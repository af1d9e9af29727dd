// The scan again, but with each reading in the journal, so that it goes on after a power cut from where it was.
#pragma once

#include <string>
#include <vector>

#include "scan.hpp"

namespace scan {

struct ScanOrdered {
    static constexpr bool is_command = true;

    std::string sample;
    Grid grid;
};

// Its cause is the scan's ScanOrdered entry.
struct PointMeasured {
    std::int64_t index;
    std::int64_t reading;
};

struct ScanFinished {
    using outcome_of = ScanOrdered;
};

inline sluice::Builder<Scanner> resumable_scanner(Ports ports, sluice::Storage& storage) {
    return scanner(ports).declare(
        sluice::journal<Scanner, ScanOrdered, PointMeasured, ScanFinished>().stored_in(storage));
}

// Submit it again for the same sample after a reboot, and it measures only what is missing. Measuring harms nothing,
// so a point needs no command of its own: one whose reading was lost is simply measured again.
struct ResumableScan : Scan {
    std::string sample;

    DeviceResult<std::vector<std::int64_t>> attempt(Scope& scope) const {
        const sluice::Recorded<ScanOrdered> order = SLUICE_TRY(find_or_place_order(scope));
        const auto journal = scope.journal<Scanner>().caused_by(order.position);
        std::vector<std::int64_t> image;
        bool finished = false;
        for (const sluice::Entry& entry : journal.family(order.position)) {
            if (const auto point = entry.as<PointMeasured>()) {
                image.push_back(point->reading);
            }
            finished = finished || entry.is<ScanFinished>();
        }
        if (!finished) {
            sluice::sometimes(scope, !image.empty(), "a scan goes on from where it was");
            SLUICE_TRY(prepare_laser(scope));
            for (auto index = std::ssize(image); index < order.value.grid.size(); ++index) {
                auto measure = sluice::job(MeasurePoint{order.value.grid[index]}).caused_by(order.position);
                image.push_back(SLUICE_TRY(scope.submit(std::move(measure)).await()));
                // The stage moves on while the disk syncs.
                SLUICE_TRY(journal.record(PointMeasured{.index = index, .reading = image.back()}));
            }
            SLUICE_TRY(journal.record(ScanFinished{}));
        }
        SLUICE_TRY(journal.flush());
        return image;
    }

private:
    sluice::Result<sluice::Recorded<ScanOrdered>> find_or_place_order(Scope& scope) const {
        const auto journal = scope.journal<Scanner>();
        for (const auto& order : journal.all<ScanOrdered>()) {
            if (order.value.sample == sample) {
                return order;
            }
        }
        const ScanOrdered order{.sample = sample, .grid = grid};
        const sluice::Position position = SLUICE_TRY(journal.commit(order));
        return sluice::Recorded<ScanOrdered>{position, scope.cause(), order};
    }
};

}  // namespace scan
