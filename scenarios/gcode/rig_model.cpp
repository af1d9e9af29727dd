// The G-code controller as a model for rig files. With it, the `sluice` program has `--rig` and `serve`.
#include <sluice/rig.hpp>

#include "grbl_model.hpp"

SLUICE_RIG_MODEL("grbl", sim, placement) {
    const auto& grbl = sim.device<gcode::Grbl>(placement);
    const auto truth = [](bool value) { return std::string{value ? "true" : "false"}; };
    return {{"spindle", [=, &grbl] { return truth(grbl.spindle); }},
            {"moving", [=, &grbl] { return truth(grbl.moving()); }},
            {"locked", [=, &grbl] { return truth(grbl.locked); }},
            {"moves", [&grbl] { return std::to_string(grbl.path.size()); }}};
}
