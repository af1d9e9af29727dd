// jobs.md
#include "context.hpp"

namespace manual::jobs {

enum class Alarm { DoorOpen };
using Error = std::variant<sluice::Refusal, Alarm>;
using Measure = WellJob<int, Error>;
using WatchDoor = AnyJob<>;
using Scan = AnyJob<void, Error>;

struct SwitchLamp {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1s};

    bool on;

    static sluice::Result<void, Error> attempt(sluice::Scope& /*scope*/) { return {}; }
};

#include "jobs-1.inc"

sluice::Result<void, Error> interlock(sluice::Scope& scope) {
#include "jobs-2.inc"
}

struct AddReadings {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1s};

    int* total;

    static sluice::Result<void, Error> attempt(sluice::Scope& /*scope*/) { return {}; }
};

#include "jobs-3.inc"

}  // namespace manual::jobs
