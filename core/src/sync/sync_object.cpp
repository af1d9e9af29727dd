#include <sluice/detail/sync_object.hpp>

#include "executor.hpp"

namespace sluice::detail {

SyncObject::SyncObject(std::string_view kind, std::string_view name) : text_(name), name_(text_) {
    if (name.empty()) {
        throw Misuse("a " + std::string{kind} + " needs a name, for traces and deadlock reports: give it one");
    }
}

Result<void> SyncObject::approach(Scope& scope, Site site) {
    SLUICE_TRY(scope.yield(name_, site));
    if (ScopeState& state = state_of(scope); state.mark != no_refusal) [[unlikely]] {
        return std::unexpected(state.run.kernel.refuse(state));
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
    if (ScopeState& state = state_of(scope); state.run.kernel.state() == Kernel::State::Halting) [[unlikely]] {
        return std::unexpected(state.run.kernel.refuse(state));
    }
    return {};
}

void SyncObject::bind(const Kernel& kernel) { gate_ = kernel.gate; }

Kernel* SyncObject::kernel() {
    if (Kernel* const active = Kernel::active()) [[likely]] {
        if (gate_ != active->gate) [[unlikely]] {
            gate_ = active->gate;
        }
        return active;
    }
    return gate_ ? gate_->kernel() : nullptr;
}

void SyncObject::announce(EventKind kind, JobNumber job, std::uint64_t value, std::string_view text) {
    if (Kernel* const heard = kernel(); heard != nullptr && heard->state() != Kernel::State::Halting) {
        heard->read_clock();
        heard->emit({.job = job, .value = value, .kind = kind}, {name_, text});
    }
}

void SyncObject::lose(std::uint64_t count) {
    lost_ += count;
    report_losses();
}

// Losses from before any job used the object had no runtime to go to, and are reported at the first use.
void SyncObject::report_losses() {
    if (Kernel* const heard = kernel(); heard != nullptr && lost_ != lost_and_reported_) [[unlikely]] {
        lost_and_reported_ = lost_;
        heard->announce(EventKind::Lost, {.name = name_}, 0, lost_);
    }
}

void throw_moved_from() { throw Misuse("this object was moved from: use the one that it was moved to"); }

}  // namespace sluice::detail
