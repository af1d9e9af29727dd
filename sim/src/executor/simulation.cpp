// The members that involve faults, the constructor among them, are in faults/src/simulation.cpp.
#include <sluice/simulation.hpp>

#include "base/sanitizers.hpp"
#include "checkers/invariants.hpp"
#include "sim_executor.hpp"

#if SLUICE_ASAN
// A child that borrows a local of `attempt` uses it after the return, which g++ 12 checks only if it is asked to.
// ASAN_OPTIONS, or a program's own definition, overrides this.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char* __asan_default_options() {
    return "detect_stack_use_after_return=1";
}
#endif

namespace sluice {

using detail::executor_of;
using detail::Invariants;
using detail::Kernel;

detail::SimExecutor& detail::executor_of(const Simulation& sim) {
    auto& executor = static_cast<SimExecutor&>(sim.executor());
    if (executor.leave_guest != nullptr) {
        throw Misuse("of a simulation's functions, a guest may call only always(), sometimes() and now()");
    }
    return executor;
}

void detail::announce_property(const Simulation& sim, EventKind kind, bool condition, const Caption& caption) {
    auto& executor = static_cast<SimExecutor&>(sim.executor());
    const auto announce = [&] { executor.kernel.announce(kind, caption, condition ? 1 : 0); };
    executor.leave_guest != nullptr ? executor.leave_guest(std::cref(announce)) : announce();
}

Simulation::~Simulation() {
    executor_of(*this).begin_destruction();
    shut_down();
}

void Simulation::keep(std::shared_ptr<void> object) { executor_of(*this).kept.push_back(std::move(object)); }

std::uint64_t Simulation::draw(std::uint64_t bound) {
    detail::SimExecutor& executor = executor_of(*this);
    return executor.draw(0, executor.scenario_draws++, bound, executor.scenario.name);
}

void Simulation::after(Duration delay, std::move_only_function<void()> action) {
    detail::SimExecutor& executor = executor_of(*this);
    executor.world.at(executor.scenario, now() + delay, [&executor, act = std::move(action)]() mutable {
        ++executor.scenario_turns;
        act();
    });
}

void Simulation::set_step_cost(Duration cost) { executor_of(*this).set_step_cost(cost); }

void Simulation::expect_panic(std::string_view text) { executor_of(*this).checkers.expect_panic(text); }

void Simulation::always(Name name, std::move_only_function<bool()> holds) {
    executor_of(*this).extension<Invariants>().add(Invariants::Kind::Always, {}, name, std::move(holds));
}

void Simulation::never_for(Duration limit, Name name, std::move_only_function<bool()> bad) {
    executor_of(*this).extension<Invariants>().add(Invariants::Kind::NeverFor, limit, name, std::move(bad));
}

void Simulation::eventually(Duration limit, Name name, std::move_only_function<bool()> holds) {
    executor_of(*this).extension<Invariants>().add(Invariants::Kind::Eventually, limit, name, std::move(holds));
}

void Simulation::crash() {
    if (const Kernel& kernel = executor().kernel; Kernel::active() == &kernel && kernel.running() == nullptr) {
        return executor_of(*this).cut_power();  // from a timer of the world's: the power goes when that returns
    }
    Kernel::require_outside("crash");
    executor_of(*this).cut_power();
    executor().drive({});
}

Result<void, BootError> Simulation::reboot() {
    Kernel::require_outside("reboot");
    crash();
    if (!executor().kernel.recipe().make_resources) {
        return std::unexpected(BootError{"reboot() boots the last builder again, but there has been no boot()"});
    }
    return boot_recipe(executor().kernel.recipe());
}

bool Simulation::booted() const { return executor().kernel.state() == Kernel::State::Running; }

void Simulation::observe(EventSink& sink) { executor_of(*this).observe(sink); }

Report Simulation::finish() {
    Kernel::require_outside("finish");
    return executor_of(*this).finish();
}

void always(const Simulation& sim, bool condition, Name name) {
    detail::announce_property(sim, EventKind::Always, condition, {.name = name});
}

void detail::fail_with_values(const Simulation& sim, const Name& name, std::string_view values) {
    announce_property(sim, EventKind::Always, false, {name, values});
}

void sometimes(const Simulation& sim, bool condition, Name name) {
    detail::announce_property(sim, EventKind::Sometimes, condition, {.name = name});
}

}  // namespace sluice
