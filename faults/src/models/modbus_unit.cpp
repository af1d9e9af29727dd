// It shares no code with the driver, so that a mistake in one shows against the other.
#include <sluice/models/modbus.hpp>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include <sluice/detail/table_state.hpp>
#include <sluice/models/rtu.hpp>

namespace sluice::models::modbus_unit {

namespace {

using protocols::modbus::Transport;
using rtu::byte;
using rtu::byte_at;
using rtu::word;
using rtu::word_at;

// On TCP: the transaction, the protocol, and the length of the unit and PDU that follow.
constexpr std::size_t header_size = 6;

enum Exception : std::uint8_t { NoSuchFunction = 1, NoSuchAddress, BadValue, Failure };

bool has_possible_length(std::string_view frame) {
    return frame.size() >= header_size && word_at(frame, 4) >= 2 && word_at(frame, 4) <= 254;
}

// The function and its data, or nothing if the frame is damaged or is not for this unit.
std::string_view pdu_for(const ModbusUnit& model, std::string_view frame) {
    if (model.transport == Transport::Rtu) {
        const bool is_ours = frame.size() >= 4 && (byte_at(frame, 0) == model.unit || byte_at(frame, 0) == 0);
        return is_ours && rtu::checksum(frame) == 0 ? frame.substr(1, frame.size() - 3) : "";
    }
    if (!has_possible_length(frame) || frame.size() != header_size + word_at(frame, 4) || word_at(frame, 2) != 0) {
        return {};
    }
    const unsigned unit = byte_at(frame, header_size);
    return unit == model.unit || unit == 0 || unit == 255 ? frame.substr(header_size + 1) : "";
}

// The frame that carries this PDU back, or nothing for a broadcast.
std::string reply_to(const ModbusUnit& model, std::string_view request, std::string_view pdu) {
    if (model.transport == Transport::Tcp) {
        return std::string{request.substr(0, 4)} + word(1 + pdu.size()) + request[header_size] + std::string{pdu};
    }
    return byte_at(request, 0) == 0 ? "" : rtu::frame(byte_at(request, 0), byte_at(pdu, 0), pdu.substr(1));
}

std::string refusal_of(std::string_view pdu, Exception code) { return byte(byte_at(pdu, 0) | 0x80U) + byte(code); }

template <class Value>
std::string read_table(Device& device, const std::vector<Value>& table, std::string_view pdu) {
    constexpr bool has_bits = std::is_same_v<Value, bool>;
    const std::size_t count = pdu.size() == 5 ? word_at(pdu, 3) : 0;
    if (count < 1 || count > (has_bits ? 2000 : 125)) {
        return refusal_of(pdu, BadValue);
    }
    const std::size_t first = word_at(pdu, 1);
    if (first + count > table.size()) {
        return refusal_of(pdu, NoSuchAddress);
    }
    std::string data(has_bits ? (count + 7) / 8 : 0, '\0');
    for (std::size_t at = 0; at < count; ++at) {
        const double sensed = device.sense(table[first + at], pdu[0] + word(first + at));
        if constexpr (has_bits) {
            data[at / 8] = static_cast<char>(byte_at(data, at / 8) | (sensed >= 0.5 ? 1U << (at % 8) : 0U));
        } else {
            data += word(static_cast<std::size_t>(std::lround(std::clamp(sensed, 0.0, 65535.0))));
        }
    }
    return pdu[0] + byte(data.size()) + data;
}

template <class Value>
std::string store(Device& device, std::vector<Value>& table, std::string_view pdu, std::size_t count,
                  std::string_view data) {
    const std::size_t first = word_at(pdu, 1);
    if (first + count > table.size()) {
        return refusal_of(pdu, NoSuchAddress);
    }
    const auto whole = static_cast<double>(count);
    const auto stored = static_cast<std::size_t>(std::clamp(device.portion(whole), 0.0, whole));
    for (std::size_t at = 0; at < stored; ++at) {
        if constexpr (std::is_same_v<Value, bool>) {
            table[first + at] = ((byte_at(data, at / 8) >> (at % 8)) & 1U) != 0;
        } else {
            table[first + at] = static_cast<Value>(word_at(data, 2 * at));
        }
    }
    return std::string{pdu.substr(0, 5)};
}

template <class Value>
std::string write_one(Device& device, std::vector<Value>& table, std::string_view pdu) {
    if (pdu.size() != 5 || (std::is_same_v<Value, bool> && word_at(pdu, 3) != 0 && word_at(pdu, 3) != 0xff00)) {
        return refusal_of(pdu, BadValue);
    }
    return store(device, table, pdu, 1, pdu.substr(3));
}

template <class Value>
std::string write_several(Device& device, std::vector<Value>& table, std::string_view pdu) {
    constexpr bool has_bits = std::is_same_v<Value, bool>;
    const std::size_t count = pdu.size() > 5 ? word_at(pdu, 3) : 0;
    const std::size_t size = has_bits ? (count + 7) / 8 : 2 * count;
    if (count < 1 || count > (has_bits ? 1968 : 123) || byte_at(pdu, 5) != size || pdu.size() != 6 + size) {
        return refusal_of(pdu, BadValue);
    }
    return store(device, table, pdu, count, pdu.substr(6));
}

std::string carry_out(ModbusUnit& model, Device& device, std::string_view pdu) {
    switch (byte_at(pdu, 0)) {
        case 1: return read_table(device, model.coils, pdu);
        case 2: return read_table(device, model.discrete_inputs, pdu);
        case 3: return read_table(device, model.holding_registers, pdu);
        case 4: return read_table(device, model.input_registers, pdu);
        case 5: return write_one(device, model.coils, pdu);
        case 6: return write_one(device, model.holding_registers, pdu);
        case 15: return write_several(device, model.coils, pdu);
        case 16: return write_several(device, model.holding_registers, pdu);
        default: return refusal_of(pdu, NoSuchFunction);
    }
}

}  // namespace

}  // namespace sluice::models::modbus_unit

