// Getting an answer to code that does not run jobs, such as a GUI's thread.
#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include <sluice/handle.hpp>
#include <sluice/time.hpp>

namespace sluice {

namespace detail {
void call_when_done(JobRecord& job, std::move_only_function<void()> callback);
bool block_until_done(JobRecord& job, Duration limit);
}  // namespace detail

/// Blocks this thread until the job is `done` or `limit` has passed, and says which. It runs no jobs, so another thread
/// must. It throws `Misuse` in a job, and for a handle that did not come from a production `Work`.
template <class O, class E>
[[nodiscard]] bool wait_until_done(const Handle<O, E>& handle, Duration limit) {
    return detail::block_until_done(detail::HandleAccess::erased(handle).record(), limit);
}

/// The same with no limit. It takes the answer.
template <class O, class E>
Result<O, E> wait_for_answer(Handle<O, E>& handle) {
    (void)wait_until_done(handle, Duration::max());
    return handle.take();
}

template <class O, class E>
Result<O, E> wait_for_answer(Handle<O, E>&& handle) {  // NOLINT(cppcoreguidelines-rvalue-reference-param-not-moved)
    return wait_for_answer(handle);
}

/// Calls `callback` once, with the job's `Result`, or with its `Handle` if that is what it takes. It runs on the
/// runtime's thread as the job settles, or here and now if the job is `done`. It may submit and cancel, but not wait:
/// hand the answer on to your own loop. An exception out of it on the runtime's thread becomes a `Threw` event.
///
/// It works in a simulation too.
template <class O, class E, class Callback>
Canceller when_settled(Handle<O, E> handle, Callback callback) {
    Canceller canceller = handle.canceller();
    detail::JobRecord& job = detail::HandleAccess::erased(handle).record();
    detail::call_when_done(job, [kept = std::move(handle), call = std::move(callback)]() mutable {
        if constexpr (std::invocable<Callback&, Result<O, E>>) {
            call(kept.take());
        } else {
            call(std::move(kept));
        }
    });
    return canceller;
}

}  // namespace sluice
