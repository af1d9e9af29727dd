// What follows when a port lets go of its helper process, real or simulated: a stop waits for the process, and is
// clean only if each port's last helper ended well, however long ago.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
};

// Such as "the helper exited with status 3".
std::string describe(const DeviceError::Exit& exit);
// For a text that ends in such words, as the reason for a port's disconnection does.
std::optional<DeviceError::Exit> exit_described_in(std::string_view text);

// A helper takes the place only of one with the same role. Two real ports can have one name.
struct HelperRole {
    std::string port;
    std::vector<std::string> command{};

    friend auto operator<=>(const HelperRole&, const HelperRole&) = default;
};

// A new helper now answers for that hardware, so the ends of earlier ones no longer count.
void helper_started(Services& services, const HelperRole& role);

// The helper has ended, or has been asked to and is killed after `grace`.
void see_helper_out(Services& services, const HelperRole& role, std::shared_ptr<HelperRun> run, Duration grace);

}  // namespace sluice::detail
