// A driver's own errors, which name their port as the port's errors do.
#pragma once

#include <expected>
#include <string>
#include <string_view>

#include <sluice/device_error.hpp>
#include <sluice/port.hpp>

namespace sluice::detail {

inline std::unexpected<DeviceError> port_error(const Port& port, Trouble trouble, Effect effect,
                                               std::string_view what) {
    return std::unexpected(
        DeviceError{trouble, effect, "port '" + std::string{port.name()} + "': " + std::string{what}});
}

// Whether the read's own limit passed, as opposed to that of a scope around it.
inline bool is_silence(const DeviceError& error) { return error.trouble == Trouble::TimedOut && !error.refusal; }

}  // namespace sluice::detail
