#include <sluice/periodic.hpp>

#include <string>

namespace sluice {

struct detail::PeriodicState final : SyncObject {
    PeriodicState(std::string_view its_name, Duration its_period, std::optional<Instant> first)
        : SyncObject("periodic timer", its_name), period(its_period), upcoming(first) {}

    void orphan() { retire(sleepers); }

    Duration period;
    std::optional<Instant> upcoming;
    WaitList sleepers;
};

Periodic::Periodic(std::string_view name, Duration period, std::optional<Instant> first)
    : state_(std::make_shared<detail::PeriodicState>(name, period, first)) {
    if (period <= Duration{}) {
        throw Misuse("the periodic timer '" + std::string{name} + "' has a period of " + to_string(period) +
                     ": give it a positive one");
    }
}

Periodic::Periodic(Periodic&& other) noexcept = default;
Periodic& Periodic::operator=(Periodic&& other) noexcept = default;
Periodic::~Periodic() = default;

Result<Tick> Periodic::next(Scope& scope, Site site) {
    const auto state = state_.share();
    const Instant called = scope.now();
    const Instant due = state->upcoming.value_or(called + state->period);
    state->upcoming = due;
    if (due <= called) {
        SLUICE_TRY(scope.yield(state->name(), site));
    } else {
        const auto end = static_cast<std::uint64_t>(due.time_since_epoch().count());
        SLUICE_TRY(
            state->park(scope, state->sleepers, {.kind = WaitKind::Sleep, .value = end, .until = due, .site = site}));
    }

    const std::int64_t skipped = (scope.now() - due).count() / state->period.count();
    const Instant latest = due + (state->period * skipped);
    // Another job that waited for the same tick may have been here first.
    if (const Instant untaken = state->upcoming.value_or(due); latest >= untaken) {
        state->upcoming = latest + state->period;
        state->lose(static_cast<std::uint64_t>((latest - untaken).count() / state->period.count()));
    }
    return Tick{.due = latest, .missed = static_cast<std::uint64_t>(skipped)};
}

std::uint64_t Periodic::missed() const { return state_->lost(); }

}  // namespace sluice
