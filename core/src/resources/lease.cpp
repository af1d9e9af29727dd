// Forwards the public Lease and Lessor handles to LeaseState.
#include <sluice/lease.hpp>

#include "lease_state.hpp"

namespace sluice {

Lease& Lease::operator=(Lease&& other) noexcept {
    const Lease old{std::exchange(state_, std::move(other.state_)), std::exchange(token_, other.token_)};
    return *this;
}

Duration Lease::remaining() const { return state_ ? state_->remaining(token_) : Duration{}; }

bool Lease::renew() { return state_ && state_->renew(token_); }

Result<std::optional<Lease>> Lease::hand_over(Scope& scope, Duration term, Site site) {
    if (const auto state = state_) {
        return state->hand_over(scope, token_, term, site);
    }
    SLUICE_TRY(scope.yield({}, site));
    return std::nullopt;
}

FencingToken Lease::detach() noexcept {
    if (const auto state = std::exchange(state_, nullptr)) {
        state->detach(token_);
    }
    return token_;
}

void Lease::release() noexcept {
    if (const auto state = std::exchange(state_, nullptr)) {
        state->release(token_);
    }
}

detail::LeaseState& Lessor::state() const {
    if (!state_) {
        throw Misuse("this lessor was not declared: add .declare(sluice::lessor(name, &Resources::member))");
    }
    return *state_;
}

Result<Lease> Lessor::acquire(Scope& scope, Duration term, Site site) const {
    return state().acquire(scope, term, site);
}

std::optional<Lease> Lessor::reattach(FencingToken token) const { return state().reattach(token); }

std::optional<FencingToken> Lessor::current() const { return state().current(); }

}  // namespace sluice
