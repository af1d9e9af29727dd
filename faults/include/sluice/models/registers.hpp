// A Modbus RTU device with 16-bit holding registers. It serves functions 3 (read), 6 (write one) and 16 (write
// several), one at a time, and gives an exception for any other. It ignores other units' frames, and those with a bad
// checksum.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/detail/table_state.hpp>
#include <sluice/device.hpp>
#include <sluice/models/rtu.hpp>

namespace sluice::models {

struct Registers {
    unsigned unit = 1;
    std::vector<std::uint16_t> values = std::vector<std::uint16_t>(64);
    std::size_t first_persistent = 32;  ///< a power cycle sets the registers before this one to 0
    Duration turnaround = std::chrono::milliseconds{2};

    /// Real devices end a frame at a silence. This model works out the length from the function code, and that of an
    /// unknown function from its checksum.
    static Framing framing() { return Framing::measured(length_of); }

    [[nodiscard]] bool accepts(std::string_view frame) const { return rtu::byte_at(frame, 0) == unit; }
    static bool waits_its_turn(std::string_view /*frame*/) { return true; }

    void receive(Device& device, std::string_view frame) {
        if (accepts(frame) && rtu::checksum(frame) == 0 && framing().cut(frame).taken == frame.size()) {
            device.after(turnaround,
                         [this, &device, kept = std::string{frame}] { device.reply(answer(device, kept)); });
        }
    }

    [[nodiscard]] std::string error_reply(std::string_view frame) const { return exception(frame, 4); }

    void power_cycle() { std::fill_n(values.begin(), std::min(first_persistent, values.size()), 0); }

    [[nodiscard]] std::string describe() const {
        std::string text;
        detail::describe_table(text, "holding", values);
        return text + "other values = 0";
    }

private:
    static constexpr std::size_t longest_frame = 256;

    static bool has_known_length(unsigned function) { return function <= 6 || function == 15 || function == 16; }

    // It is right for an unknown function only if that has no data.
    static std::size_t usual_length(std::string_view bytes) {
        const unsigned function = bytes.size() > 1 ? rtu::byte_at(bytes, 1) : 16;
        if (function == 15 || function == 16) {
            return bytes.size() > 6 ? 9 + rtu::byte_at(bytes, 6) : 0;
        }
        return function <= 6 ? 8 : 4;
    }

    static bool is_frame(std::string_view bytes, std::size_t size) {
        return size >= 4 && size <= bytes.size() && rtu::checksum(bytes.substr(0, size)) == 0;
    }

    static std::size_t length_of(std::string_view bytes) {
        const std::size_t usual = usual_length(bytes);
        if (bytes.size() < 2 || is_frame(bytes, usual)) {
            return usual;
        }
        // A checksum that ends in 0 is also right one byte early, so a first byte of 0 may be left from the last frame.
        if (bytes[0] != 0 && has_known_length(rtu::byte_at(bytes, 1))) {
            return usual;
        }
        for (std::size_t size = 1; size <= std::min(bytes.size(), longest_frame); ++size) {
            // A damaged frame has no right checksum, so it ends where a good frame begins.
            if (is_frame(bytes, size) || is_frame(bytes.substr(size), usual_length(bytes.substr(size)))) {
                return size;
            }
        }
        return bytes.size() >= 2 * longest_frame ? longest_frame : 0;
    }

    [[nodiscard]] std::string exception(std::string_view frame, unsigned code) const {
        return rtu::frame(unit, rtu::byte_at(frame, 1) | 0x80U, rtu::byte(code));
    }

    std::string answer(Device& device, std::string_view frame) {
        const unsigned function = rtu::byte_at(frame, 1);
        if (function != 3 && function != 6 && function != 16) {
            return exception(frame, 1);
        }
        const std::size_t first = rtu::word_at(frame, 2);
        const std::size_t count = function == 6 ? 1 : rtu::word_at(frame, 4);
        if (count < 1 || count > 125 || (function == 16 && rtu::byte_at(frame, 6) != 2 * count)) {
            return exception(frame, 3);
        }
        if (first + count > values.size()) {
            return exception(frame, 2);
        }
        if (function == 3) {
            std::string data = rtu::byte(2 * count);
            for (std::size_t at = first; at < first + count; ++at) {
                data += rtu::word(
                    static_cast<std::size_t>(std::clamp(device.sense(values[at], rtu::word(at)), 0.0, 65535.0)));
            }
            return rtu::frame(unit, function, data);
        }
        const auto written = static_cast<std::size_t>(device.portion(static_cast<double>(count)));
        for (std::size_t at = 0; at < written; ++at) {
            values[first + at] = static_cast<std::uint16_t>(rtu::word_at(frame, function == 6 ? 4 : 7 + (2 * at)));
        }
        return rtu::frame(unit, function, frame.substr(2, 4));
    }
};

}  // namespace sluice::models
