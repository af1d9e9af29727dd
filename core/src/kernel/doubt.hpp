// The one rule for doubt (contract T7 and T8). Ports, residents and blocking calls say what they send and hear
// through services.hpp, and the kernel says here how each scope ends.
//
// Every note goes at once to all the scopes around the one that it is about, up through the job's ancestors. So a
// scope's `traffic` is always up to date, even while its children run.
#pragma once

#include "running_job.hpp"

namespace sluice::detail {

// Gives the traffic that the refused wait's error must report for the job, which may still be running.
[[nodiscard]] Traffic note_refused_await(ScopeState& scope, const JobRecord& awaited);

// Once the children of a body, a cleanup or a section that did not succeed have settled.
void note_failure(ScopeState& scope, Returned returned);
void forget_first_port(ScopeState& scope);

// When the scope ends.
inline void forget_ports(ScopeState& scope) {
    while (scope.ports != nullptr) [[unlikely]] {
        forget_first_port(scope);
    }
}

}  // namespace sluice::detail
