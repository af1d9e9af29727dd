// More of the subject program: scenarios that test nothing, hide a failure, or fail in several ways.
// The traces in release-0.1.0/ were made from some of them, so leave those as they are.
#undef NDEBUG
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

#include "subject.hpp"

namespace subject::verdicts {

using sluice::FaultKind;

struct Meter {
    static void receive(sluice::Device& device, std::string_view /*request*/) { device.reply("VOLT 1 and a tail\n"); }
};

void read_meter(Simulation& sim) {
    sim.device<Meter>("meter");
    in_job(sim, [&port = sim.link("meter")](Scope& scope) {
        static_cast<void>(port.connect(scope));
        const auto reply = port.exchange(scope, "READ\n", sluice::Framing::delimited(), 1s);
        sluice::always(scope, !reply || reply->size() < 6 || (*reply)[5] == '1', "the value is right");
    });
}

SLUICE_SCENARIO("empty/no-lanes", sim) {
    sim.boot(sluice::Builder<>{}).value();
    static_cast<void>(sim.settle(sim.submit(Probe{[](Scope& scope) { sluice::always(scope, false, "never"); }})));
}

SLUICE_SCENARIO("empty/match", sim) {
    sim.inject({.kind = FaultKind::DropReply, .when = {.match = "read", .chance = 1}});
    read_meter(sim);
}

SLUICE_SCENARIO("empty/chaos", sim) {
    sim.chaos({.kinds = {FaultKind::Spike}});
    read_meter(sim);
}

SLUICE_SCENARIO("meter/silent", sim) {
    sim.inject({.kind = FaultKind::DropReply, .when = {.chance = 0.5}});
    read_meter(sim);
}

SLUICE_SCENARIO("meter/bit-flips", sim) {
    sim.inject({.kind = FaultKind::CorruptReply, .when = {.chance = 0.5}});
    read_meter(sim);
}

// One seed in a hundred fails in a fresh process, and hardly any after other seeds.
void use_calibration(Simulation& sim, bool& calibrated) {
    in_job(sim, [&calibrated](Scope& scope) {
        const int drawn = scope.random(100);
        calibrated = calibrated || drawn < 50;
        sluice::always(scope, drawn != 77 || calibrated, "it is calibrated before use");
    });
}

SLUICE_SCENARIO("kept/in-a-static", sim) {
    static bool calibrated = false;
    use_calibration(sim, calibrated);
}

const auto calibrated_on_the_heap = std::make_unique<bool>(false);  // NOLINT(cert-err58-cpp)

SLUICE_SCENARIO("kept/on-the-heap", sim) { use_calibration(sim, *calibrated_on_the_heap); }

SLUICE_SCENARIO("kept/harmlessly", sim) {
    static const std::vector<int> table(100, 7);
    in_job(sim, [](Scope& scope) { sluice::always(scope, table[scope.random(100)] == 7, "the table is right"); });
}

bool warmed_up = false;

SLUICE_SCENARIO("order/a-warms-up", sim) {
    in_job(sim, [](Scope&) { warmed_up = true; });
}

SLUICE_SCENARIO("order/b-needs-it", sim) {
    in_job(sim, [](Scope& scope) { sluice::always(scope, warmed_up, "it has warmed up"); });
}

void tick(Simulation& sim) {
    sim.after(25ms, [&sim] { tick(sim); });
}

SLUICE_SCENARIO("endless/after-a-failure", sim) {
    bool& done = sim.make<bool>(false);
    in_job(sim, [&done](Scope& scope) { done = scope.random(4) != 3; });
    tick(sim);
    if (!done) {
        sim.eventually(10s, "the work is done", [&done] { return done; });
    }
    while (!done) {
        sim.advance(1s);
    }
}

SLUICE_SCENARIO("endless/without-one", sim) {
    in_job(sim, [](Scope&) {});
    tick(sim);
    for (;;) {
        sim.advance(1s);
    }
}

void spin() {
    for (volatile bool spinning = true; spinning;) {
    }
}

SLUICE_SCENARIO("endless/hangs-often", sim) {
    in_job(sim, [](Scope& scope) {
        if (scope.random(4) == 3) {
            spin();
        }
    });
}

void fail_and_then(Simulation& sim, void (*die)()) {
    in_job(sim, [die](Scope& scope) {
        sluice::always(scope, false, "the shutter is closed");
        if (scope.sleep(1s) && scope.random(4) == 3) {
            die();
        }
    });
}

SLUICE_SCENARIO("then/crashes", sim) { fail_and_then(sim, std::abort); }

SLUICE_SCENARIO("then/hangs", sim) { fail_and_then(sim, spin); }

SLUICE_SCENARIO("several/exceptions", sim) {
    in_job(sim, [](Scope& scope) {
        const int drawn = scope.random(8);
        throw std::runtime_error(drawn == 7 ? "bug A" : "well " + std::to_string(drawn) + " is dry");
    });
}

SLUICE_SCENARIO("several/assertions", sim) {
    in_job(sim, [](Scope& scope) {
        const int drawn = scope.random(8);
        std::printf("drew %d\n", drawn);
        assert(drawn != 6);
        assert(drawn != 7);
        if (drawn >= 4) {
            std::fprintf(stderr, "check failed: %d is too high\n", drawn);
            std::abort();
        }
    });
}

SLUICE_SCENARIO("several/addresses", sim) {
    in_job(sim, [](Scope& scope) {
        std::string text(40, ' ');
        text.resize(std::snprintf(text.data(), text.size(), "no buffer at %p", static_cast<void*>(text.data())));
        scope.note("buffer", text);
        throw std::runtime_error(text);
    });
}

struct Count {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1h};

    int* total;

    Result<void> attempt(Scope& scope) const {
        Result<void> slept = scope.sleep(2s);
        ++*total;
        return slept;
    }
};

// The timeout refuses the await while the child still runs. Only a sanitizer finds what the child then does to a local.
template <bool LendsLocal>
struct Lend {
    using lanes = Lanes;
    static constexpr sluice::Policy policy{.timeout = 1s};

    int member = 0;

    Result<void> attempt(Scope& scope) {
        int local = 0;
        return scope.submit(Count{LendsLocal ? &local : &member}).await();
    }
};

SLUICE_SCENARIO("borrows/a-local", sim) {
    boot(sim);
    static_cast<void>(sim.settle(sim.submit(Lend<true>{})));
}

SLUICE_SCENARIO("borrows/a-member", sim) {
    boot(sim);
    static_cast<void>(sim.settle(sim.submit(Lend<false>{})));
}

}  // namespace subject::verdicts
