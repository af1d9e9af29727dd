// How long a job may take, and how it is tried again.
#pragma once

#include <optional>

#include <sluice/time.hpp>

namespace sluice {

/// The pause before retry k is `min(base * 2^(k-1), cap)`. It starts when the body ends, so it overlaps drain and
/// cleanup.
struct Backoff {
    Duration base{};
    Duration cap{};       ///< required with a base, and no smaller than it
    bool jitter = false;  ///< draws each pause from the upper half of its value
};

struct Policy {
    /// Limits one attempt's body. Queueing, drain, cleanup and backoff do not count. It is required, and must be
    /// positive.
    Duration timeout{};
    /// The job is tried up to `retries + 1` times, on the same object, but in doubt only if it is `idempotent`.
    int retries = 0;
    Backoff backoff{};
    /// Limits the whole job, counted from the submit. When it passes, the job is cancelled with the refusal `TimedOut`.
    std::optional<Duration> total{};
};

namespace detail {

constexpr bool has_timeout(const Policy& policy) { return policy.timeout > Duration{}; }
constexpr bool has_sound_retries(const Policy& policy) { return policy.retries >= 0; }
constexpr bool has_sound_total(const Policy& policy) { return !policy.total || *policy.total > Duration{}; }
constexpr bool has_cap(const Backoff& backoff) { return backoff.base <= Duration{} || backoff.cap != Duration{}; }
constexpr bool has_base_in_range(const Backoff& backoff) {
    return !has_cap(backoff) || (backoff.base >= Duration{} && backoff.base <= backoff.cap);
}

constexpr bool is_declarable(const Policy& policy) {
    return has_timeout(policy) && has_sound_retries(policy) && has_sound_total(policy) && has_cap(policy.backoff) &&
           has_base_in_range(policy.backoff);
}

}  // namespace detail

}  // namespace sluice
