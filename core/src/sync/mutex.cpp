#include <sluice/mutex.hpp>

#include <sluice/lock_queue.hpp>

namespace sluice {

struct detail::MutexState final : LockQueue {
    using LockQueue::LockQueue;

    void orphan() { close(); }
};

Mutex::Mutex(std::string_view name) : state_(std::make_shared<detail::MutexState>(name)) {}
Mutex::Mutex(Mutex&& other) noexcept = default;
Mutex& Mutex::operator=(Mutex&& other) noexcept = default;
Mutex::~Mutex() = default;

Result<Mutex::Guard> Mutex::lock(Scope& scope, Site site) {
    auto state = state_.share();
    SLUICE_TRY(state->approach(scope, site));
    if (state->held()) {
        SLUICE_TRY(state->wait(scope, {.site = site}));
    } else {
        state->take();
    }
    return Guard{std::move(state)};
}

std::optional<Mutex::Guard> Mutex::try_lock() {
    if (state_->held()) {
        return std::nullopt;
    }
    state_->take();
    return Guard{state_.share()};
}

bool Mutex::locked() const { return state_->held(); }

void Mutex::Guard::unlock() noexcept {
    if (const auto state = std::exchange(state_, nullptr)) {
        state->hand_on();
    }
}

}  // namespace sluice
