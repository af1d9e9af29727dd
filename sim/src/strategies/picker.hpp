// A strategy at work in one run: it picks among the steps that are ready.
#pragma once

#include <cstdint>
#include <memory>

#include <sluice/choice.hpp>
#include <sluice/options.hpp>

#include "base/step.hpp"

namespace sluice::detail {

class Chooser;
class Kernel;

struct Moment {
    ChoiceKey key;  // of the schedule choice that is being made
    Step& oldest;
};

// Whatever a picker decides must come from its seed and from this run: never from an address, the value of
// `Step::line`, or an earlier run.
class Picker {
public:
    virtual ~Picker() = default;

    virtual void add(Step& step) = 0;
    // For a step that was picked, overruled by a script, or withdrawn.
    virtual void remove(Step& step) = 0;
    virtual Step& pick(const Moment& moment) = 0;

    // Otherwise a step that is ready alone is taken without asking, and is never added.
    [[nodiscard]] virtual bool sees_lone_steps() const { return false; }
};

// Null for Fifo, which needs nothing but the ready list.
std::unique_ptr<Picker> make_picker(const SimulationOptions& options, const Kernel& kernel);

std::unique_ptr<Picker> make_random_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_pct_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_pos_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_burst_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_hold_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_mixed_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_replay_picker(const Chooser& chooser);
// As a replay, but now and then it takes any step.
std::unique_ptr<Picker> make_straying_picker(const Chooser& chooser, std::uint64_t seed);

// Wraps a picker that prefers some jobs, so that it cannot turn a job that polls into a livelock.
std::unique_ptr<Picker> make_fair(std::unique_ptr<Picker> picker, const SimulationOptions& options,
                                  const Kernel& kernel);

}  // namespace sluice::detail
