// What a port does about its helper process while no job is using it. It ends one that stays silent after a cancel, and
// tells the resident when one has gone.
#pragma once

#include <sluice/device_error.hpp>
#include <sluice/port.hpp>

#include "kernel/services.hpp"

namespace sluice::detail {

class ResidentCore;

// It lives no longer than the boot.
class HelperWatch : WorldTimer {
public:
    HelperWatch() = default;
    ~HelperWatch() { stop_waiting(); }

    // The connection belongs to the resident whose driver makes it, if one does.
    void connecting(Port& port, Scope& scope);

    // The port closes after `grace`, unless `stop_waiting` comes first.
    void wait_for_a_word(Scope& scope, Duration grace);
    void stop_waiting() {
        if (armed_in_ != nullptr) [[unlikely]] {
            std::exchange(armed_in_, nullptr)->disarm(*this);
        }
    }

    // `is_being_read` says that a reader of the port may come upon the error by itself.
    void tell_resident(const DeviceError& error, bool is_being_read) const;

private:
    Port* port_ = nullptr;
    ResidentCore* resident_ = nullptr;
    Services* armed_in_ = nullptr;
};

}  // namespace sluice::detail
