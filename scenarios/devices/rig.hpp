// The application that the device hazards share: one lane catalog, and one resident where a scenario needs it.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include <sluice/sim.hpp>

namespace hazards {

using namespace std::chrono_literals;
using sluice::DeviceResult;
using sluice::Duration;
using sluice::FaultKind;
using sluice::Scope;
using sluice::Simulation;
using sluice::Span;

enum class Lanes { Any, Bench };

constexpr auto lane_catalog(Lanes /*tag*/) {
    return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any"), sluice::concurrent(Lanes::Bench, "bench", 2)};
}

template <class Driver>
struct Owning {
    struct Resources {
        sluice::Resident<Driver> device;
    };
};

template <class Driver>
const sluice::Resident<Driver>& resident_in(const Scope& scope) {
    return scope.resources<Owning<Driver>>().device;
}

inline void boot(Simulation& sim) { sim.boot(sluice::Builder<>{}.declare(sluice::lanes<Lanes>())).value(); }

// Each restart gets a copy of the driver.
template <class Driver>
void boot(Simulation& sim, const char* name, Driver driver) {
    using App = Owning<Driver>;
    sim.boot(sluice::Builder<App>{}
                 .declare(sluice::lanes<Lanes>())
                 .declare(sluice::resident(name, &App::Resources::device, [kept = std::move(driver)] { return kept; })))
        .value();
}

// No software can act through a line that is failing. So where a script adds such a fault to a scenario, a deadline for
// making things safe runs from the end of the fault, plus the time that the driver needs to get the line back.
class LineTrouble final : public sluice::EventSink {
public:
    LineTrouble(Simulation& sim, std::vector<FaultKind> kinds, Duration recovery)
        : sim_(sim), kinds_(std::move(kinds)), recovery_(recovery) {
        sim.observe(*this);
    }

    [[nodiscard]] bool lasts() const { return sim_.now() < over_at_; }

    void record(const sluice::Event& event, const sluice::Caption& caption) override {
        if (event.kind == sluice::EventKind::FaultFired &&
            std::ranges::any_of(kinds_, [&](FaultKind kind) { return to_string(kind) == caption.text; })) {
            over_at_ = std::max(over_at_, event.time + Duration{static_cast<std::int64_t>(event.value)} + recovery_);
        }
    }

private:
    Simulation& sim_;
    std::vector<FaultKind> kinds_;
    Duration recovery_;
    sluice::Instant over_at_;
};

// The operator may abort the job, up to `delay` after any of its waits begins.
inline void allow_abort(Simulation& sim, const char* job, double chance, Duration delay) {
    sim.inject(
        {.kind = FaultKind::Abort, .at = job, .when = {.chance = chance, .delay = Span{0s, delay}}, .at_most = 1});
}

}  // namespace hazards
