// The members of Simulation that involve faults and devices. Users see one class, though sim/ has the rest of it.
#include <sluice/simulation.hpp>

#include <sluice/stack_overflow.hpp>

#include "engine/arming.hpp"
#include "engine/host_faults.hpp"
#include "script/script_file.hpp"
#include "wires/link_table.hpp"
#include "wires/listeners.hpp"
#include "world/sim_device.hpp"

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

void add_invariant(Simulation& sim, std::string_view device, Invariants::Kind kind, Duration limit, Name name,
                   std::move_only_function<bool()> condition) {
    Invariants::Watch*& watch = static_cast<SimDevice&>(device_named(sim, device)).watch;
    auto& invariants = executor_of(sim).extension<Invariants>();
    watch = watch != nullptr ? watch : &invariants.add_watch(device);
    invariants.add(kind, limit, name, std::move(condition), watch);
}

}  // namespace
}  // namespace detail

Simulation::Simulation(const SimulationOptions& options) : RuntimeBase(std::make_unique<detail::SimExecutor>(options)) {
    name_stack_overflows();
    if (!options.script.empty()) {
        detail::load_script(detail::executor_of(*this), options.script);
    }
}

void Simulation::always(Name name, std::move_only_function<bool()> holds, std::string_view device) {
    detail::add_invariant(*this, device, detail::Invariants::Kind::Always, {}, name, std::move(holds));
}

void Simulation::never_for(Duration limit, Name name, std::move_only_function<bool()> bad, std::string_view device) {
    detail::add_invariant(*this, device, detail::Invariants::Kind::NeverFor, limit, name, std::move(bad));
}

void Simulation::eventually(Duration limit, Name name, std::move_only_function<bool()> holds, std::string_view device) {
    detail::add_invariant(*this, device, detail::Invariants::Kind::Eventually, limit, name, std::move(holds));
}

Link& Simulation::link(std::string_view name) { return detail::link_named(detail::executor_of(*this), name); }

Link& Simulation::serial_link(std::string_view name, const SerialSettings& settings) {
    return detail::link_with(detail::executor_of(*this), name, settings);
}

Link& Simulation::udp_link(std::string_view name, const UdpSettings& settings) {
    return detail::link_with(detail::executor_of(*this), name, settings);
}

Link& Simulation::helper_link(std::string_view name, const HelperSettings& settings) {
    return detail::link_with(detail::executor_of(*this), name, settings);
}

Link& Simulation::tcp_link(std::string_view name, const TcpSettings& settings, std::string_view device) {
    return detail::link_with(detail::executor_of(*this), name, settings, device);
}

PortListener& Simulation::listener(std::string_view name, const TcpSettings& settings) {
    return detail::listener_named(detail::executor_of(*this), name, settings);
}

SimulatedClient& Simulation::client(std::string_view name, std::string_view listener) {
    return detail::client_named(detail::executor_of(*this), name, listener);
}

std::uint64_t Simulation::times_fired(FaultKind kind, std::string_view at) const {
    return detail::executor_of(*this).extension<detail::Injector>().times_fired(kind, {}, at);
}

std::uint64_t Simulation::times_fired(std::string_view name, std::string_view at) const {
    const auto& injector = detail::executor_of(*this).extension<detail::Injector>();
    if (const auto known = injector.model_fault_names(at); !known.contains(name)) {
        throw Misuse("no model there has declared a fault '" + std::string{name} + "'" +
                     detail::suggestion_for(name, known));
    }
    return injector.times_fired(FaultKind::ModelFault, name, at);
}

void Simulation::inject(const Fault& fault) { detail::arm_from_code(*this, fault, "inject"); }

void Simulation::chaos(const Chaos& chaos) { detail::arm_from_code(*this, chaos, "chaos"); }

void Simulation::script(const RunFirst& step) { detail::arm_from_code(*this, step, "script"); }

void Simulation::heal() { detail::executor_of(*this).extension<detail::Injector>().heal(); }

void Simulation::on_abort(std::string_view name, std::move_only_function<void()> action) {
    detail::executor_of(*this).extension<detail::HostFaults>().on_abort(name, std::move(action));
}

}  // namespace sluice
