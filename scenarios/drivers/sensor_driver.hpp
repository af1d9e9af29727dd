// A driver for sluice::models::Sensor.
#pragma once

#include "text_line.hpp"

namespace drivers {

struct Measure {
    static constexpr bool query = true;
    std::int64_t channel = 0;
    Duration limit = 1s;
};

class SensorDriver {
public:
    explicit SensorDriver(sluice::Port& port) : line_(port) {}

    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(line_.port().reconnect(scope));
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) const { return line_.get_in_step(scope); }

    DeviceResult<std::int64_t> serve(Scope& scope, const Measure& measure) const {
        return line_.ask_number(scope, "READ " + std::to_string(measure.channel), measure.limit);
    }

private:
    TextLine line_;
};

}  // namespace drivers
