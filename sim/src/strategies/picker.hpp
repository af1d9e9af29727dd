// A strategy at work in one run: it picks among the steps that are ready.
#pragma once

#include <cstdint>
#include <memory>

#include <sluice/choice.hpp>
#include <sluice/options.hpp>

#include "base/block_pool.hpp"
#include "base/step.hpp"

namespace sluice::detail {

class Chooser;

// How many steps of one instant may leave the oldest-first order. That order gets most of the step limit, so that no
// search can cause a livelock by itself.
constexpr std::uint64_t steps_in_any_order(const SimulationOptions& options) { return options.step_limit / 8; }

struct Moment {
    ChoiceKey key;  // of the schedule choice that is being made
    Step& oldest;
};

// Whatever a picker decides must come from its seed and from this run: never from an address, the value of
// `Step::line`, or an earlier run.
class Picker : public Pooled {
public:
    virtual ~Picker() = default;

    virtual void add(Step& step) = 0;
    // For a step that was picked, overruled by a script, or withdrawn.
    virtual void remove(Step& step) = 0;
    virtual Step& pick(const Moment& moment) = 0;

    // Otherwise a step that is ready alone is taken without asking, and is never added.
    [[nodiscard]] virtual bool sees_lone_steps() const { return false; }

    // The step that a replay would take with no choice to go by. Asked only in a run that was given holds.
    virtual Step& usual_pick(Step& oldest) { return oldest; }

    // If so, `Fairness` overrules it now and then.
    bool prefers_some_jobs = false;
    virtual void overruled() {}
};

// Null for Fifo, which needs nothing but the ready list.
std::unique_ptr<Picker> make_picker(Strategy strategy, std::uint64_t seed);

std::unique_ptr<Picker> make_random_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_pct_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_pos_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_burst_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_hold_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_gather_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_mixed_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_replay_picker(Chooser& chooser);
// As a replay, but now and then it takes any step.
std::unique_ptr<Picker> make_straying_picker(Chooser& chooser, std::uint64_t seed);

}  // namespace sluice::detail
