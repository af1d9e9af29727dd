// A 2-D laser scan with a door interlock. This is the application: it links `sluice` alone, and runs on any ports.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "drivers/laser_driver.hpp"
#include "drivers/sensor_driver.hpp"
#include "drivers/stage_driver.hpp"

namespace scan {

using namespace std::chrono_literals;
using sluice::DeviceResult;
using sluice::Scope;

enum class Lanes { Any, Scans, Points };

constexpr auto lane_catalog(Lanes /*tag*/) {
    return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"), sluice::serial(Lanes::Scans, "scans"),
                               sluice::serial(Lanes::Points, "points")};
}

struct Hardware {
    sluice::Resident<drivers::StageDriver> stage;
    sluice::Resident<drivers::LaserDriver> laser;
    sluice::Resident<drivers::SensorDriver> detector;
    sluice::Resident<drivers::SensorDriver> door;  // channel 0 reads 1 while it is shut
};

struct Scanner {
    using Resources = Hardware;
};

struct Ports {
    sluice::Port* stage;  // with the axes X and Y
    sluice::Port* laser;
    sluice::Port* detector;
    sluice::Port* door;
};

inline constexpr std::int64_t stage_speed = 5000;

inline sluice::Builder<Scanner> scanner(Ports ports) {
    return sluice::Builder<Scanner>{}
        .declare(sluice::lanes<Lanes>())
        .declare(sluice::resident("stage", &Hardware::stage,
                                  [=] { return drivers::StageDriver{*ports.stage, {"X", "Y"}, stage_speed}; }))
        .declare(sluice::resident("laser", &Hardware::laser, [=] { return drivers::LaserDriver{*ports.laser}; }))
        .declare(
            sluice::resident("detector", &Hardware::detector, [=] { return drivers::SensorDriver{*ports.detector}; }))
        .declare(sluice::resident("door", &Hardware::door, [=] { return drivers::SensorDriver{*ports.door}; }));
}

// Submit it detached, beside the scans and not beneath one, so that no drain or cleanup stands between it and the
// shutter. A door that cannot be read counts as open. The latch stays until a scan is started with the door shut.
struct Interlock {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = sluice::Duration::max()};

    static bool door_is_shut(Scope& scope) {
        return scope.within(50ms, [](Scope& inner) {
            return inner.resources<Scanner>().door.call(inner, drivers::Measure{});
        }) == 1;
    }

    static DeviceResult<> attempt(Scope& scope) {
        const auto& laser = scope.resources<Scanner>().laser;
        sluice::Periodic poll{"door poll", 50ms};
        for (;;) {
            SLUICE_TRY(poll.next(scope));
            if (!door_is_shut(scope) && !scope.marked() && !laser.status().get().latched) {
                scope.note("interlock tripped");
                SLUICE_TRY(drivers::close_shutter<sluice::Urgency::Latches>(scope, laser));
            }
        }
    }
};

struct Point {
    std::int64_t x = 0;
    std::int64_t y = 0;
};

inline DeviceResult<> go_to(Scope& scope, Point point) {
    const auto& stage = scope.resources<Scanner>().stage;
    SLUICE_TRY(stage.call(scope, drivers::MoveTo{point.x, 0}));
    SLUICE_TRY(stage.call(scope, drivers::MoveTo{point.y, 1}));
    SLUICE_TRY(drivers::wait_for_rest(scope, stage, point.x, 0));
    return drivers::wait_for_rest(scope, stage, point.y, 1);
}

struct MeasurePoint {
    static constexpr auto lane = Lanes::Points;
    static constexpr sluice::Policy policy{.timeout = 10s, .retries = 3, .backoff = {.base = 100ms, .cap = 1s}};
    static constexpr bool idempotent = true;  // every move is absolute
    static constexpr auto cleanup_timeout = 1min;

    Point point;
    bool asked_to_open = false;

