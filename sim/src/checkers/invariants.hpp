// Properties of the world's true state, looked at between every two steps.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>

#include "executor/sim_executor.hpp"

namespace sluice::detail {

class Invariants final : public Extension {
public:
    enum class Kind : std::uint8_t { Always, NeverFor, Eventually };

    explicit Invariants(SimExecutor& executor) : executor_(executor) {}

    // `condition` is what must hold, or for NeverFor what must not.
    void add(Kind kind, Duration limit, Name name, std::move_only_function<bool()> condition);

    void between_steps() override;
    [[nodiscard]] bool undecided(bool stopped) const override;

private:
    struct Invariant {
        Kind kind;
        Duration limit;
        std::string name;
        std::move_only_function<bool()> condition;
        std::optional<Instant> bad_since{};
        bool timer_set = false;
        bool decided = false;
    };

    void look_at(Invariant& invariant);
    void set_timer(Invariant& invariant);
    void fail(Invariant& invariant);

    SimExecutor& executor_;
    Actor actor_{"an invariant"};
    std::list<Invariant> invariants_;
};

}  // namespace sluice::detail
