// A flag says that the stack has something on it, but is never cleared. The fix is to ask the stack itself.
#include "race.hpp"

namespace races::stack {

constexpr int rounds = 10;

struct Stack {
    int size = 0;
    bool flag = false;
};

struct Pusher : Racer {
    Stack* stack;

    Result<void> attempt(Scope& scope) const {
        for (int round = 0; round < rounds; ++round) {
            SLUICE_TRY(scope.yield("stack"));
            ++stack->size;
            SLUICE_TRY(scope.yield("flag"));
            stack->flag = true;
        }
        return {};
    }
};

struct Popper : Racer {
    Stack* stack;
    bool trusts_flag;

    Result<void> attempt(Scope& scope) const {
        for (int round = 0; round < rounds; ++round) {
            SLUICE_TRY(scope.yield("flag"));
            if (!stack->flag) {
                continue;
            }
            SLUICE_TRY(scope.yield("stack"));
            if (trusts_flag || stack->size > 0) {
                --stack->size;
            }
            sluice::always(scope, stack->size >= 0, "the stack does not underflow");
        }
        return {};
    }
};

void race(sluice::Simulation& sim, bool trusts_flag) {
    Stack& stack = sim.make<Stack>();
    Parent parent;
    parent.add(Pusher{{}, &stack});
    parent.add(Popper{{}, &stack, trusts_flag});
    run(sim, std::move(parent));
}

SLUICE_SCENARIO("stack/buggy", sim) { race(sim, true); }
SLUICE_SCENARIO("stack/fixed", sim) { race(sim, false); }

}  // namespace races::stack
