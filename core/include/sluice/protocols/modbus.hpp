// A Modbus client, for RTU and for TCP. docs/protocols.md has examples, and <sluice/models/modbus.hpp> has its model.
//
//     const modbus::Driver driver{port, {.unit = 7, .serial = {.baud = 19200}}};
//     builder.declare(sluice::resident("bus", &Hardware::bus, [driver] { return driver; }));
//
//     auto values = SLUICE_TRY(bus.call(scope, modbus::ReadHoldingRegisters{.first = 100, .count = 2}));
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <sluice/device_error.hpp>
#include <sluice/port.hpp>
#include <sluice/port_settings.hpp>
#include <sluice/time.hpp>

namespace sluice::detail {
class ModbusClient;
}  // namespace sluice::detail

namespace sluice::protocols::modbus {

// Addresses count from 0, as on the wire: what a manual calls register 40001 is holding register 0. A call without a
// `unit` goes to the one in the driver's settings. A count that is out of range, or that runs past address 65,535, is
// refused with `Effect::NotSent`.

/// Function 1, for 1 to 2,000 coils.
struct ReadCoils {
    static constexpr bool query = true;
    std::uint16_t first = 0;
    std::uint16_t count = 1;
    std::optional<std::uint8_t> unit{};
};

/// Function 2, for 1 to 2,000 inputs.
struct ReadDiscreteInputs {
    static constexpr bool query = true;
    std::uint16_t first = 0;
    std::uint16_t count = 1;
    std::optional<std::uint8_t> unit{};
};

/// Function 3, for 1 to 125 registers.
struct ReadHoldingRegisters {
    static constexpr bool query = true;
    std::uint16_t first = 0;
    std::uint16_t count = 1;
    std::optional<std::uint8_t> unit{};
};

/// Function 4, for 1 to 125 registers.
struct ReadInputRegisters {
    static constexpr bool query = true;
    std::uint16_t first = 0;
    std::uint16_t count = 1;
    std::optional<std::uint8_t> unit{};
};

/// Function 5.
struct WriteCoil {
    std::uint16_t address = 0;
    bool value = false;
    std::optional<std::uint8_t> unit{};
};

/// Function 6.
struct WriteRegister {
    std::uint16_t address = 0;
    std::uint16_t value = 0;
    std::optional<std::uint8_t> unit{};
};

/// Function 15, for 1 to 1,968 coils.
struct WriteCoils {
    std::uint16_t first = 0;
    std::vector<bool> values{};
    std::optional<std::uint8_t> unit{};
};

/// Function 16, for 1 to 123 registers.
struct WriteRegisters {
    std::uint16_t first = 0;
    std::vector<std::uint16_t> values{};
    std::optional<std::uint8_t> unit{};
};

enum class Transport : std::uint8_t {
    Rtu,  ///< on a serial port, or through a gateway that passes RTU frames over TCP unchanged
    Tcp,
};

struct Settings {
    Transport transport = Transport::Rtu;
    /// On RTU, unit 0 is a broadcast: every unit carries out the write, none replies, and a read is refused.
    std::uint8_t unit = 1;
    /// How long a unit may take to reply. On RTU, the time that both frames spend on the line is added to it.
    Duration limit = std::chrono::seconds{1};

    // The rest is for RTU alone.

    /// The same as the port's. They give the silence before each request, and say whether the host hears itself.
    SerialSettings serial{};
    /// How long the units get to carry out a broadcast.
    Duration turnaround = std::chrono::milliseconds{100};
    /// After a request was abandoned, nothing is sent until its reply has come, or is this much past its limit. RTU has
    /// no transaction id, so a reply that is later still can collide with another frame, or be taken for the answer to
    /// a later request that has the same unit, function and size.
    Duration late_limit = std::chrono::seconds{2};
    /// Guards against those later replies. A unit that is new, or whose reply never came, gets no request until it has
    /// refused one of the user-defined functions 100 to 110. Set it only if every unit answers all of those with an
    /// exception: some stay silent, and some give them a meaning.
    bool probe = false;
};

/// Give it to a resident, or call `set_up` and then `serve` from one job at a time. Copies share what is known of the
/// line, such as a reply that is still owed, so make each restart's driver as a copy of one. The port must outlive it.
///
/// A reply counts only if its unit, function, length and echo match, and its CRC or transaction id. Replies to other
/// requests are passed over while the limit lasts. On TCP the driver makes a new connection after a garbled or
/// unfinished frame, and after two limits in a row without any frame.
///
/// The exceptions 04, 05 and 0B give `Effect::Unknown`, and all others `Effect::Rejected`.
///
/// Exception 04, a bad CRC and a garbled frame are `Trouble::Defect`. Exceptions 05 and 0B, and no matching reply
/// within the limit, are `Trouble::TimedOut`.
class Driver {
public:
    /// A limit that is not positive, a negative delay or a rate of 0 throws `Misuse`.
    explicit Driver(Port& port, const Settings& settings = {});

    /// Makes a new connection, and resynchronises. It sends nothing, so it does not show that any unit is there.
    [[nodiscard]] DeviceResult<> set_up(Scope& scope) const;

    /// Waits for a reply that is owed on RTU, or replaces a bad connection on TCP. `serve` does that too if it has to,
    /// even for an urgent call.
    [[nodiscard]] DeviceResult<> resynchronise(Scope& scope) const;

    [[nodiscard]] DeviceResult<std::vector<bool>> serve(Scope& scope, const ReadCoils& call) const;
    [[nodiscard]] DeviceResult<std::vector<bool>> serve(Scope& scope, const ReadDiscreteInputs& call) const;
    [[nodiscard]] DeviceResult<std::vector<std::uint16_t>> serve(Scope& scope, const ReadHoldingRegisters& call) const;
    [[nodiscard]] DeviceResult<std::vector<std::uint16_t>> serve(Scope& scope, const ReadInputRegisters& call) const;
    [[nodiscard]] DeviceResult<> serve(Scope& scope, const WriteCoil& call) const;
    [[nodiscard]] DeviceResult<> serve(Scope& scope, const WriteRegister& call) const;
    [[nodiscard]] DeviceResult<> serve(Scope& scope, const WriteCoils& call) const;
    [[nodiscard]] DeviceResult<> serve(Scope& scope, const WriteRegisters& call) const;

private:
    std::shared_ptr<detail::ModbusClient> client_;
};

/// The code of the exception that a unit replied with, if that is what this error reports. It is read from the message.
[[nodiscard]] std::optional<std::uint8_t> exception_code(const DeviceError& error);

}  // namespace sluice::protocols::modbus
