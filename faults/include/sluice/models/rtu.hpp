// Building and reading Modbus RTU frames, for the register model and its drivers.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice::models::rtu {

constexpr unsigned byte_at(std::string_view frame, std::size_t at) { return static_cast<unsigned char>(frame[at]); }
constexpr unsigned word_at(std::string_view frame, std::size_t at) {
    return (byte_at(frame, at) << 8U) | byte_at(frame, at + 1);
}
inline std::string byte(std::size_t value) { return {static_cast<char>(value)}; }
inline std::string word(std::size_t value) { return byte(value >> 8U) + byte(value); }

/// CRC-16/MODBUS. The checksum of a whole, valid frame is 0.
constexpr unsigned checksum(std::string_view bytes) {
    unsigned sum = 0xffff;
    for (std::size_t bit = 0; bit < bytes.size() * 8; ++bit) {
        sum ^= bit % 8 == 0 ? byte_at(bytes, bit / 8) : 0;
        sum = (sum >> 1U) ^ (sum % 2 * 0xa001);
    }
    return sum;
}

inline std::string frame(unsigned unit, unsigned function, std::string_view data) {
    const std::string bytes = byte(unit) + byte(function) + std::string{data};
    return bytes + byte(checksum(bytes)) + byte(checksum(bytes) >> 8U);
}

}  // namespace sluice::models::rtu
