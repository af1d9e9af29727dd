// A driver for sluice::models::Sensor.
#pragma once

#include "text_line.hpp"

namespace drivers {

struct Measure {
    static constexpr bool query = true;
    std::int64_t channel = 0;
    Duration limit = 1s;
};

// Reads twice, for a value that does not change between the readings.
struct MeasureTwice : Measure {};

class SensorDriver {
public:
    explicit SensorDriver(sluice::Port& port) : line_(port) {}

    [[nodiscard]] const TextLine& line() const { return line_; }

    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(line_.port().reconnect(scope));
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) const { return line_.get_in_step(scope); }

    DeviceResult<std::int64_t> serve(Scope& scope, const Measure& measure) const {
        return line_.ask_number(scope, "READ " + std::to_string(measure.channel), measure.limit);
    }

    DeviceResult<std::int64_t> serve(Scope& scope, const MeasureTwice& measure) const {
        return line_.ask_number_twice(scope, "READ " + std::to_string(measure.channel), measure.limit);
    }

private:
    TextLine line_;
};

// Also has the sensor stream channel 0, and hands those values to a subscriber, whenever they come.
class StreamingSensorDriver : public SensorDriver {
public:
    StreamingSensorDriver(sluice::Port& port, std::chrono::milliseconds period, sluice::Channel<std::int64_t>& values)
        : SensorDriver(port), period_(period), values_(&values) {}

    DeviceResult<> set_up(Scope& scope) const {
        SLUICE_TRY(SensorDriver::set_up(scope));
        SLUICE_TRY(line().port().write(scope, "STREAM " + std::to_string(period_.count()) + "\n"));
        return SLUICE_TRY(next_reply(scope, 1s)) == "OK" ? DeviceResult<>{} : sluice::garbled("it will not stream");
    }

    DeviceResult<> listen(Scope& scope) const {
        return sluice::garbled("nobody asked for " + SLUICE_TRY(next_reply(scope, 1h)));
    }

    DeviceResult<std::int64_t> serve(Scope& scope, const Measure& measure) const {
        SLUICE_TRY(line().port().write(scope, "READ " + std::to_string(measure.channel) + "\n"));
        const std::string reply = SLUICE_TRY(next_reply(scope, measure.limit));
        const auto value = sluice::models::Words{reply}.number();
        return value ? DeviceResult<std::int64_t>{*value} : sluice::garbled("a reading is no number");
    }

private:
    DeviceResult<std::string> next_reply(Scope& scope, Duration limit) const {
        const sluice::Instant deadline = scope.now() + limit;
        for (;;) {
            std::string text =
                SLUICE_TRY(line().port().read(scope, sluice::Framing::delimited(), deadline - scope.now()));
            sluice::models::Words words{text};
            const bool streamed = words.next() == "!";
            const std::optional<std::int64_t> value = words.number();
            if (!streamed || !value) {
                return text;
            }
            values_->try_send(*value);
        }
    }

    std::chrono::milliseconds period_;
    sluice::Channel<std::int64_t>* values_;
};

}  // namespace drivers