    DeviceResult<std::int64_t> attempt(Scope& scope) {
        const Hardware& hardware = scope.resources<Scanner>();
        SLUICE_TRY(go_to(scope, point));
        asked_to_open = true;  // before the call, whose outcome may never be known
        SLUICE_TRY(hardware.laser.call(scope, drivers::OpenShutter{}));
        const std::int64_t reading = SLUICE_TRY(hardware.detector.call(scope, drivers::Measure{}));
        // The interlock may have closed the shutter in the middle of that.
        if (hardware.laser.status().get().latched) {
            return std::unexpected(
                sluice::DeviceError{sluice::Trouble::Latched, sluice::Effect::Rejected, "the door opened"});
        }
        return reading;
    }

    DeviceResult<> cleanup(Scope& scope) {
        const bool maybe_open = std::exchange(asked_to_open, false);
        return maybe_open ? drivers::close_shutter(scope, scope.resources<Scanner>().laser) : DeviceResult<>{};
    }

    static bool repeatable(const sluice::DeviceError& error) { return error.trouble != sluice::Trouble::Latched; }
};

struct Grid {
    std::int64_t columns = 3;
    std::int64_t rows = 2;
    std::int64_t pitch = 200;

    [[nodiscard]] std::int64_t size() const { return columns * rows; }

    // Every other row runs backwards, which spares the way back.
    [[nodiscard]] Point operator[](std::int64_t index) const {
        const std::int64_t row = index / columns;
        const std::int64_t column = row % 2 == 0 ? index % columns : columns - 1 - (index % columns);
        return {(column + 1) * pitch, (row + 1) * pitch};
    }
};

// Lifts the interlock's latch if the door is shut, and brings the laser up.
inline DeviceResult<> prepare_laser(Scope& scope) {
    const auto& laser = scope.resources<Scanner>().laser;
    if (Interlock::door_is_shut(scope)) {
        laser.reset();
    }
    return laser.call(scope, drivers::SetPower{25});
}

// Gives the readings in the grid's order.
struct Scan {
    static constexpr auto name = "scan";
    static constexpr auto lane = Lanes::Scans;
    static constexpr bool idempotent = true;
    static constexpr sluice::Policy policy{.timeout = 1h};
    static constexpr auto cleanup_timeout = 1min;

    Grid grid{};

    DeviceResult<std::vector<std::int64_t>> attempt(Scope& scope) const {
        SLUICE_TRY(prepare_laser(scope));
        std::vector<std::int64_t> image;
        for (std::int64_t index = 0; index < grid.size(); ++index) {
            image.push_back(SLUICE_TRY(scope.submit(MeasurePoint{grid[index]}).await()));
        }
        return image;
    }

    // Parking is slow, and optional: the instrument is safe without it.
    static DeviceResult<> cleanup(Scope& scope) {
        if (!scope.within(20s, [](Scope& inner) { return go_to(inner, {.x = -2000, .y = 0}); })) {
            scope.note("not parked");
        }
        return {};
    }
};

// The overnight test: switches the instrument off and on, and scans, again and again. Gives the scans that succeeded.
struct Endurance {
    static constexpr auto name = "endurance";
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 24h};

    drivers::TextLine relay;
    sluice::Duration period;
    int rounds;

    DeviceResult<int> attempt(Scope& scope) const {
        SLUICE_TRY(relay.port().connect(scope));
        sluice::Periodic timer{"endurance round", period, scope.now()};
        int good = 0;
        for (int round = 0; round < rounds; ++round) {
            SLUICE_TRY(timer.next(scope));
            SLUICE_TRY(relay.command(scope, "CYCLE"));
            // A resident learns of the power cycle from its first call, and a retry finds it set up again.
            const sluice::Policy patient{.timeout = 1h, .retries = 2, .backoff = {.base = 1s, .cap = 5s}};
            good += scope.submit(sluice::job(Scan{}).under(patient)).await() ? 1 : 0;
        }
        return good;
    }
};

}  // namespace scan
