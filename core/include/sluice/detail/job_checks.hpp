// The mistakes in a job's declaration that do not compile (contract D3).
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include <sluice/detail/has_member.hpp>
#include <sluice/lanes.hpp>
#include <sluice/policy.hpp>
#include <sluice/result.hpp>

namespace sluice {
class Scope;
}

namespace sluice::detail {

template <class J>
using AnswerOf = decltype(std::declval<J&>().attempt(std::declval<Scope&>()));
template <class J>
using ErrorOf = typename AnswerOf<J>::error_type;

SLUICE_DETAIL_HAS_MEMBER(HasMemberCleanup, cleanup);
SLUICE_DETAIL_HAS_MEMBER(HasMemberRepeatable, repeatable);
SLUICE_DETAIL_HAS_MEMBER(NamesIdempotent, idempotent);

template <class J>
concept NamesCleanup = HasMemberCleanup<J> || requires(J& job, Scope& scope) { job.cleanup(scope); };
template <class J>
concept NamesRepeatable = HasMemberRepeatable<J> || requires(J& job, ErrorOf<J>& error) { job.repeatable(error); };

template <class J>
concept HasAttempt = std::is_class_v<J> && is_result<AnswerOf<J>>;
template <class J>
concept HasCleanup = requires(J& job, Scope& scope) {
    { job.cleanup(scope) } -> std::same_as<Result<void, ErrorOf<J>>>;
};
template <class J>
concept HasRepeatable = requires(const J& job, const ErrorOf<J>& error) {
    { job.repeatable(error) } -> std::same_as<bool>;
};
template <class J>
concept HasIdempotent = std::is_object_v<decltype(J::idempotent)> &&
                        requires { typename std::bool_constant<static_cast<bool>(J::idempotent)>; };
template <class J>
concept HasPolicy = requires { typename std::bool_constant<has_timeout(J::policy)>; };
template <class J>
concept HasCleanupTimeout = requires { typename std::enable_if_t<(Duration{J::cleanup_timeout} > Duration{})>; };
template <class J>
concept NamesLane = requires { typename std::bool_constant<std::to_underlying(J::lane) == 0>; };
template <class J>
concept NamesLanes = requires { typename J::lanes; };

template <class J>
consteval void check_policy() {
    static_assert(HasPolicy<J>, "A job needs a policy: add `static constexpr sluice::Policy policy{.timeout = ...};`.");
    if constexpr (HasPolicy<J>) {
        static_assert(has_timeout(J::policy), "A job needs a positive timeout: write `.timeout = ...` in its policy.");
        static_assert(has_sound_retries(J::policy),
                      "Retries cannot be negative: write `.retries = 0` for one attempt.");
        static_assert(has_sound_total(J::policy), "A total must be positive: leave `.total` out for no overall limit.");
        static_assert(has_cap(J::policy.backoff),
                      "A backoff needs a cap: write `.backoff = {.base = ..., .cap = ...}`.");
        static_assert(has_base_in_range(J::policy.backoff),
                      "A backoff's base lies between zero and its cap: raise `.cap` or change `.base`.");
    }
}

template <class J>
consteval void check_lane() {
    static_assert(NamesLane<J> || NamesLanes<J>,
                  "A job needs a lane: add `static constexpr auto lane = TheEnum::...;` or `using lanes = TheEnum;`.");
    static_assert(!(NamesLane<J> && NamesLanes<J>),
                  "A job has `lane` or `lanes`, not both: keep `lane` for a named lane, or `lanes` for the default.");
    if constexpr (NamesLane<J>) {
        using Known = Catalog<std::remove_cv_t<decltype(J::lane)>>;
        static_assert(Known::count(Known::has_id(J::lane)) > 0,
                      "This job's lane is not in its catalog: add a line for it to `lane_catalog`.");
    }
}

template <class J>
consteval void check_members() {
    static_assert(AbsorbsRefusal<ErrorOf<J>>,
                  "A job's error type must satisfy AbsorbsRefusal: use `std::variant<sluice::Refusal, YourError>`, or "
                  "give it an implicit constructor from sluice::Refusal.");
    static_assert(!NamesCleanup<J> || HasCleanup<J>,
                  "This cleanup has the wrong signature: write a public `Result<void, E> cleanup(Scope&)`, with the "
                  "error type of `attempt`.");
    static_assert(!HasCleanup<J> || HasCleanupTimeout<J>,
                  "A cleanup needs a positive limit: add `static constexpr auto cleanup_timeout = ...;`.");
    static_assert(!NamesRepeatable<J> || HasRepeatable<J>,
                  "This repeatable has the wrong signature: write a public `bool repeatable(const E&) const`, with the "
                  "error type of `attempt`.");
    static_assert(!NamesIdempotent<J> || HasIdempotent<J>,
                  "This idempotent is not a constant: write a public `static constexpr bool idempotent = true;`.");
}

template <class J>
consteval bool check_job() {
    static_assert(HasAttempt<J>,
                  "A job is a struct, not a lambda: give it a public `Result<O, E> attempt(sluice::Scope&)`.");
    if constexpr (HasAttempt<J>) {
        static_assert(std::move_constructible<J>, "A job must be movable: hold what cannot move by a pointer.");
        check_policy<J>();
        check_lane<J>();
        check_members<J>();
    }
    return true;
}

}  // namespace sluice::detail
