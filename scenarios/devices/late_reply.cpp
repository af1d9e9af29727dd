// A query times out, its reply comes after all, and the next query reads that reply as its own.
#include <sluice/models/sensor.hpp>

#include "drivers/text_line.hpp"
#include "rig.hpp"

namespace hazards::late_reply {

// Flushing does not help while the reply is still on its way.
struct FlushingMeter {
    drivers::TextLine line;

    DeviceResult<std::int64_t> read(Scope& scope, std::int64_t channel) const {
        line.port().discard();
        return line.ask_number(scope, "READ " + std::to_string(channel), 5s);
    }
};

// After any query that got no answer, it asks nothing more until an echo has come back.
struct CarefulMeter {
    drivers::TextLine line;
    bool in_step = true;

    DeviceResult<std::int64_t> read(Scope& scope, std::int64_t channel) {
        if (!std::exchange(in_step, false)) {
            SLUICE_TRY(line.get_in_step(scope, {}, 5s));
        }
        const std::int64_t value = SLUICE_TRY(line.ask_number_twice(scope, "READ " + std::to_string(channel), 5s));
        in_step = true;
        return value;
    }
};

template <class Meter>
struct ReadChannels {
    static constexpr auto name = "read-channels";
    using lanes = Lanes;
    static constexpr auto policy = sluice::Policy{.timeout = 5min};

    Meter meter;

    DeviceResult<> attempt(Scope& scope) {
        SLUICE_TRY(meter.line.port().connect(scope));
        for (std::int64_t channel = 1; channel <= 4; ++channel) {
            const DeviceResult<std::int64_t> value = meter.read(scope, channel);
            sluice::always(scope, !value || *value == channel * 100, "every answer belongs to its question",
                           "expected ", channel * 100, ", got ", value);
            sluice::sometimes(scope, !value, "a query gets no answer");
        }
        return {};
    }
};

template <class Meter>
void read_channels(Simulation& sim) {
    sim.device<sluice::models::Sensor>("meter").truth = [](std::int64_t channel) { return channel * 100; };
    sim.inject({.kind = FaultKind::LateReply, .when = {.chance = 0.05}, .length = Span{1s, 12s}});
    sim.inject({.kind = FaultKind::DropReply, .when = {.chance = 0.02}});
    boot(sim);
    const auto read = sim.settle(sim.submit(ReadChannels<Meter>{{drivers::TextLine{sim.link("meter")}}}));
    sluice::sometimes(sim, read.has_value(), "every channel is asked");
}

SLUICE_SCENARIO("late-reply/buggy", sim) { read_channels<FlushingMeter>(sim); }
SLUICE_SCENARIO("late-reply/fixed", sim) { read_channels<CarefulMeter>(sim); }

}  // namespace hazards::late_reply