namespace sluice::models {

Framing ModbusUnit::framing() const {
    using namespace modbus_unit;
    if (transport == Transport::Tcp) {
        return Framing::measured([](std::string_view bytes) -> std::size_t {
            return bytes.size() < header_size ? 0 : header_size + (has_possible_length(bytes) ? word_at(bytes, 4) : 0);
        });
    }
    if (baud == 0) {
        throw Misuse("a ModbusUnit on RTU needs a baud rate above 0");
    }
    // A character has 11 bits, and the standard fixes the silence for rates above 19,200.
    return Framing::silence(Duration{baud > 19'200 ? 1'750'000 : 38'500'000'000 / baud}).at_most(256);
}

bool ModbusUnit::accepts(std::string_view frame) const {
    using namespace modbus_unit;
    return !pdu_for(*this, frame).empty() || (transport == Transport::Tcp && !has_possible_length(frame));
}

void ModbusUnit::receive(Device& device, std::string_view frame) {
    using namespace modbus_unit;
    if (const std::string_view pdu = pdu_for(*this, frame); !pdu.empty()) {
        device.after(turnaround, [this, &device, request = std::string{frame}, kept = std::string{pdu}] {
            device.reply(reply_to(*this, request, carry_out(*this, device, kept)));
        });
    } else if (transport == Transport::Tcp && !has_possible_length(frame)) {
        device.close(device.connection());
    }
}

std::string ModbusUnit::error_reply(std::string_view frame) const {
    using namespace modbus_unit;
    const std::string_view pdu = pdu_for(*this, frame);
    return pdu.empty() ? "" : reply_to(*this, frame, refusal_of(pdu, Failure));
}

void ModbusUnit::power_cycle() {
    std::fill_n(coils.begin(), std::min(first_persistent, coils.size()), false);
    std::fill_n(holding_registers.begin(), std::min(first_persistent, holding_registers.size()), 0);
}

std::string ModbusUnit::describe() const {
    std::string text;
    detail::describe_table(text, "coil", coils);
    detail::describe_table(text, "discrete", discrete_inputs);
    detail::describe_table(text, "holding", holding_registers);
    detail::describe_table(text, "input", input_registers);
    return text + "other values = 0";
}

}  // namespace sluice::models
