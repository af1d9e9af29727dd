// Picks the few moments that explain a failure.
#pragma once

#include "explanation.hpp"
#include "moments.hpp"

namespace sluice::detail::inline traces {

// At most `limit` steps, of which the last is the last moment.
std::vector<Explanation::Step> chain_of(const Moments& moments, std::size_t limit);

}  // namespace sluice::detail::inline traces
