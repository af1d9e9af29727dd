// What the two Modbus transports have in common.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/device_error.hpp>
#include <sluice/port.hpp>
#include <sluice/protocols/modbus.hpp>

namespace sluice::detail {

// A PDU is a function code and its data, without the unit or the transport's own bytes.
struct ModbusRequest {
    static constexpr unsigned exception_bit = 0x80;
    static constexpr std::size_t exception_size = 2;

    std::uint8_t unit = 0;
    std::string pdu;
    std::string reply_start;  // what the request fixes of its reply: the function, and the byte count or the echo
    std::size_t reply_size = 0;

    // The size of the reply's PDU if these bytes can be the start of it, and otherwise 0.
    [[nodiscard]] std::size_t size_of_reply(std::string_view bytes) const;
};

class ModbusClient {
public:
    ModbusClient(Port& its_port, const protocols::modbus::Settings& its_settings)
        : port(its_port), settings(its_settings) {}
    ModbusClient(const ModbusClient&) = delete;
    ModbusClient& operator=(const ModbusClient&) = delete;
    virtual ~ModbusClient() = default;

    virtual DeviceResult<> set_up(Scope& scope) = 0;
    virtual DeviceResult<> resynchronise(Scope& scope) = 0;
    // Gives the PDU of the reply, which may be an exception. It is empty for a broadcast.
    virtual DeviceResult<std::string> transact(Scope& scope, const ModbusRequest& request) = 0;

    Port& port;
    const protocols::modbus::Settings settings;
};

std::shared_ptr<ModbusClient> make_rtu_client(Port& port, const protocols::modbus::Settings& settings);
std::shared_ptr<ModbusClient> make_tcp_client(Port& port, const protocols::modbus::Settings& settings);

namespace modbus_bytes {

inline unsigned byte_at(std::string_view bytes, std::size_t at) { return static_cast<unsigned char>(bytes[at]); }
inline unsigned word_at(std::string_view bytes, std::size_t at) {
    return (byte_at(bytes, at) << 8U) | byte_at(bytes, at + 1);
}
inline std::string byte(std::size_t value) { return {static_cast<char>(value)}; }
inline std::string word(std::size_t value) { return byte(value >> 8U) + byte(value); }

}  // namespace modbus_bytes

}  // namespace sluice::detail
