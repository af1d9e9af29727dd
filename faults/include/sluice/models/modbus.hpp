// A Modbus server, on RTU or on TCP, for the driver in <sluice/protocols/modbus.hpp> or for any other client.
//
//     sim.serial_link("bus", {.baud = 19200});
//     auto& oven = sim.device<ModbusUnit>({"oven", "bus"}, ModbusUnit{.unit = 7, .baud = 19200});
//     oven.input_registers[0] = 215;
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/device.hpp>
#include <sluice/framing.hpp>
#include <sluice/protocols/modbus.hpp>

namespace sluice::models {

/// It serves functions 1 to 6, 15 and 16, one request at a time. It gives exception 01 for any other function, 03 for a
/// count, length or value that the standard does not allow, 02 for an address beyond a table, and 04 under
/// `execution-error`. Each value that is read passes through `Device::sense`. `Device::portion` decides how many of a
/// write's values are stored.
///
/// On RTU a request ends at a silence of 3.5 characters. The model ignores other units' frames and those with a bad
/// CRC, and carries out a broadcast without a reply. On TCP it also answers as units 0 and 255, ignores a frame of
/// another protocol, and closes a connection whose length field is impossible.
struct ModbusUnit {
    /// This and `baud` are read when the device is made, so pass them to `Simulation::device`.
    protocols::modbus::Transport transport = protocols::modbus::Transport::Rtu;
    std::uint8_t unit = 1;
    std::uint32_t baud = 9600;                           ///< the link's, which gives the length of the silence
    Duration turnaround = std::chrono::milliseconds{2};  ///< from the end of a request to its effect and its reply

    // Each table begins at address 0, and may have any size.
    std::vector<bool> coils = std::vector<bool>(64);
    std::vector<bool> discrete_inputs = std::vector<bool>(64);
    std::vector<std::uint16_t> holding_registers = std::vector<std::uint16_t>(64);
    std::vector<std::uint16_t> input_registers = std::vector<std::uint16_t>(64);
    std::size_t first_persistent = 0;  ///< a power cycle clears the coils and holding registers before this address

    // The simulation calls these: see <sluice/device.hpp>.
    [[nodiscard]] Framing framing() const;
    [[nodiscard]] bool accepts(std::string_view frame) const;
    static bool waits_its_turn(std::string_view /*frame*/) { return true; }
    void receive(Device& device, std::string_view frame);
    [[nodiscard]] std::string error_reply(std::string_view frame) const;
    void power_cycle();
    [[nodiscard]] std::string describe() const;
};

}  // namespace sluice::models
