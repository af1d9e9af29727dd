// Cancels and power cuts that only a sweep offers. They are fault choices, so a trace needs no option to replay them.
#pragma once

#include <span>

#include <sluice/choice.hpp>

namespace sluice::detail {

class SimExecutor;

// From now on, the chooser is offered a cancel as each wait begins and as each ends.
void offer_cancels(SimExecutor& executor);
// From now on, the chooser is offered a power cut after each step.
void offer_crashes(SimExecutor& executor);

bool is_interruption(const ChoiceKey& key);

// Calls those of the two that these choices need.
void offer_interruptions(SimExecutor& executor, std::span<const Choice> choices);

}  // namespace sluice::detail
