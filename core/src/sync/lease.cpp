// From the public handles to the office.
#include <sluice/lease.hpp>

#include "lease_office.hpp"

namespace sluice {

Lease& Lease::operator=(Lease&& other) noexcept {
    const Lease old{std::exchange(office_, std::move(other.office_)), std::exchange(token_, other.token_)};
    return *this;
}

Duration Lease::remaining() const { return office_ ? office_->remaining(token_) : Duration{}; }

bool Lease::renew() { return office_ && office_->renew(token_); }

Result<std::optional<Lease>> Lease::hand_over(Scope& scope, Duration term, Site site) {
    if (const auto office = office_) {
        return office->hand_over(scope, token_, term, site);
    }
    SLUICE_TRY(scope.yield({}, site));
    return std::nullopt;
}

FencingToken Lease::detach() noexcept {
    if (const auto office = std::exchange(office_, nullptr)) {
        office->detach(token_);
    }
    return token_;
}

void Lease::release() noexcept {
    if (const auto office = std::exchange(office_, nullptr)) {
        office->release(token_);
    }
}

detail::LeaseOffice& Lessor::office() const {
    if (!office_) {
        throw Misuse("this lessor was not declared: add .declare(sluice::lessor(name, &Resources::member))");
    }
    return *office_;
}

Result<Lease> Lessor::acquire(Scope& scope, Duration term, Site site) const {
    return office().acquire(scope, term, site);
}

std::optional<Lease> Lessor::reattach(FencingToken token) const { return office().reattach(token); }

std::optional<FencingToken> Lessor::current() const { return office().current(); }

}  // namespace sluice
