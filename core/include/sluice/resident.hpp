// A resident owns one device for a whole boot, and lets one exchange at a time through to it. You write its driver,
// and a struct for each kind of call:
//
//     struct Move {
//         double to;
//         // All optional. The last three may be ordinary members too, which differ from call to call.
//         static constexpr auto name = "move";
//         static constexpr auto timeout = 30s;                      // for the exchange; else `call_timeout`
//         static constexpr auto urgency = sluice::Urgency::Normal;
//         static constexpr bool query = false;                      // true: it changes nothing on the device
//     };
//
//     struct StageDriver {
//         sluice::Port& port;
//         sluice::DeviceResult<> serve(sluice::Scope& scope, const Move& move);  // one for each kind of call
//         // After an exchange was abandoned, when its reply may still come: get back in step.
//         sluice::DeviceResult<> resynchronise(sluice::Scope& scope);
//
//         // All optional.
//         sluice::DeviceResult<> set_up(sluice::Scope& scope);     // first: reconnect, get in step, apply settings
//         sluice::DeviceResult<> listen(sluice::Scope& scope);     // again and again while idle; a call cancels it
//         sluice::DeviceResult<> shut_down(sluice::Scope& scope);  // at every stop, after all the cleanups
//     };
//
//     struct Hardware { sluice::Resident<StageDriver> stage; };
//     builder.declare(sluice::resident("stage", &Hardware::stage, [&port] { return StageDriver{port}; }));
//
//     SLUICE_TRY(scope.resources<App>().stage.call(scope, Move{.to = 4.5}));
//
// To hand unsolicited messages to a subscriber, give the driver a `Channel` or a `Watch`, and feed it from `listen` and
// from wherever an exchange meets one.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <sluice/builder.hpp>
#include <sluice/detail/call_type.hpp>
#include <sluice/scope.hpp>
#include <sluice/supervision.hpp>
#include <sluice/watch.hpp>

namespace sluice {

enum class Urgency : std::uint8_t {
    Normal,
    Overtakes,  ///< It is served before every normal call that waits.
    /// It also cancels the exchange in progress, unless that call is `Interrupts` or `Latches` too, and ends a backoff.
    /// It is served before the driver has resynchronised, so its `serve` has to skip stale replies.
    Interrupts,
    Latches,  ///< As `Interrupts`. Until a `reset`, normal calls that are not queries then fail, queued ones included.
};

struct ResidentOptions {
    /// How many calls may wait in each of the three queues: normal, overtaking and interrupting. It is at least 1, and
    /// one more call gets `Exhausted`.
    std::int64_t mailbox = 64;
    Duration call_timeout = std::chrono::seconds{10};
    Duration upkeep_timeout = std::chrono::seconds{30};  ///< for each of `set_up`, `resynchronise` and `shut_down`
    Supervision supervision{};
};

namespace detail {

class ResidentCore;

struct Serve {
    DeviceResult<> (*run)(void* closure, void* driver, Scope& scope);
    void* closure;
};

class AnyResident {
public:
    /// The resident's state, to read or to wait for. One that was not declared throws `Misuse`.
    [[nodiscard]] const Watch<ResidentStatus>& status() const;

    /// Clears the latched, degraded and quarantined states. After a quarantine, a new driver is set up. It never waits.
    void reset() const;

protected:
    [[nodiscard]] DeviceResult<> call_erased(Scope& scope, const CallType& type, Serve serve, Site site) const;

private:
    friend Result<void, BootError> install_resident(Services& services, AnyResident& handle, const std::string& name,
                                                    DriverType driver, const ResidentOptions& options);

    std::shared_ptr<ResidentCore> core_;
};

Result<void, BootError> install_resident(Services& services, AnyResident& handle, const std::string& name,
                                         DriverType driver, const ResidentOptions& options);

}  // namespace detail

/// The handle through which jobs call a resident. The boot fills it in; it can then be copied, and is used on the
/// runtime's thread only. Before that, and after its boot has ended, calls give `Unavailable`.
template <class Driver>
class Resident : public detail::AnyResident {
public:
    /// Waits for its turn, and gives what the driver's `serve` returns. The error's `effect` says whether the request
    /// was not sent, was refused by the device, or has no known outcome. The last puts the attempt in doubt, unless the
    /// call is a query.
    ///
    /// A call that is cancelled while it waits sends nothing. One that is cancelled later abandons its exchange; to let
    /// the exchange finish, make the call in `scope.uninterrupted`. When the device is lost or cannot be set up, all
    /// the calls that wait fail together. `serve` runs in a section of the caller's own job, so it may borrow from the
    /// call.
    template <class Call>
        requires requires(Driver& driver, Scope& scope, const Call& call) { driver.serve(scope, call); }
    [[nodiscard]] auto call(Scope& scope, const Call& request, Site site = Site::here()) const {
        using Answer = decltype(std::declval<Driver&>().serve(scope, request));
        static_assert(std::same_as<Answer, DeviceResult<typename Answer::value_type>>,
                      "A driver's serve returns a sluice::DeviceResult.");
        std::optional<Answer> answer;
        auto closure = [&](void* driver, Scope& inner) -> DeviceResult<> {
            if (answer.emplace(static_cast<Driver*>(driver)->serve(inner, request))) {
                return {};
            }
            return std::unexpected(std::move(answer->error()));
        };
        const auto run = [](void* erased, void* driver, Scope& inner) {
            return (*static_cast<decltype(closure)*>(erased))(driver, inner);
        };
        DeviceResult<> served = call_erased(scope, detail::describe_call(request), {run, &closure}, site);
        return served ? std::move(*answer) : Answer{std::unexpect, std::move(served.error())};
    }
};

namespace detail {

template <class Resources, class Driver, class Make>
struct ResidentDeclaration {
    std::string name;
    Resident<Driver> Resources::* member;
    Make make;
    ResidentOptions options;

    Result<void, BootError> install(Services& services, Resources& resources) const {
        // Not make_shared, which would need a driver that can move.
        const auto make_driver = [&, maker = make]() -> std::shared_ptr<void> {
            if constexpr (std::invocable<const Make&, Resources&>) {
                return std::shared_ptr<Driver>{new Driver(maker(resources))};  // NOLINT(modernize-make-shared)
            } else {
                return std::shared_ptr<Driver>{new Driver(maker())};  // NOLINT(modernize-make-shared)
            }
        };
        return install_resident(services, resources.*member, name, describe_driver<Driver>(make_driver), options);
    }
};

}  // namespace detail

/// For `Builder::declare`. `make()` or `make(resources)` gives a driver, at the start and at each restart. A name that
/// is empty or taken, or an option out of range, refuses the boot. Residents stop in the reverse of this order.
template <class Resources, class Driver, class Make>
detail::ResidentDeclaration<Resources, Driver, Make> resident(std::string name, Resident<Driver> Resources::* member,
                                                              Make make, ResidentOptions options = {}) {
    return {std::move(name), member, std::move(make), std::move(options)};
}

}  // namespace sluice
