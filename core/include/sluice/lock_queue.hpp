// For writing a lock of your own that traces, snapshots and deadlock reports understand. `Mutex` is built on this
// alone.
//
//     SLUICE_TRY(queue.approach(scope));
//     if (queue.held()) {
//         SLUICE_TRY(queue.wait(scope, {}));  // until the holder calls queue.hand_on()
//     } else {
//         queue.take();
//     }
#pragma once

#include <cstdint>
#include <string_view>

#include <sluice/detail/sync_object.hpp>

namespace sluice {

/// Which job holds a lock, and the jobs that wait for it. Use it on the runtime's thread only, and keep it alive while
/// a job may use it. For a lock with several holders, use a `Budget`.
class LockQueue : detail::SyncObject {
public:
    explicit LockQueue(std::string_view name);

    /// Lets other jobs run first, so that searches try each order. Call it before you look at the lock. It is refused
    /// if the scope is marked before the job goes on.
    [[nodiscard]] Result<void> approach(Scope& scope, Site site = Site::here());

    [[nodiscard]] bool held() const { return held_; }
    /// The running job holds it from now on. It throws `Misuse` if it is held.
    void take();
    /// Waits until the holder passes the lock on. Only the fields `until`, `parcel` and `site` of `wait` are used.
    [[nodiscard]] Result<WaitEnd> wait(Scope& scope, Wait wait);

    /// The job that has waited longest is woken as the new holder. With none, the lock is free.
    void hand_on();
    /// Frees the lock and wakes nobody. Choose among `waiters()`, and let the job that you wake call `take`.
    void release();
    [[nodiscard]] WaitList& waiters() { return waiters_; }

    /// Refuses every waiter, and every later `approach`, with `Unavailable`.
    void close() { retire(waiters_); }

private:
    void give_to(JobNumber job);

    WaitList waiters_;
    JobNumber holder_ = 0;
    std::uint64_t number_ = 0;  // identifies the lock in events while any job holds it or waits for it
    bool held_ = false;
};

}  // namespace sluice
