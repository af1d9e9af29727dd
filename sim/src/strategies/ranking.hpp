// What the strategies that go by priority share.
#pragma once

#include <cstdint>

#include "kernel/job_record.hpp"

namespace sluice::detail {

// The least key runs first.
using Ranking = Heap<Step, &Step::seat>;

// A job and the timer that ends its sleep are one line of work. Each deadline is another, so that it can beat the job
// or lose to it, and so is each of the world's actors.
inline std::uint64_t strand_of(const Step& step) {
    switch (step.kind) {
        case StepKind::Wake: return step.job->key;
        case StepKind::World: return step.object;
        default: return step.key;
    }
}

}  // namespace sluice::detail
