// A strategy at work in one run: it picks among the steps that are ready.
#pragma once

#include <cstdint>
#include <memory>

#include <sluice/choice.hpp>
#include <sluice/options.hpp>

#include "step.hpp"

namespace sluice::detail {

class Chooser;

struct Moment {
    ChoiceKey key;  // of the schedule choice that is being made
    Step& oldest;
};

// A step that is ready alone is taken without asking, so it is never added. Whatever a picker decides must come from
// its seed and from this run: never from an address, the value of `Step::line`, or an earlier run.
class Picker {
public:
    virtual ~Picker() = default;

    virtual void add(Step& step) = 0;
    // For a step that was picked, overruled by a script, or withdrawn.
    virtual void remove(Step& step) = 0;
    virtual Step& pick(const Moment& moment) = 0;
};

// Null for Fifo, which needs nothing but the ready list.
std::unique_ptr<Picker> make_picker(Strategy strategy, std::uint64_t seed);

std::unique_ptr<Picker> make_random_picker(std::uint64_t seed);
std::unique_ptr<Picker> make_replay_picker(const Chooser& chooser);

}  // namespace sluice::detail
