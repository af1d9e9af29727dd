// The members of Simulation that involve faults and devices. Users see one class, though sim/ has the rest of it.
#include <sluice/simulation.hpp>

#include <sluice/stack_overflow.hpp>

#include "engine/arming.hpp"
#include "engine/host_faults.hpp"
#include "script/script_file.hpp"
#include "world/device_table.hpp"

namespace sluice {
namespace detail {
namespace {

void arm_from_code(const Simulation& sim, const auto& step, std::string_view call) {
    if (const auto objection = objection_to(step)) {
        throw Misuse(std::string{call} + "() was given a bad `" + std::string{objection->key} +
                     "`: " + objection->reason);
    }
    arm(executor_of(sim), step, {});
}

}  // namespace
}  // namespace detail

Simulation::Simulation(const SimulationOptions& options) : RuntimeBase(std::make_unique<detail::SimExecutor>(options)) {
    name_stack_overflows();
    if (!options.script.empty()) {
        detail::load_script(detail::executor_of(*this), options.script);
    }
}

Link& Simulation::link(std::string_view name) { return detail::link_named(detail::executor_of(*this), name); }

void Simulation::inject(const Fault& fault) { detail::arm_from_code(*this, fault, "inject"); }

void Simulation::chaos(const Chaos& chaos) { detail::arm_from_code(*this, chaos, "chaos"); }

void Simulation::script(const RunFirst& step) { detail::arm_from_code(*this, step, "script"); }

void Simulation::heal() { detail::executor_of(*this).extension<detail::Injector>().heal(); }

void Simulation::on_abort(std::string_view name, std::move_only_function<void()> action) {
    detail::executor_of(*this).extension<detail::HostFaults>().on_abort(name, std::move(action));
}

}  // namespace sluice
