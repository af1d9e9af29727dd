// What the two streaming hazards share.
#pragma once

#include <string>

#include "devices/rig.hpp"
#include "gcode/protocol.hpp"

namespace hazards {

// Connecting resets the controller, which hears nothing until it has sent its greeting.
inline DeviceResult<> await_greeting(Scope& scope, sluice::Port& port) {
    SLUICE_TRY(port.connect(scope));
    for (std::string message; !gcode::is_greeting(message);) {
        message = SLUICE_TRY(port.read(scope, gcode::messages(), 2s));
    }
    return {};
}

}  // namespace hazards
