// A driver for instruments that speak SCPI in lines, over a serial port or a raw socket. docs/protocols.md has
// examples, and <sluice/models/scpi.hpp> has its model.
//
//     const scpi::Driver driver{port};
//     builder.declare(sluice::resident("supply", &Hardware::supply, [driver] { return driver; }));
//
//     SLUICE_TRY(supply.call(scope, scpi::Command{.text = "VOLT 12", .wait = true}));
//     std::string amperes = SLUICE_TRY(supply.call(scope, scpi::Query{"MEAS:CURR?"}));
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/device_error.hpp>
#include <sluice/port.hpp>
#include <sluice/time.hpp>

namespace sluice::detail {
class ScpiClient;
}  // namespace sluice::detail

namespace sluice::protocols::scpi {

// The text of a call is one line, without its end. Text that is empty, holds a CR or LF, leaves a quote open or is of
// the wrong kind is refused with `Effect::NotSent`. A call's own `limit` takes the place of the driver's for its reply,
// and also lifts a resident's `call_timeout`.

/// A line with at least one query in it. The answer is the reply without its LF or CRLF. A reply that begins with a
/// block of definite length, such as "#15hello", may hold any bytes, and keeps its header.
struct Query {
    std::string text;
    std::optional<Duration> limit{};

    /// For a resident: false if the line also holds a command.
    [[nodiscard]] bool query() const;
    [[nodiscard]] Duration timeout() const { return limit ? Duration::max() : Duration{}; }
};

/// A line with no query in it.
struct Command {
    std::string text;
    bool wait = false;  ///< until `*OPC?` says that every operation in progress has ended
    std::optional<Duration> limit{};

    [[nodiscard]] Duration timeout() const { return limit ? Duration::max() : Duration{}; }
};

struct Settings {
    Duration limit = std::chrono::seconds{2};  ///< for each reply
    std::string line_end = "\n";               ///< of what is sent
    std::size_t longest_reply = std::size_t{1} << 20U;
};

/// Give it to a resident, or call `set_up` and then `serve` from one job at a time. Copies share what is known of the
/// line, so make each restart's driver as a copy of one. The port must outlive it.
///
/// After each call it reads `SYST:ERR?` until the queue is empty, at most 128 times, and any error fails the call. The
/// effect is `Rejected` if the line held one command or query and every error is from -100 to -299. Otherwise it is
/// `Unknown`. An instrument does not reply to a query that it refuses, so that error takes the whole limit to show.
///
/// The queue does not say what caused an error. One that comes from another client, or from an operation that nobody
/// waited for, is blamed on the next call.
///
/// Errors from -100 to -299 are `Trouble::Rejected`. Any other error, or a reply that is out of step, is
/// `Trouble::Defect`.
class Driver {
public:
    /// A limit or a longest reply that is not positive, or an empty line end, throws `Misuse`.
    explicit Driver(Port& port, const Settings& settings = {});

    /// Makes a new connection, and resynchronises. It changes no setting of the instrument.
    [[nodiscard]] DeviceResult<> set_up(Scope& scope) const;

    /// Sends one line with 1 to 12 `*STB?` and an `*IDN?`, a different number each time, and passes over everything up
    /// to the reply of that shape. It then empties the error queue into notes. `serve` does this too if it has to, even
    /// for an urgent call.
    [[nodiscard]] DeviceResult<> resynchronise(Scope& scope) const;

    [[nodiscard]] DeviceResult<std::string> serve(Scope& scope, const Query& call) const;
    [[nodiscard]] DeviceResult<> serve(Scope& scope, const Command& call) const;

private:
    std::shared_ptr<detail::ScpiClient> client_;
};

/// The codes from the instrument's queue that this error reports, oldest first. They are read from the message.
[[nodiscard]] std::vector<int> error_codes(const DeviceError& error);

}  // namespace sluice::protocols::scpi
