#include <sluice/rig.hpp>

#include "run/bench.hpp"
#include "run/rig_scenario.hpp"
#include "serve/serve.hpp"

namespace sluice {

std::string rig_state(const Simulation& sim, std::string_view device, std::string_view part) {
    return detail::executor_of(sim).extension<rig::Bench>().part(device, part)();
}

bool detail::register_rig_model(const char* name, RigState (*make)(Simulation&, const Placement&)) noexcept {
    return rig::own_models().insert_or_assign(name, make).second;
}

bool detail::register_rig_check(const char* name, void (*add)(Simulation&)) noexcept {
    return rig::own_checks().insert_or_assign(name, add).second;
}

bool detail::offer_rigs() noexcept {
    static constexpr runner::RigSupport support{rig::load_rig, rig::serve};
    runner::offer_rigs(support);
    return true;
}

}  // namespace sluice
