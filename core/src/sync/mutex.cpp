#include <sluice/mutex.hpp>

#include "executor.hpp"

namespace sluice {

struct detail::MutexState final : SyncObject {
    using SyncObject::SyncObject;

    void orphan() { retire(waiters); }

    // The number lasts from one holder to the next, because the waits of those still in line refer to it.
    void give_to(JobNumber job) {
        held = true;
        holder = job;
        if (Kernel* const heard = kernel()) {
            number = number != 0 ? number : heard->next_object_number();
            announce(EventKind::Held, holder, number);
        }
    }

    void release() {
        if (number != 0) {
            announce(EventKind::Released, holder, number);
        }
        if (const void* const next = waiters.wake_one()) {
            give_to(*static_cast<const JobNumber*>(next));
        } else {
            held = false;
            number = 0;
        }
    }

    WaitList waiters;  // each parcel is the job's number
    JobNumber holder = 0;
    std::uint64_t number = 0;
    bool held = false;
};

Mutex::Mutex(std::string_view name) : state_(std::make_shared<detail::MutexState>("mutex", name)) {}
Mutex::Mutex(Mutex&& other) noexcept = default;
Mutex& Mutex::operator=(Mutex&& other) noexcept = default;
Mutex::~Mutex() = default;

Result<Mutex::Guard> Mutex::lock(Scope& scope, Site site) {
    auto state = state_.share();
    SLUICE_TRY(state->approach(scope, site));
    JobNumber job = detail::state_of(scope).run.job.number;
    if (!state->held) {
        state->give_to(job);
        return Guard{std::move(state)};
    }
    if (state->number == 0) {
        state->give_to(state->holder);  // it was taken before there was a runtime to tell
    }
    SLUICE_TRY(state->park(scope, state->waiters,
                           {.kind = WaitKind::Lock, .value = state->number, .parcel = &job, .site = site}));
    return Guard{std::move(state)};
}

std::optional<Mutex::Guard> Mutex::try_lock() {
    if (state_->held) {
        return std::nullopt;
    }
    const detail::Kernel* const kernel = detail::Kernel::active();
    state_->give_to(kernel != nullptr ? kernel->running_number() : 0);
    return Guard{state_.share()};
}

bool Mutex::locked() const { return state_->held; }

void Mutex::Guard::unlock() noexcept {
    if (const auto state = std::exchange(state_, nullptr)) {
        state->release();
    }
}

}  // namespace sluice
