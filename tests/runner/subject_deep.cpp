// Failures that only a guided campaign finds.
#include <cstdlib>

#include "subject.hpp"

namespace subject {

bool opens_the_safe(int (*next_letter)(void*), void* source);

SLUICE_SCENARIO("deep/code", sim) {
    in_job(sim, [](Scope& scope) {
        const auto next_letter = [](void* source) { return static_cast<Scope*>(source)->random(16); };
        sluice::always(scope, !opens_the_safe(next_letter, &scope), "the safe stays shut");
    });
}

// A wrong digit locks it for good.
struct Safe {
    int right = 0;
    bool is_locked = false;

    void receive(sluice::Device& /*device*/, std::string_view digit) {
        is_locked = is_locked || digit != std::to_string(right + 3);
        right += is_locked ? 0 : 1;
    }

    [[nodiscard]] std::string describe() const { return "right = " + std::to_string(right); }
};

int digits_right(Simulation& sim) {
    const Safe& safe = sim.device<Safe>("safe");
    in_job(sim, [&port = sim.link("safe")](Scope& scope) {
        std::ignore = port.connect(scope);
        for (int digit = 0; digit < 5; ++digit) {
            std::ignore = port.write(scope, std::to_string(scope.random(16)) + "\n");
            std::ignore = scope.sleep(1s);
        }
    });
    return safe.right;
}

SLUICE_SCENARIO("deep/state", sim) { sluice::always(sim, digits_right(sim) < 5, "the safe stays shut"); }

SLUICE_SCENARIO("deep/crash", sim) {
    if (digits_right(sim) == 4) {
        std::_Exit(3);
    }
}

}  // namespace subject
