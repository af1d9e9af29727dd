// The Modbus functions and exceptions, which are the same on both transports.
#include <sluice/protocols/modbus.hpp>

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "modbus_client.hpp"
#include "port_error.hpp"

namespace sluice::detail {

std::size_t ModbusRequest::size_of_reply(std::string_view bytes) const {
    using modbus_bytes::byte_at;
    if (!bytes.empty() && byte_at(bytes, 0) == (byte_at(pdu, 0) | exception_bit)) {
        return exception_size;
    }
    return reply_start.starts_with(bytes.substr(0, reply_start.size())) ? reply_size : 0;
}

}  // namespace sluice::detail

namespace sluice::protocols::modbus {

namespace {

using detail::ModbusClient;
using detail::ModbusRequest;
using detail::port_error;
using namespace detail::modbus_bytes;

constexpr std::string_view exception_mark = "': Modbus exception ";

std::unexpected<DeviceError> failure_for(const Port& port, unsigned unit, unsigned code) {
    const auto error = [&](Trouble trouble, const char* why) {
        return port_error(
            port, trouble, trouble == Trouble::Rejected ? Effect::Rejected : Effect::Unknown,
            "Modbus exception " + std::to_string(code) + " from unit " + std::to_string(unit) + ": " + why);
    };
    switch (code) {
        case 0x01: return error(Trouble::Rejected, "it has no such function");
        case 0x02: return error(Trouble::Rejected, "it has no such address");
        case 0x03: return error(Trouble::Rejected, "a value in the request is not allowed");
        case 0x04: return error(Trouble::Defect, "it failed while it carried out the request");
        case 0x05: return error(Trouble::TimedOut, "it is still carrying out the request");
        case 0x06: return error(Trouble::Rejected, "it is busy");
        case 0x0A: return error(Trouble::Rejected, "the gateway has no path to it");
        case 0x0B: return error(Trouble::TimedOut, "the gateway got no reply from it");
        default: return error(Trouble::Rejected, "it refused the request");
    }
}

DeviceResult<> check_range(const Port& port, std::size_t first, std::size_t count, std::size_t most) {
    if (count < 1 || count > most) {
        return port_error(
            port, Trouble::Rejected, Effect::NotSent,
            "this Modbus function takes 1 to " + std::to_string(most) + " values, and not " + std::to_string(count));
    }
    if (first + count > 0x10000) {
        return port_error(port, Trouble::Rejected, Effect::NotSent, "the Modbus request runs past address 65535");
    }
    return {};
}

// Gives the data that follows the fixed start of the reply.
DeviceResult<std::string> ask(Scope& scope, ModbusClient& client, const ModbusRequest& request) {
    std::string reply = SLUICE_TRY(client.transact(scope, request));
    if (!reply.empty() && byte_at(reply, 0) >= ModbusRequest::exception_bit) {
        return failure_for(client.port, request.unit, byte_at(reply, 1));
    }
    return reply.erase(0, request.reply_start.size());
}

DeviceResult<std::string> read_bytes(Scope& scope, ModbusClient& client, unsigned function, const auto& call,
                                     std::size_t size) {
    const std::uint8_t unit = call.unit.value_or(client.settings.unit);
    if (unit == 0 && client.settings.transport == Transport::Rtu) {
        return port_error(client.port, Trouble::Rejected, Effect::NotSent,
                          "a Modbus read cannot be broadcast to unit 0");
    }
    return ask(scope, client,
               {unit, byte(function) + word(call.first) + word(call.count), byte(function) + byte(size), 2 + size});
}

DeviceResult<std::vector<bool>> read_bits(Scope& scope, ModbusClient& client, unsigned function, const auto& call) {
    SLUICE_TRY(check_range(client.port, call.first, call.count, 2000));
    const std::string data = SLUICE_TRY(read_bytes(scope, client, function, call, (call.count + 7U) / 8));
    std::vector<bool> values(call.count);
    for (std::size_t at = 0; at < values.size(); ++at) {
        values[at] = ((byte_at(data, at / 8) >> (at % 8)) & 1U) != 0;
    }
    return values;
}

DeviceResult<std::vector<std::uint16_t>> read_words(Scope& scope, ModbusClient& client, unsigned function,
                                                    const auto& call) {
    SLUICE_TRY(check_range(client.port, call.first, call.count, 125));
    const std::string data = SLUICE_TRY(read_bytes(scope, client, function, call, std::size_t{2} * call.count));
    std::vector<std::uint16_t> values(call.count);
    for (std::size_t at = 0; at < values.size(); ++at) {
        values[at] = static_cast<std::uint16_t>(word_at(data, 2 * at));
    }
    return values;
}

// The reply to every write repeats its function and its first two words.
DeviceResult<> write_pdu(Scope& scope, ModbusClient& client, std::optional<std::uint8_t> unit, const std::string& pdu) {
    constexpr std::size_t echoed = 5;
    const ModbusRequest request{unit.value_or(client.settings.unit), pdu, pdu.substr(0, echoed), echoed};
    SLUICE_TRY(ask(scope, client, request));
    return {};
}

}  // namespace

Driver::Driver(Port& port, const Settings& settings) {
    if (settings.limit <= Duration{} || settings.turnaround < Duration{} || settings.late_limit < Duration{} ||
        settings.serial.baud == 0) {
        throw Misuse("the Modbus driver of port '" + std::string{port.name()} +
                     "' needs a positive limit and baud rate, and a turnaround and late_limit of 0 or more");
    }
    client_ = settings.transport == Transport::Rtu ? detail::make_rtu_client(port, settings)
                                                   : detail::make_tcp_client(port, settings);
}

DeviceResult<> Driver::set_up(Scope& scope) const { return client_->set_up(scope); }

DeviceResult<> Driver::resynchronise(Scope& scope) const { return client_->resynchronise(scope); }

DeviceResult<std::vector<bool>> Driver::serve(Scope& scope, const ReadCoils& call) const {
    return read_bits(scope, *client_, 1, call);
}

DeviceResult<std::vector<bool>> Driver::serve(Scope& scope, const ReadDiscreteInputs& call) const {
    return read_bits(scope, *client_, 2, call);
}

DeviceResult<std::vector<std::uint16_t>> Driver::serve(Scope& scope, const ReadHoldingRegisters& call) const {
    return read_words(scope, *client_, 3, call);
}

DeviceResult<std::vector<std::uint16_t>> Driver::serve(Scope& scope, const ReadInputRegisters& call) const {
    return read_words(scope, *client_, 4, call);
}

DeviceResult<> Driver::serve(Scope& scope, const WriteCoil& call) const {
    return write_pdu(scope, *client_, call.unit, byte(5) + word(call.address) + word(call.value ? 0xff00 : 0));
}

DeviceResult<> Driver::serve(Scope& scope, const WriteRegister& call) const {
    return write_pdu(scope, *client_, call.unit, byte(6) + word(call.address) + word(call.value));
}

DeviceResult<> Driver::serve(Scope& scope, const WriteCoils& call) const {
    const std::size_t count = call.values.size();
    SLUICE_TRY(check_range(client_->port, call.first, count, 1968));
    std::string data((count + 7) / 8, '\0');
    for (std::size_t at = 0; at < count; ++at) {
        data[at / 8] = static_cast<char>(byte_at(data, at / 8) | (call.values[at] ? 1U << (at % 8) : 0U));
    }
    return write_pdu(scope, *client_, call.unit, byte(15) + word(call.first) + word(count) + byte(data.size()) + data);
}

DeviceResult<> Driver::serve(Scope& scope, const WriteRegisters& call) const {
    const std::size_t count = call.values.size();
    SLUICE_TRY(check_range(client_->port, call.first, count, 123));
    std::string pdu = byte(16) + word(call.first) + word(count) + byte(2 * count);
    for (const std::uint16_t value : call.values) {
        pdu += word(value);
    }
    return write_pdu(scope, *client_, call.unit, pdu);
}

std::optional<std::uint8_t> exception_code(const DeviceError& error) {
    const std::size_t mark = error.message.rfind(exception_mark);
    if (mark == std::string::npos) {
        return std::nullopt;
    }
    const std::string_view rest = std::string_view{error.message}.substr(mark + exception_mark.size());
    std::uint8_t code = 0;
    const bool is_number = std::from_chars(rest.data(), rest.data() + rest.size(), code).ec == std::errc{};
    return is_number ? std::optional{code} : std::nullopt;
}

}  // namespace sluice::protocols::modbus
