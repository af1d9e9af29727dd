// Calls that block, such as a vendor SDK's or a file's. They run off the runtime's thread, so they delay no timer.
//
//     struct Camera {                       // one class for the hardware, and one for its model
//         virtual Frame expose(Duration length) = 0;
//         virtual void abort() = 0;
//     };
//     sluice::Sdk<Camera> camera{"camera", open_camera(), sluice::OnCancel::Interrupt,
//                                {.pinned = true}, &Camera::abort};
//
//     Frame frame = SLUICE_TRY(camera.call(scope, "expose", &Camera::expose, 20ms));
//
// In a simulation a call runs in virtual time, and is a fault point with the boundary's name.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <sluice/device_error.hpp>
#include <sluice/site.hpp>
#include <sluice/time.hpp>

namespace sluice {

class Scope;

/// What happens to a call when the caller's scope is marked (cancelled or timed out). A call that is made on a scope
/// that is already marked is always refused.
enum class OnCancel : std::uint8_t {
    /// A call that still waits for its turn is refused. One that has begun runs on, and the caller gets its result.
    StopBeforeDispatch,
    /// A call that has begun is interrupted. The caller waits until it returns, and is then refused and in doubt.
    Interrupt,
    /// The call runs even if it had not begun, and the caller gets its result.
    Drain,
    /// The caller is refused at once, and is in doubt if the call has begun. That call runs on, and later ones queue.
    StopWaiting,
};

struct BoundaryOptions {
    /// Every call runs on one thread that belongs to the boundary, for SDKs that need that. Otherwise calls run on any
    /// thread of the pool.
    bool pinned = false;
    /// A call that runs for this long is hung. Nobody waits for it any more, and the boundary is quarantined until it
    /// returns.
    Duration hung_after = std::chrono::seconds{30};
};

namespace detail {
class BoundaryState;
}

/// Runs the blocking calls of one device or library. It runs one call at a time, in the order that they were made.
/// Copies are the same boundary, and serve one runtime at a time.
///
/// A hung call holds one thread, which the pool replaces. Neither a stop nor the destructor waits for a call that
/// nobody else waits for. Calls run with SIGPIPE and SIGXFSZ blocked, so that a failed write is an error and does not
/// end the program. A process that a call starts inherits that, on top of the mask of the runtime's thread.
class Boundary {
public:
    /// `OnCancel::Interrupt` needs an `interrupt`, or this throws `Misuse`. It is called on the runtime's thread while
    /// the call runs on another, so it must be safe there and must not block. Since it can come just before the call
    /// gets going, or just after it ends, it is repeated every 100 ms until the call has returned.
    Boundary(std::string name, OnCancel on_cancel, BoundaryOptions options = {}, std::function<void()> interrupt = {});

    /// Runs `function()` and gives what it returns. `what` names the call in events, errors and fault scripts.
    ///
    /// The function may outlive the caller and the runtime, so it owns its buffers: capture by value, and return what
    /// it has read. It cannot use the scope.
    ///
    /// | Trouble | Effect | Cause |
    /// |---|---|---|
    /// | `Exception` | `Rejected` | the function threw, or a simulation made the call fail |
    /// | `WorkerLost` | `Unknown` | the call is hung |
    /// | `WorkerLost` | `NotSent` | an earlier call is hung, or is left from an earlier boot |
    /// | `Exhausted` | `NotSent` | the system gave no thread |
    ///
    /// A throw counts as the device's "no", so the job may be retried. If the function may have acted before it
    /// failed, let it return a `DeviceResult` whose error says `Effect::Unknown`, and return that from the job.
    template <std::invocable Function, class Value = std::remove_cvref_t<std::invoke_result_t<Function&>>>
    [[nodiscard]] DeviceResult<Value> call(Scope& scope, std::string_view what, Function function,
                                           Site site = Site::here()) const {
        if constexpr (std::is_void_v<Value>) {
            return run(scope, what, std::move(function), site);
        } else {
            const auto value = std::make_shared<std::optional<Value>>();
            auto ran =
                run(scope, what, [value, kept = std::move(function)]() mutable { value->emplace(kept()); }, site);
            // Not SLUICE_TRY, which is ambiguous where the Value is a Result too.
            if (!ran) {
                return DeviceResult<Value>{std::unexpect, std::move(ran.error())};
            }
            return DeviceResult<Value>{std::in_place, std::move(**value)};
        }
    }

    /// Whether new calls fail at once, because an earlier one is hung or is left from an earlier boot. Call it on the
    /// runtime's thread.
    [[nodiscard]] bool quarantined() const;

private:
    DeviceResult<> run(Scope& scope, std::string_view what, std::move_only_function<void()> task, Site site) const;

    std::shared_ptr<detail::BoundaryState> state_;
};

/// A boundary with the object behind it. A driver that calls through it is the same code against a model and against
/// hardware. The object lives until the last copy and the last call have gone.
template <class Api>
class Sdk {
public:
    Sdk(std::string name, std::shared_ptr<Api> object, OnCancel on_cancel, BoundaryOptions options = {},
        const std::function<void(Api&)>& interrupt = {})
        : object_(std::move(object)),
          boundary_(std::move(name), on_cancel, options,
                    interrupt ? [api = object_, interrupt] { interrupt(*api); } : std::function<void()>{}) {}

    /// Runs `std::invoke(function, object, arguments...)`. The arguments are moved into the call, which owns them.
    template <class Function, class... Arguments>
        requires std::invocable<Function&, Api&, Arguments...>
    [[nodiscard]] auto call(Scope& scope, std::string_view what, Function function, Arguments... arguments) const {
        return boundary_.call(
            scope, what,
            [api = object_, kept = std::move(function), ... owned = std::move(arguments)]() mutable {
                return std::invoke(kept, *api, std::move(owned)...);
            },
            Site{0});
    }

    [[nodiscard]] bool quarantined() const { return boundary_.quarantined(); }

private:
    std::shared_ptr<Api> object_;
    Boundary boundary_;
};

}  // namespace sluice
