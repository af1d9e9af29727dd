#include <sluice/detail/sync_object.hpp>

#include "kernel/services.hpp"

namespace sluice::detail {

SyncObject::SyncObject(std::string_view kind, std::string_view name) : text_(name), name_(text_) {
    if (name.empty()) {
        throw Misuse("a " + std::string{kind} + " needs a name, for traces and deadlock reports: give it one");
    }
}

Result<void> SyncObject::approach(Scope& scope, Site site) {
    SLUICE_TRY(scope.yield(name_, site));
    if (scope.marked()) [[unlikely]] {
        return std::unexpected(refuse(scope));
    }
    if (gone_) [[unlikely]] {
        return std::unexpected(Refusal::Unavailable);
    }
    report_losses();
    return {};
}

Result<WaitEnd> SyncObject::park(Scope& scope, WaitList& list, Wait wait) {
    report_losses();
    wait.object = name_;
    return list.wait(scope, wait);
}

Result<void> SyncObject::require_power(Scope& scope) {
    if (services_of(job_of(scope)).state() == RuntimeState::Halting) [[unlikely]] {
        return std::unexpected(refuse(scope));
    }
    return {};
}

void SyncObject::bind(const Services& services) { gate_ = services.gate(); }

Services* SyncObject::services() {
    if (Services* const active = Services::active()) [[likely]] {
        if (gate_ != active->gate()) [[unlikely]] {
            gate_ = active->gate();
        }
        return active;
    }
    return gate_ ? Services::behind(*gate_) : nullptr;
}

void SyncObject::announce(EventKind kind, JobNumber job, std::uint64_t value, std::string_view text) {
    if (Services* const heard = services(); heard != nullptr && heard->state() != RuntimeState::Halting) {
        heard->emit({.job = job, .value = value, .kind = kind}, {name_, text});
    }
}

void SyncObject::lose(std::uint64_t count) {
    lost_ += count;
    report_losses();
}

// Losses from before any job used the object had no runtime to go to, and are reported at the first use.
void SyncObject::report_losses() {
    if (Services* const heard = services(); heard != nullptr && lost_ != lost_and_reported_) [[unlikely]] {
        lost_and_reported_ = lost_;
        heard->announce(EventKind::Lost, {.name = name_}, 0, lost_);
    }
}

void throw_moved_from() { throw Misuse("this object was moved from: use the one that it was moved to"); }

}  // namespace sluice::detail
