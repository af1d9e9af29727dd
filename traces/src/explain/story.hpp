// Tells a chain of events in a few plain sentences.
#pragma once

#include "explanation.hpp"
#include "moments.hpp"

namespace sluice::detail::inline traces {

std::vector<std::string> story_of(const Moments& moments, const std::vector<Explanation::Step>& steps);

}  // namespace sluice::detail::inline traces
