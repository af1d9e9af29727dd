#include <sluice/lock_queue.hpp>

#include "kernel/services.hpp"

namespace sluice {

LockQueue::LockQueue(std::string_view name) : SyncObject("lock", name) {}

Result<void> LockQueue::approach(Scope& scope, Site site) { return SyncObject::approach(scope, site); }

void LockQueue::give_to(JobNumber job) {
    held_ = true;
    holder_ = job;
    if (detail::Services* const runtime = services()) {
        number_ = number_ != 0 ? number_ : runtime->next_object_number();
        announce(EventKind::Held, holder_, number_);
    }
}

void LockQueue::take() {
    if (held_) {
        throw Misuse("the lock '" + std::string{name().text()} + "' was taken while it was held: wait for it first");
    }
    const detail::Services* const runtime = detail::Services::active();
    give_to(runtime != nullptr ? runtime->running_number() : 0);
}

Result<WaitEnd> LockQueue::wait(Scope& scope, Wait wait) {
    if (held_ && number_ == 0) {
        give_to(holder_);  // it was taken before there was a runtime to tell
    } else if (number_ == 0) {
        number_ = services_of(detail::caller_of(scope)).next_object_number();
    }
    wait.kind = WaitKind::Lock;
    wait.value = number_;
    return park(scope, waiters_, wait);
}

void LockQueue::release() {
    if (std::exchange(held_, false) && number_ != 0) {
        announce(EventKind::Released, holder_, number_);
    }
    number_ = waiters_.empty() ? 0 : number_;
}

void LockQueue::hand_on() {
    release();
    if (!waiters_.empty()) {
        const JobNumber next = number_of(*waiters_.waiters_.front().run);
        waiters_.wake_one();
        give_to(next);
    }
}

}  // namespace sluice
