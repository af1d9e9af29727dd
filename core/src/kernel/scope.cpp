#include <sluice/scope.hpp>
#include <sluice/wall_time.hpp>

#include <array>
#include <charconv>
#include <string>

#include "executor.hpp"

namespace sluice {

using detail::Kernel;
using detail::state_of;

std::uint64_t detail::checked_bound(bool positive, std::uint64_t bound) {
    if (!positive) {
        throw Misuse("random(bound) draws from [0, bound), so it needs a bound of at least 1");
    }
    return bound;
}

[[gnu::flatten]] detail::JobRecord* Scope::submit_erased(const detail::ErasedJob& job) {
    detail::ScopeState& state = Kernel::innermost(*this);
    Kernel& kernel = *Kernel::active();
    detail::JobRecord& record = detail::make_record(job);
    kernel.submit_child(state, record);
    return &record;
}

Result<void> Scope::wait_for_room(const detail::JobType& type, Site site) {
    detail::ScopeState& state = Kernel::innermost(*this);
    return state.run.kernel.wait_for_room(state, type, site);
}

[[gnu::flatten, gnu::noinline]] Result<void> Scope::yield(Name touches, Site site) {
    detail::ScopeState& state = Kernel::innermost(*this);
    return state.run.kernel.yield(state, touches, site);
}

[[gnu::flatten]] detail::Ending Scope::run_section(bool shielded, Duration limit, detail::SectionBody body) {
    detail::ScopeState& state = Kernel::innermost(*this);
    return state.run.kernel.run_section(state, shielded ? detail::ScopeKind::Uninterrupted : detail::ScopeKind::Within,
                                        limit, body);
}

bool Scope::marked() const { return state_of(*this).mark != detail::no_refusal; }

Outcome Scope::ending() const {
    const detail::RunningJob& run = state_of(*this).run;
    if (run.phase != detail::Phase::Cleanup) {
        throw Misuse("ending() says how the attempt ended, so only a cleanup can call it");
    }
    return run.ending;
}

std::uint64_t Scope::attempt_number() const { return state_of(*this).run.attempt; }

std::string_view Scope::lane() const {
    const detail::RunningJob& run = state_of(*this).run;
    return run.job.lane == no_lane ? std::string_view{} : run.kernel.lanes[run.job.lane].shape.name.text();
}

std::optional<Position> Scope::cause() const {
    const detail::JobRecord& job = state_of(*this).run.job;
    return job.has_cause ? std::optional{job.cause} : std::nullopt;
}

WallTime Scope::wall_time() const { return state_of(*this).run.kernel.executor().wall_time(); }

Instant Scope::now() const { return state_of(*this).run.kernel.clock.read(); }

std::uint64_t Scope::draw(std::uint64_t bound) {
    detail::RunningJob& run = state_of(*this).run;
    return run.kernel.draw(run, bound);
}

void* Scope::resources_of(const void* application, std::string_view name) const {
    const Kernel& kernel = state_of(*this).run.kernel;
    if (application != kernel.recipe().application) {
        throw Misuse("resources<" + std::string{name} +
                     ">() names another application: this runtime was booted from a Builder<" +
                     std::string{kernel.recipe().application_name} + ">");
    }
    return kernel.resources();
}

void Scope::note(Name topic, std::string_view text) const {
    state_of(*this).run.kernel.announce(EventKind::Note, {topic, text});
}

void always(const Scope& scope, bool condition, Name name) {
    state_of(scope).run.kernel.announce(EventKind::Always, {.name = name}, condition ? 1 : 0);
}

void detail::fail_with_values(const Scope& scope, const Name& name, std::string_view values) {
    state_of(scope).run.kernel.announce(EventKind::Always, {name, values});
}

std::string detail::text_of_real(double number) {
    std::array<char, 32> digits{};
    return {digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

void sometimes(const Scope& scope, bool condition, Name name) {
    state_of(scope).run.kernel.announce(EventKind::Sometimes, {.name = name}, condition ? 1 : 0);
}

}  // namespace sluice
