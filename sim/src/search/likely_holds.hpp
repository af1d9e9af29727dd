// Finds where the jobs of a run were kept waiting, which is where a hold might stand for its schedule.
#pragma once

#include <vector>

#include <sluice/choice.hpp>
#include <sluice/event_log.hpp>

namespace sluice::detail {

// At most 64, beginning with the one at which jobs were overtaken most often before the failure.
std::vector<ChoiceKey> likely_holds(const EventLog& events);

}  // namespace sluice::detail
