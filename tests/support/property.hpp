// RapidCheck inside doctest, with a fixed seed. RC_PARAMS="seed=N max_success=N" runs other cases, or more.
#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <cstdlib>
#include <sstream>
#include <utility>

namespace sluice::testing {

// Use RC_ASSERT in the property, and never on a job's stack, where the job's catch-all would hide it.
void check_property(int cases, auto property) {
    const rc::detail::TestParams params = std::getenv("RC_PARAMS") != nullptr
                                              ? rc::detail::configuration().testParams
                                              : rc::detail::TestParams{.seed = 1, .maxSuccess = cases};
    rc::detail::TestListenerAdapter quiet;
    const auto result = rc::detail::checkTestable(std::move(property), rc::detail::TestMetadata{}, params, quiet);
    std::ostringstream message;
    rc::detail::printResultMessage(result, message);
    CHECK_MESSAGE(result.template is<rc::detail::SuccessResult>(), message.str());
}

}  // namespace sluice::testing
