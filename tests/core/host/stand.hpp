// An SDK whose calls block until the test lets them go: on a thread in production, and in virtual time in a simulation.
#pragma once

#include <atomic>
#include <memory>

#include <sluice/blocking.hpp>
#include <sluice/host_model.hpp>

#include "executors.hpp"

namespace sluice::testing {

struct Stand {
    explicit Stand(Simulation& its_sim) : sim(&its_sim) {}
    explicit Stand(Runtime& /*runtime*/) {}

    int echo(int value) {
        ++calls;
        return value;
    }

    // Simulated, it takes a second, or until it is interrupted.
    int move(int target) {
        ++calls;
        if (sim != nullptr) {
            block_for(*sim, 1s);
        } else {
            (void)soon([this] { return released.load(); });
        }
        return target;
    }

    void abort() {
        ++aborts;
        released = true;
    }

    Simulation* sim = nullptr;
    std::atomic<int> calls = 0;
    std::atomic<int> aborts = 0;
    std::atomic<bool> released = false;
};

inline auto moves(const Sdk<Stand>& sdk, int target) {
    return task([sdk, target](Scope& scope) { return sdk.call(scope, "move", &Stand::move, target); });
}

inline auto echoes(const Sdk<Stand>& sdk, int value) {
    return task([sdk, value](Scope& scope) { return sdk.call(scope, "echo", &Stand::echo, value); });
}

inline bool failed_as(const auto& answer, Trouble trouble, Effect effect) {
    return !answer.has_value() && answer.error().trouble == trouble && answer.error().effect == effect;
}

}  // namespace sluice::testing
