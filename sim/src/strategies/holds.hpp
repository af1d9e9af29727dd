// A hold is one schedule choice that stands for many: every job of one name waits at some point until nothing else is
// ready. Only shrinking makes them. The choice's value orders holds: the lowest is let go first.
#pragma once

#include <sluice/choice.hpp>
#include <sluice/name.hpp>

namespace sluice::detail {

// Before each touch of the object that has this hash.
constexpr ChoiceKey hold_at_object(std::uint64_t job, std::uint64_t object) {
    return {.kind = ChoiceKind::Schedule, .who = job, .where = object};
}

// At the job's n-th wait, or with 0 before it starts. A source line would differ between compilers.
constexpr ChoiceKey hold_at_wait(std::uint64_t job, std::uint64_t nth) {
    return {.kind = ChoiceKind::Schedule, .who = job, .where = 1, .nth = nth};
}

constexpr bool is_hold(const ChoiceKey& key) { return key.kind == ChoiceKind::Schedule && key.where != 0; }

}  // namespace sluice::detail
