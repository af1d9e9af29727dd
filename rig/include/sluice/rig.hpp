// Models and checks in C++, for rig files (docs/rigs.md). A program that includes this header and links the package
// `sluice-rig` has `--rig` and `serve`, as the `sluice` program does.
//
//     SLUICE_RIG_MODEL("pump", sim, placement) {               // for `model = "pump"`
//         const Pump& pump = sim.device<Pump>(placement);
//         return {{"running", [&pump] { return std::string{pump.running ? "true" : "false"}; }}};
//     }
//
//     SLUICE_RIG_CHECK("never dry", sim) {                     // for a check with `own = "never dry"`
//         sim.always("the pump never runs dry", [&sim] {
//             return sluice::rig_state(sim, "pump", "running") == "false" || sluice::rig_state(sim, "valve", "open") ==
//             "1";
//         });
//     }
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <sluice/sim.hpp>

namespace sluice {

/// The parts of a device's true state that checks can name. Each function gives one as text.
using RigState = std::map<std::string, std::function<std::string()>, std::less<>>;

/// One part of the state of any device of the rig that is running. An unknown name throws `Misuse`.
[[nodiscard]] std::string rig_state(const Simulation& sim, std::string_view device, std::string_view part);

namespace detail {

bool register_rig_model(const char* name, RigState (*make)(Simulation&, const Placement&)) noexcept;
bool register_rig_check(const char* name, void (*add)(Simulation&)) noexcept;
bool offer_rigs() noexcept;

inline const bool offers_rigs = offer_rigs();

}  // namespace detail

}  // namespace sluice

/// Defines a model at namespace scope. The body runs before each run, makes the device with `sim.device`, and gives its
/// `RigState`. The link has been made already.
#define SLUICE_RIG_MODEL(name, sim, placement) \
    SLUICE_DETAIL_RIG_MODEL(name, sim, placement, SLUICE_DETAIL_JOIN(sluice_rig_model_, __COUNTER__))

/// Defines a check at namespace scope. The body runs before each run, once every device is there, and adds invariants.
#define SLUICE_RIG_CHECK(name, sim) \
    SLUICE_DETAIL_RIG_CHECK(name, sim, SLUICE_DETAIL_JOIN(sluice_rig_check_, __COUNTER__))

// NOLINTBEGIN(bugprone-macro-parentheses): names
#define SLUICE_DETAIL_RIG_MODEL(name, sim, placement, body)                            \
    static ::sluice::RigState body(::sluice::Simulation&, const ::sluice::Placement&); \
    [[maybe_unused]] static const bool SLUICE_DETAIL_JOIN(body, _listed) =             \
        ::sluice::detail::register_rig_model(name, body);                              \
    static ::sluice::RigState body(::sluice::Simulation& sim, const ::sluice::Placement& placement)

#define SLUICE_DETAIL_RIG_CHECK(name, sim, body)                           \
    static void body(::sluice::Simulation&);                               \
    [[maybe_unused]] static const bool SLUICE_DETAIL_JOIN(body, _listed) = \
        ::sluice::detail::register_rig_check(name, body);                  \
    static void body(::sluice::Simulation& sim)
// NOLINTEND(bugprone-macro-parentheses)
