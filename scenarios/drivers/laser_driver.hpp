// A driver for sluice::models::Laser.
#pragma once

#include <algorithm>

#include "text_line.hpp"

namespace drivers {

struct OpenShutter {};

// One short try. With `Latches`, nothing opens the shutter again until the resident is reset.
template <sluice::Urgency Rank = sluice::Urgency::Interrupts>
struct CloseShutter {
    static constexpr auto urgency = Rank;
};

// In percent. The laser takes it in steps, so the whole range takes 2 s.
struct SetPower {
    std::int64_t power;
};

class LaserDriver {
public:
    explicit LaserDriver(sluice::Port& port) : line_(port) {}

    // An urgent call has to wait for this, so it closes the shutter before anything that could take long.
    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(line_.port().reconnect(scope));
        SLUICE_TRY(line_.port().write(scope, "SH 0\n"));
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) const { return line_.get_in_step(scope); }

    DeviceResult<> serve(Scope& scope, OpenShutter /*call*/) const { return line_.command(scope, "SH 1", "SH 1"); }

    template <sluice::Urgency Rank>
    DeviceResult<> serve(Scope& scope, CloseShutter<Rank> /*call*/) const {
        return line_.insist(scope, "SH 0", "SH 0", 30ms);
    }

    DeviceResult<> serve(Scope& scope, SetPower set) const {
        const std::string status = SLUICE_TRY(line_.ask(scope, "STATUS"));
        sluice::models::Words words{status};
        words.next();
        const std::optional<std::int64_t> reported = words.number();
        if (!reported) {
            return sluice::garbled("STATUS was answered with " + status);
        }
        for (std::int64_t power = *reported; power != set.power;) {
            power = std::clamp(set.power, power - largest_step, power + largest_step);
            SLUICE_TRY(line_.command(scope, "PWR " + std::to_string(power)));
        }
        return {};
    }

private:
    static constexpr std::int64_t largest_step = 25;

    TextLine line_;
};

// Tries until the laser confirms it, or the scope is marked.
template <sluice::Urgency Rank = sluice::Urgency::Interrupts>
DeviceResult<> close_shutter(Scope& scope, const sluice::Resident<LaserDriver>& laser) {
    while (!laser.call(scope, CloseShutter<Rank>{})) {
        SLUICE_TRY(scope.sleep(10ms));
    }
    return {};
}

// Tries until the scope is marked. A damaged STATUS can make one try look done, so it takes two in a row.
inline DeviceResult<> ramp_down(Scope& scope, const sluice::Resident<LaserDriver>& laser) {
    while (!laser.call(scope, SetPower{0}) || !laser.call(scope, SetPower{0})) {
        SLUICE_TRY(scope.sleep(10ms));
    }
    return {};
}

}  // namespace drivers
