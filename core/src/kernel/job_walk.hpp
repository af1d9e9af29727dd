// Visits every job of a family and their descendants, parents first. It needs no memory and no stack, whatever the
// depth, so a signal handler can use it.
#pragma once

#include "running_job.hpp"

namespace sluice::detail {

inline const JobRecord* first_child_from(const ScopeState* scope) {
    while (scope != nullptr && scope->family.children.empty()) {
        scope = scope->inner;
    }
    return scope != nullptr ? &scope->family.children.front() : nullptr;
}

// Its parent's next child, in the same scope or in one further in.
inline const JobRecord* next_sibling(const JobRecord& job) {
    const Family& family = *job.family;
    if (&job != &family.children.back()) {
        return &*++List<JobRecord, Family>::Iterator{job.job};
    }
    const ScopeState* scope = family.owner != nullptr ? family.owner->outermost : nullptr;
    while (scope != nullptr && &scope->family != &family) {
        scope = scope->inner;
    }
    return scope != nullptr ? first_child_from(scope->inner) : nullptr;
}

inline const JobRecord* parent_of(const JobRecord& job) {
    return job.family->owner != nullptr ? &job.family->owner->job : nullptr;
}

void for_each_job(const Family& family, auto visit) {
    const JobRecord* job = family.children.empty() ? nullptr : &family.children.front();
    while (job != nullptr) {
        visit(*job);
        const JobRecord* next = job->run != nullptr ? first_child_from(job->run->outermost) : nullptr;
        for (; next == nullptr && job != nullptr; job = parent_of(*job)) {
            next = next_sibling(*job);
        }
        job = next;
    }
}

}  // namespace sluice::detail
