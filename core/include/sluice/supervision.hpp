// What a resident does about each kind of trouble, and the status that it shows.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <sluice/device_error.hpp>
#include <sluice/policy.hpp>

namespace sluice {

/// After any of these but `Quarantine` and `Terminate`, a request with no known outcome is followed by the driver's
/// `resynchronise`, or by a new driver.
///
/// A resident with no working driver restarts under `Continue` and `Degrade` too.
enum class Response : std::uint8_t {
    Continue,    ///< Only the caller gets the error. In `set_up`, `resynchronise` and `listen` it means `Restart`.
    Restart,     ///< After the backoff, a new driver is made and set up.
    Degrade,     ///< Until a `reset`, only queries and urgent calls are served.
    Quarantine,  ///< The driver is destroyed, and nothing is served until a `reset`.
    Terminate,   ///< The same, for the rest of this boot.
    Escalate,    ///< `Supervision::supervisor` decides. Without one, the resident terminates and the runtime stops.
};

struct Supervision {
    Response on_exception = Response::Restart;
    Response on_deadline = Response::Continue;
    Response on_cancel = Response::Continue;  ///< when an exchange that has begun is cancelled
    Response on_exhaustion = Response::Continue;
    Response on_device_lost = Response::Restart;
    Response on_worker_lost = Response::Quarantine;
    Response on_defect = Response::Continue;

    /// The pause before a restart. The first restart after a successful call has no pause.
    Backoff backoff{.base = std::chrono::milliseconds{100}, .cap = std::chrono::seconds{5}};
    /// How many restarts there may be within one `window`. With the default backoff, no outage uses up the default
    /// budget. A restart that an urgent call brings forward does not count.
    int budget = 20;
    Duration window = std::chrono::minutes{1};
    Response when_spent = Response::Quarantine;  ///< `Quarantine`, `Terminate` or `Escalate`

    /// The application's handler for `Escalate`. It cannot wait. If it throws or gives `Escalate`, the runtime stops.
    std::function<Response(const DeviceError& error)> supervisor{};

    Response on_exit = Response::Restart;  ///< when a helper process has ended
};

enum class Health : std::uint8_t {
    Starting,
    Ready,
    Resynchronising,
    Restarting,
    Quarantined,
    Stopped,  ///< terminated, or its boot has ended
};

std::string_view to_string(Health health);

struct ResidentStatus {
    Health health = Health::Starting;
    bool degraded = false;
    bool latched = false;
    std::uint64_t restarts = 0;
    std::optional<DeviceError> trouble{};  ///< the last error that changed the status

    friend bool operator==(const ResidentStatus&, const ResidentStatus&) = default;
};

}  // namespace sluice
