// The sending half of a UART: a queue of bytes, and when each will have left. It is worked out from the time at which
// the burst began, so no byte needs a step of its own.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "devices/port_settings.hpp"

namespace sluice::detail {

class Transmitter {
public:
    struct Burst {
        std::string bytes;
        Instant began;
        Instant ended;
    };

    [[nodiscard]] std::string_view queued() const { return std::string_view{queue_}.substr(head_); }
    [[nodiscard]] bool running() const { return running_; }

    // Of the burst that is running, or that last ran.
    [[nodiscard]] const SerialSettings& settings() const { return settings_; }
    [[nodiscard]] Instant origin() const { return origin_; }

    // When that many of the queued bytes will have left, if it keeps running.
    [[nodiscard]] Instant time_after(std::size_t bytes) const { return origin_ + time_for(sent_ + bytes, settings_); }

    void add(std::string_view bytes, int data_bits) {
        const std::size_t first = queue_.size();
        queue_ += bytes;
        for (std::size_t at = first; data_bits < 8 && at < queue_.size(); ++at) {
            queue_[at] = static_cast<char>(static_cast<unsigned char>(queue_[at]) & ((1U << data_bits) - 1));
        }
    }

    // It goes next after the byte that is leaving.
    void add_first(char byte) { queue_.insert(head_ + (running_ ? 1 : 0), 1, byte); }

    void start(Instant origin, const SerialSettings& settings) {
        running_ = true;
        origin_ = origin;
        settings_ = settings;
        sent_ = 0;
    }

    // The byte that is leaving starts again later.
    void stop() { running_ = false; }

    void clear() {
        queue_.clear();
        head_ = 0;
        running_ = false;
    }

    // Takes the bytes that have wholly left by now. It stops after the last.
    Burst take(Instant now) {
        constexpr std::uint64_t second = 1'000'000'000;
        const auto elapsed = static_cast<std::uint64_t>(std::max(now - origin_, Duration{}).count());
        const std::uint64_t bits = (elapsed / second * settings_.baud) + (elapsed % second * settings_.baud / second);
        const std::size_t count = std::min<std::uint64_t>((bits / bits_per_byte(settings_)) - sent_, queued().size());
        Burst burst{std::string{queued().substr(0, count)}, time_after(0), time_after(count)};
        sent_ += count;
        head_ += count;
        if (head_ >= queue_.size() / 2) {
            queue_.erase(0, std::exchange(head_, 0));
        }
        running_ = !queued().empty();
        return burst;
    }

private:
    std::string queue_;
    std::size_t head_ = 0;
    SerialSettings settings_;
    Instant origin_{};
    std::uint64_t sent_ = 0;  // since the origin
    bool running_ = false;
};

}  // namespace sluice::detail
