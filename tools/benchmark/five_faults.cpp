// A failure that needs five given faults on five exchanges in a row, for guided campaigns in the benchmark and the
// tests. Each fault has a chance of 1% on each of twenty exchanges.
#include <array>

#include <sluice/sim.hpp>

namespace five_faults {

using namespace std::chrono_literals;
using sluice::FaultKind;

constexpr std::array in_order{FaultKind::DropReply, FaultKind::ExecutionError, FaultKind::LateReply,
                              FaultKind::DropRequest, FaultKind::CorruptReply};

enum class Lanes { Any };

constexpr auto lane_catalog(Lanes /*tag*/) { return sluice::LaneCatalog{sluice::default_lane(Lanes::Any, "any")}; }

struct Echo {
    static void receive(sluice::Device& device, std::string_view line) { device.reply(std::string{line} + "\n"); }
};

void mark_progress(const sluice::Simulation& sim, std::size_t steps) {
    for (std::size_t step = 1; step < in_order.size(); ++step) {
        sluice::sometimes(sim, steps >= step, "step " + std::to_string(step));
    }
}

struct Poll {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1h};

    sluice::Simulation* sim;
    bool marks_at_once;

    sluice::DeviceResult<> attempt(sluice::Scope& scope) const {
        sluice::Port& port = sim->link("echo");
        SLUICE_TRY(port.connect(scope));
        std::size_t furthest = 0;
        for (std::size_t exchange = 0, steps = 0; exchange < 20 && furthest < in_order.size(); ++exchange) {
            const std::uint64_t before = sim->times_fired(in_order[steps]);
            std::ignore = port.exchange(scope, "PING\n", sluice::Framing::delimited(), 1s);
            steps = sim->times_fired(in_order[steps]) > before ? steps + 1 : 0;
            mark_progress(*sim, marks_at_once && steps > furthest ? steps : 0);
            furthest = std::max(furthest, steps);
        }
        mark_progress(*sim, marks_at_once ? 0 : furthest);
        sluice::always(scope, furthest < in_order.size(), "the five faults never come in a row");
        return {};
    }
};

void poll(sluice::Simulation& sim, bool marks_at_once) {
    sim.device<Echo>("echo");
    sim.boot(sluice::Builder<>{}.declare(sluice::lanes<Lanes>())).value();
    for (const FaultKind kind : in_order) {
        sluice::Fault fault{.kind = kind, .when = {.chance = 0.01}};
        if (kind == FaultKind::LateReply) {
            fault.length = 100ms;
        }
        sim.inject(fault);
    }
    std::ignore = sim.settle(sim.submit(Poll{&sim, marks_at_once}));
}

SLUICE_SCENARIO("deep/five-faults", sim) { poll(sim, true); }
SLUICE_SCENARIO("deep/five-faults-marked-at-the-end", sim) { poll(sim, false); }

}  // namespace five_faults
