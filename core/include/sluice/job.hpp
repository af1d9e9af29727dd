// A job is any movable struct like this one. Inputs and progress live in its members.
//
//     struct ReadWell {
//         static constexpr auto lane = Lanes::Optics;   // or `using lanes = Lanes;` for the default lane
//         static constexpr sluice::Policy policy{.timeout = 2s, .retries = 3};
//         sluice::Result<int, Error> attempt(sluice::Scope& scope);
//
//         // The rest is optional.
//         static constexpr auto name = "read-well";     // else the type's name, with no scope or template arguments
//         static constexpr bool idempotent = true;      // may be retried though a device's outcome is unknown
//         bool repeatable(const Error& error) const;    // can veto a retry
//         auto needs() const;                           // units of budgets: see budget.hpp
//         static constexpr auto cleanup_timeout = 1s;
//         sluice::Result<void, Error> cleanup(sluice::Scope& scope);  // after every attempt that started
//     };
//
// A child may borrow from its parent's members. It may never borrow from the locals of `attempt`, even if it is
// awaited: a refused `await` returns while the child still runs.
#pragma once

#include <memory>
#include <utility>

#include <sluice/detail/job_type.hpp>
#include <sluice/handle.hpp>
#include <sluice/policy.hpp>
#include <sluice/position.hpp>

namespace sluice {

namespace detail {
template <class J>
struct Submittable;
}

/// A job with settings for one submission. Every `submit` takes it in the job's place. Make it with `job`.
template <class J>
class [[nodiscard]] Submission {
public:
    explicit Submission(J job) : job_(std::move(job)) {}

    /// Runs the job under this policy instead of its type's. If the policy is invalid (contract D3), the job answers
    /// `UndeclarablePacing`.
    Submission under(const Policy& policy) && {
        options_.policy = policy;
        return std::move(*this);
    }

    /// Sets the job's cause. Without it, a child inherits its scope's, and a detached job has none.
    Submission caused_by(Position cause) && {
        options_.cause = cause;
        return std::move(*this);
    }

    /// A higher number leaves a lane's queue first. Equal ones leave in the order of arrival. Without it, 0.
    /// Priorities age while jobs wait, so that none starves: see `Lane::aging`.
    Submission priority(int number) && {
        options_.priority = number;
        return std::move(*this);
    }

private:
    friend struct detail::Submittable<Submission>;

    J job_;
    detail::SubmitOptions options_;
};

template <class J>
Submission<J> job(J job) {
    return Submission<J>{std::move(job)};
}

namespace detail {

template <class J>
struct Submittable {
    static_assert(check_job<J>());
    using Handle = sluice::Handle<typename AnswerOf<J>::value_type, ErrorOf<J>>;

    static ErasedJob erase(J& job) { return {job_type<J>, std::addressof(job), nullptr}; }
};

template <class J>
struct Submittable<Submission<J>> {
    using Handle = typename Submittable<J>::Handle;

    static ErasedJob erase(Submission<J>& with) { return {job_type<J>, std::addressof(with.job_), &with.options_}; }
};

}  // namespace detail

/// The `Handle<O, E>` that submitting a J gives.
template <class J>
using HandleOf = typename detail::Submittable<J>::Handle;

}  // namespace sluice
