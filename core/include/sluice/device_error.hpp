// How talking to a device can fail, and what is then known about the request.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/result.hpp>

namespace sluice {

/// Why a request failed. A resident's `Supervision` has a separate response for most of these.
enum class Trouble : std::uint8_t {
    Rejected,     ///< The device understood, and said no.
    TimedOut,     ///< A deadline was missed: a frame's, a call's or the scope's.
    Cancelled,    ///< The caller was cancelled, or an urgent call interrupted it.
    Exhausted,    ///< A mailbox, a pool or a queue was full.
    DeviceLost,   ///< There is no connection, or it broke.
    WorkerLost,   ///< The thread or process that does the device's work hangs or has gone.
    Defect,       ///< The device or SDK broke its own protocol: a garbled or oversized reply, an impossible value.
    Exception,    ///< The driver or the SDK threw.
    Latched,      ///< The resident refuses ordinary calls until its `reset`.
    Unavailable,  ///< The resident is degraded, quarantined or gone.
    Exited,       ///< The process behind a `HelperPort` has ended. `DeviceError::exit` says how.
};

/// What became of a request that did not simply succeed.
enum class Effect : std::uint8_t {
    NotSent,   ///< Nothing reached the device, so it is safe to ask again.
    Rejected,  ///< The device refused it.
    Unknown,   ///< It may have been carried out, or may still be.
};

std::string_view to_string(Trouble trouble);
std::string_view to_string(Effect effect);

/// The error of a port, a resident or a blocking call. A `Refusal` converts to it, so a job can use it as its error
/// type, alone or in a variant.
struct DeviceError {
    /// How a helper process ended.
    struct Exit {
        int status = 0;  ///< -1 after a signal, or if the program ignores SIGCHLD or has reaped the helper itself
        int signal = 0;  ///< the one that ended it, or 0

        friend bool operator==(const Exit&, const Exit&) = default;
    };

    DeviceError(Trouble its_trouble, Effect its_effect, std::string its_message)
        : trouble(its_trouble), effect(its_effect), message(std::move(its_message)) {}
    DeviceError(Refusal its_refusal);

    Trouble trouble;
    Effect effect;
    std::string message;               ///< for people; it names the port or the resident
    std::optional<Refusal> refusal{};  ///< set when the runtime refused a wait or gave a job's answer
    /// Whether an attempt that returns this error with `Effect::Unknown` is in doubt (contract T7). The runtime clears
    /// it for a query, and for a failure that came after every request had been answered.
    bool leaves_doubt = true;
    std::optional<Exit> exit{};  ///< set with `Trouble::Exited`

    friend bool operator==(const DeviceError& one, const DeviceError& other) noexcept(false) {
        return one.trouble == other.trouble && one.effect == other.effect && one.message == other.message &&
               one.refusal == other.refusal && one.exit == other.exit;
    }
    friend bool operator==(const DeviceError& error, Refusal other) { return error.refusal == other; }
};

template <class O = void>
using DeviceResult = Result<O, DeviceError>;

/// For a driver to return: the device refused the request.
inline std::unexpected<DeviceError> rejected(std::string message) {
    return std::unexpected(DeviceError{Trouble::Rejected, Effect::Rejected, std::move(message)});
}

/// For a driver to return: the reply makes no sense, so the outcome is unknown.
inline std::unexpected<DeviceError> garbled(std::string message) {
    return std::unexpected(DeviceError{Trouble::Defect, Effect::Unknown, std::move(message)});
}

}  // namespace sluice
