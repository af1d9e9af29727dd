// The primitive behind every wait. Locks, channels, ports and residents are built on it, and you can build your own
// types on it. A lock of your own should use <sluice/lock_queue.hpp>, so that deadlock reports can name its holder.
#pragma once

#include <cstdint>

#include <sluice/detail/list.hpp>
#include <sluice/event.hpp>
#include <sluice/result.hpp>
#include <sluice/site.hpp>
#include <sluice/time.hpp>

namespace sluice {

class LockQueue;
class Scope;

namespace detail {

class Kernel;
struct RunningJob;

struct Waiter : ListNode<Waiter> {
    RunningJob* run = nullptr;
    void* parcel = nullptr;
};

}  // namespace detail

/// What a job waits for, as events, deadlock reports and schedule searches see it.
struct Wait {
    WaitKind kind = WaitKind::Signal;
    Name object{};
    std::uint64_t value = 0;         ///< as WaitKind says
    Instant until = Instant::max();  ///< when to give up; `max()` is never
    void* parcel = nullptr;          ///< a pointer through which the waker can pass data to this wait
    Site site{0};
};

enum class WaitEnd : std::uint8_t {
    Woken,
    Expired,  ///< `Wait::until` came first
};

/// Parked jobs, oldest first. Use it on the runtime's thread only.
///
/// Each wait ends once, and what comes first decides it: a wake, its `until`, or a mark on its scope. A wait that was
/// refused or has expired is off the list at once, so a wake never goes to a job that will not see it. A woken job runs
/// later, when the state that woke it may have changed: pass data through `Wait::parcel`, or check the state again.
class WaitList {
public:
    WaitList() = default;
    WaitList(const WaitList&) = delete;
    WaitList& operator=(const WaitList&) = delete;
    /// Jobs that still wait are refused with `Unavailable`.
    ~WaitList() { refuse_all(); }

    [[nodiscard]] Result<WaitEnd> wait(Scope& scope, const Wait& wait);

    [[nodiscard]] bool empty() const { return waiters_.empty(); }

    /// The parcel of the job that `wake_one` would wake. It is null if no job waits.
    [[nodiscard]] void* oldest() const { return empty() ? nullptr : waiters_.front().parcel; }

    /// Wakes the oldest waiter and gives its parcel, which is valid until the caller next waits. It gives null if no
    /// job waits.
    void* wake_one();
    void wake_all();

    /// Asks `wanted(parcel)` about each job, oldest first, and wakes it if that is true. `wanted` must wake nobody.
    void wake_if(auto wanted) {
        for (auto next = waiters_.begin(); next != waiters_.end();) {
            const detail::Waiter& waiter = *next;
            ++next;
            if (wanted(waiter.parcel)) {
                wake(waiter);
            }
        }
    }

    /// Ends every wait with `Unavailable`.
    void refuse_all();

private:
    friend class detail::Kernel;
    friend class LockQueue;

    static void wake(const detail::Waiter& waiter);

    detail::List<detail::Waiter> waiters_;
};

}  // namespace sluice
