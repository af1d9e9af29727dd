// Runs code that knows nothing of Sluice inside a simulation: its threads, clocks, terminals and sockets are simulated.
//
//     sluice::Guest& guest = sluice::guest(sim, "logger");
//     guest.attach("/dev/ttyUSB0", sim.serial_link("plc", {.baud = 19200}));
//     const int status = guest.run([] { return log_registers("/dev/ttyUSB0"); });
//
// Link the package `sluice-posix`. docs/guests.md lists what is simulated, passed on and refused. It guards against
// accidents, and is no sandbox for hostile code.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <utility>

#include <sluice/link.hpp>
#include <sluice/listener.hpp>
#include <sluice/simulation.hpp>

namespace sluice {

/// `Guest::run` throws this if the function never returned: the guest lost power, or the run has failed.
struct GuestKilled : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Like a process, it has threads, descriptors and signal handlers of its own. It shares memory with the scenario.
class Guest {
public:
    Guest(const Guest&) = delete;
    Guest& operator=(const Guest&) = delete;
    virtual ~Guest() = default;

    /// Makes a serial link the device at a path, or a TCP or UDP link the peer at "ADDRESS:PORT" or "NAME:PORT". Any
    /// other device does not exist, and any other address refuses. A link of the wrong medium throws `Misuse`.
    ///
    /// On a link that has no device, a guest can take the device's place: it listens or binds at that address, or on a
    /// serial link it is the last of two guests to attach it.
    virtual void attach(std::string_view where, Link& link) = 0;

    /// When the guest listens at "ADDRESS:PORT", it gets the clients of that `Simulation::listener`.
    virtual void attach(std::string_view where, PortListener& listener) = 0;

    /// From now on, the functions that jobs call through the `Boundary` or `Sdk` of that name run in this guest, all
    /// on one thread, and its `interrupt` runs on another. The guest starts at the first call, and keeps its
    /// descriptors and threads until the application has stopped or lost power. So open the library in a call too.
    virtual void run_calls_of(std::string_view boundary) = 0;

    /// Drives the simulation until the function has returned, and gives what it returned or rethrows what it threw. Its
    /// other threads then end without unwinding, and its descriptors close. If it calls `exit`, a function that
    /// returns `int` gives that status, and if a `signal` fault kills it, 128 plus the signal's number. For any other
    /// function, an `exit` with a status other than 0 fails the run. So does a guest that is still running after
    /// `limit`.
    ///
    /// It boots the simulation if that is not booted, so boot an application first. Of the simulation's functions, the
    /// guest may call only `always`, `sometimes` and `now`.
    template <std::invocable Function>
    std::invoke_result_t<Function> run(Function function, Duration limit = std::chrono::hours{24}) {
        using Value = std::invoke_result_t<Function>;
        if constexpr (std::is_void_v<Value>) {
            run_to_end(std::move(function), limit, false);
        } else {
            std::optional<Value> value;
            const int status = run_to_end([&] { value.emplace(function()); }, limit, std::same_as<Value, int>);
            if constexpr (std::same_as<Value, int>) {
                return value.value_or(status);
            } else if (value) {
                return std::move(*value);
            } else {
                throw GuestKilled{"the guest called exit() before its function returned"};
            }
        }
    }

    /// As `run`, but it returns at once, and the guest runs whenever the simulation does. An exception out of the
    /// function fails the run. A stop or a power loss kills the guest.
    virtual void start(std::move_only_function<void()> function) = 0;

    [[nodiscard]] virtual bool running() const = 0;

protected:
    Guest() = default;

private:
    // Gives the status of `exit`, or 0.
    virtual int run_to_end(std::move_only_function<void()> function, Duration limit, bool gives_status) = 0;
};

/// The guest of that name. The first use of a name makes it.
Guest& guest(Simulation& sim, std::string_view name);

}  // namespace sluice
