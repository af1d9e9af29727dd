// What follows when a port lets go of its helper process, real or simulated: a stop waits for the process, and is
// clean only if the process ended well.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <sluice/device_error.hpp>
#include <sluice/time.hpp>

namespace sluice::detail {

class Services;

// One helper process, from its start to its end.
class HelperRun {
public:
    struct End {
        DeviceError::Exit exit{};
        bool left_input = false;  // it did not read all that was written to it
    };

    virtual ~HelperRun() = default;

    // Nothing until it has gone. It must not block.
    [[nodiscard]] virtual std::optional<End> end() const = 0;

    // Its port has started another, which now answers for the hardware.
    bool replaced = false;
};

// Such as "the helper exited with status 3".
std::string describe(const DeviceError::Exit& exit);

// The helper has ended, or has been asked to and is killed after `grace`.
void see_helper_out(Services& services, std::string port, std::shared_ptr<HelperRun> run, Duration grace);

}  // namespace sluice::detail
