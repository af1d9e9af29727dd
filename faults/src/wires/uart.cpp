#include "uart.hpp"

#include <bit>
#include <cstdlib>

#include "devices/port_settings.hpp"

namespace sluice::detail {

namespace {

bool parity_bit(unsigned data, Parity parity) { return (std::popcount(data) % 2 == 1) != (parity == Parity::Odd); }

// The level during the sender's nth bit. An idle line is high.
bool level_at(std::string_view bytes, const SerialSettings& sender, std::uint64_t nth) {
    const std::uint64_t byte = nth / bits_per_byte(sender);
    const auto bit = static_cast<int>(nth % bits_per_byte(sender));
    if (byte >= bytes.size() || bit == 0) {
        return byte >= bytes.size();
    }
    const unsigned data = static_cast<unsigned char>(bytes[byte]);
    if (bit <= sender.data_bits) {
        return ((data >> (bit - 1)) & 1U) != 0;
    }
    return bit > sender.data_bits + 1 || sender.parity == Parity::None || parity_bit(data, sender.parity);
}

}  // namespace

bool understands(const SerialSettings& receiver, const SerialSettings& sender) {
    return receiver.data_bits == sender.data_bits && receiver.parity == sender.parity &&
           std::abs(std::int64_t{receiver.baud} - sender.baud) * 100 <= std::int64_t{receiver.baud} * 3;
}

std::string resample(std::string_view bytes, const SerialSettings& sender, const SerialSettings& receiver) {
    const int stop_bit = bits_per_byte(receiver) - receiver.stop_bits;
    const std::uint64_t end = bytes.size() * bits_per_byte(sender);
    std::string heard;
    for (std::uint64_t edge = 0; edge < end; ++edge) {
        if (level_at(bytes, sender, edge) || (edge > 0 && !level_at(bytes, sender, edge - 1))) {
            continue;
        }
        // The receiver samples the middle of each of its own bits, counted from this falling edge.
        const auto middle = [&](int bit) { return edge + (((2ULL * bit) + 1) * sender.baud / (2ULL * receiver.baud)); };
        const auto sample = [&](int bit) { return level_at(bytes, sender, middle(bit)); };
        if (sample(0)) {
            edge = middle(0);
            continue;
        }
        unsigned data = 0;
        for (int bit = 0; bit < receiver.data_bits; ++bit) {
            data |= (sample(1 + bit) ? 1U : 0U) << bit;
        }
        const bool checks = receiver.parity != Parity::None;
        const bool is_bad = checks && (!sample(stop_bit) || sample(stop_bit - 1) != parity_bit(data, receiver.parity));
        if (data != 0 || sample(stop_bit)) {
            heard += static_cast<char>(is_bad ? 0 : data);
        }
        edge = middle(stop_bit);
    }
    return heard;
}

std::string line_format(const SerialSettings& settings) {
    const char parity = settings.parity == Parity::None ? 'N' : settings.parity == Parity::Even ? 'E' : 'O';
    return std::to_string(settings.baud) + " " + std::to_string(settings.data_bits) + parity +
           std::to_string(settings.stop_bits);
}

}  // namespace sluice::detail
