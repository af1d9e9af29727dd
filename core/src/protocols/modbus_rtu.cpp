// Modbus on a serial line, where nothing but order and time ties a reply to its request.
#include <algorithm>
#include <bitset>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/framing.hpp>
#include <sluice/scope.hpp>

#include "modbus_client.hpp"
#include "port_error.hpp"

namespace sluice::detail::modbus_rtu {

namespace {

using namespace modbus_bytes;

constexpr std::size_t envelope = 3;  // the unit before a PDU, and the CRC after it

// It is 0 for a whole frame that is undamaged.
unsigned crc_of(std::string_view bytes) {
    unsigned crc = 0xffff;
    for (const char next : bytes) {
        crc ^= static_cast<unsigned char>(next);
        for (int bit = 0; bit < 8; ++bit) {
            crc = (crc & 1U) != 0 ? (crc >> 1U) ^ 0xa001U : crc >> 1U;
        }
    }
    return crc;
}

std::string frame_of(const ModbusRequest& request) {
    const std::string bytes = byte(request.unit) + request.pdu;
    const unsigned crc = crc_of(bytes);
    return bytes + byte(crc) + byte(crc >> 8U);
}

// A reply that has been asked for, and has not come yet.
struct Owed {
    ModbusRequest request;
    std::string echo;  // the request's own frame, if the host hears itself
    Duration allowed;  // from the request to the end of the wait for a late reply
    Instant until;

    // Finds the reply by its start, length and CRC, since an adapter that delivers in batches hides the silences.
    // What comes before it is noise, or is meant for another request. It is empty until the reply is whole.
    [[nodiscard]] std::string_view find_in(std::string_view bytes) const {
        const std::size_t echo_at = bytes.find(echo);
        if (echo_at == std::string_view::npos) {
            return {};
        }
        bytes.remove_prefix(echo_at + echo.size());
        for (std::size_t at = 0; at < bytes.size(); ++at) {
            const std::size_t size =
                byte_at(bytes, at) == request.unit ? request.size_of_reply(bytes.substr(at + 1)) : 0;
            if (size == 0) {
                continue;
            }
            const std::string_view frame = bytes.substr(at, size + envelope);
            if (frame.size() < size + envelope) {
                return {};
            }
            // With a bad CRC, it is a damaged reply only if it came first. Further on it may be another frame's data.
            if (at == 0 || crc_of(frame) == 0) {
                return frame;
            }
        }
        return {};
    }

    // Gives the PDU of the reply, or nothing for one that is damaged.
    [[nodiscard]] DeviceResult<std::string> read(Scope& scope, Port& port, Duration limit) const {
        constexpr std::size_t most_bytes = 4096;  // which bounds the search on a line that babbles
        // The port may keep the framing, so that holds its own copy.
        const Framing framing = Framing::measured([owed = *this](std::string_view bytes) -> std::size_t {
            const std::string_view frame = owed.find_in(bytes);
            return frame.empty() ? 0 : static_cast<std::size_t>(frame.data() - bytes.data()) + frame.size();
        });
        const std::string bytes = SLUICE_TRY(port.read(scope, framing.at_most(most_bytes), limit));
        for (const std::size_t size : {request.reply_size, ModbusRequest::exception_size}) {
            const std::string_view frame =
                std::string_view{bytes}.substr(bytes.size() - std::min(bytes.size(), size + envelope));
            if (frame.size() == size + envelope && byte_at(frame, 0) == request.unit && crc_of(frame) == 0 &&
                request.size_of_reply(frame.substr(1)) == size) {
                return std::string{frame.substr(1, size)};
            }
        }
        return std::string{};
    }
};

class RtuClient final : public ModbusClient {
public:
    using ModbusClient::ModbusClient;

    DeviceResult<> set_up(Scope& scope) override {
        SLUICE_TRY(port.reconnect(scope));
        // The port may have opened in the middle of a frame.
        keep_quiet(scope, silence());
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) override {
        while (owed_) {
            const Owed owed = *owed_;
            // A copy of the driver may have been used under another runtime, whose clock began at another time.
            owed_->until = std::min(owed.until, scope.now() + owed.allowed);
            const Duration left = std::max(owed_->until - scope.now(), Duration{});
            const DeviceResult<std::string> reply = owed.read(scope, port, left);
            if (!reply && reply.error().trouble == Trouble::Defect) {
                port.discard();
                if (left > Duration{}) {
                    continue;
                }
            } else if (!reply && !is_silence(reply.error())) {
                return std::unexpected(reply.error());
            }
            settle(scope, owed.request.unit, reply && !reply->empty());
        }
        return {};
    }

    DeviceResult<std::string> transact(Scope& scope, const ModbusRequest& request) override {
        SLUICE_TRY(resynchronise(scope));
        if (request.unit == 0) {
            return broadcast(scope, request);
        }
        if (settings.probe && !in_step_[request.unit]) {
            // A unit answers in order, and names the function that it refuses, so the refusal serves as an echo.
            const std::string function = byte(100 + (probes_++ % 11));
            const std::string refusal = byte(byte_at(function, 0) | ModbusRequest::exception_bit);
            const ModbusRequest probe{request.unit, function, refusal, ModbusRequest::exception_size};
            SLUICE_TRY(exchange(scope, probe));
            in_step_[request.unit] = true;
        }
        return exchange(scope, request);
    }

private:
    // The standard's character has 11 bits. A line that uses 10 only gets a little more time than it needs.
    [[nodiscard]] Duration time_of(std::size_t characters) const {
        const SerialSettings& line = settings.serial;
        const int bits = std::max(11, 1 + line.data_bits + (line.parity == Parity::None ? 0 : 1) + line.stop_bits);
        return Duration{((static_cast<std::int64_t>(characters) * bits * 1'000'000'000) + line.baud - 1) / line.baud};
    }

    [[nodiscard]] Duration silence() const {
        return settings.serial.baud > 19'200 ? Duration{std::chrono::microseconds{1750}}
                                             : Duration{(time_of(7).count() + 1) / 2};
    }

    [[nodiscard]] Duration time_to_send(std::size_t characters) const {
        const Rs485Settings switching = settings.serial.rs485.value_or(Rs485Settings{});
        return switching.before_sending + time_of(characters) + switching.after_sending;
    }

    void keep_quiet(const Scope& scope, Duration length) {
        quiet_until_ = std::max(quiet_until_, scope.now() + length);
        quiet_for_ = std::max(quiet_for_, length);
    }

    void settle(const Scope& scope, std::uint8_t unit, bool answered) {
        owed_.reset();
        in_step_[unit] = in_step_[unit] && answered;
        keep_quiet(scope, silence());
    }

    DeviceResult<> await_quiet(Scope& scope) {
        // The bound is for a clock that began at another time, as in `resynchronise`.
        quiet_until_ = std::min(quiet_until_, scope.now() + quiet_for_);
        return scope.now() < quiet_until_ ? DeviceResult<>{scope.sleep_until(quiet_until_)} : DeviceResult<>{};
    }

    DeviceResult<> await_silence(Scope& scope) {
        constexpr std::size_t longest_frame = 256;
        SLUICE_TRY(await_quiet(scope));
        const Instant deadline = scope.now() + settings.limit + time_of(longest_frame);
        while (port.discard() > 0) {
            keep_quiet(scope, silence());
            if (scope.now() > deadline) {
                return port_error(port, Trouble::Defect, Effect::NotSent,
                                  "the line is never silent for long enough to begin a Modbus request");
            }
            SLUICE_TRY(await_quiet(scope));
        }
        return {};
    }

    DeviceResult<std::string> broadcast(Scope& scope, const ModbusRequest& request) {
        const std::string frame = frame_of(request);
        SLUICE_TRY(await_silence(scope));
        const DeviceResult<> written = port.write(scope, frame);
        keep_quiet(scope, time_to_send(frame.size()) + silence() + settings.turnaround);
        SLUICE_TRY(written);
        DeviceResult<> waited = await_quiet(scope);
        if (!waited) {
            waited.error().effect = Effect::Unknown;
            return std::unexpected(std::move(waited.error()));
        }
        return std::string{};
    }

    DeviceResult<std::string> exchange(Scope& scope, const ModbusRequest& request) {
        const std::string frame = frame_of(request);
        const bool echoes = settings.serial.rs485 && settings.serial.rs485->hears_itself;
        const Duration limit =
            time_to_send(frame.size()) + silence() + settings.limit + time_of(request.reply_size + envelope);
        const Duration allowed = limit + settings.late_limit;

        SLUICE_TRY(await_silence(scope));
        const DeviceResult<> written = port.write(scope, frame);
        const Owed owed{request, echoes ? frame : "", allowed, scope.now() + allowed};
        if (written || written.error().effect != Effect::NotSent) {
            owed_ = owed;
        }
        SLUICE_TRY(written);

        DeviceResult<std::string> reply = owed.read(scope, port, limit);
        const auto fail = [&](Trouble trouble, const std::string& what) {
            return port_error(port, trouble, Effect::Unknown, "Modbus unit " + std::to_string(request.unit) + what);
        };
        if (!reply) {
            return is_silence(reply.error())
                       ? fail(Trouble::TimedOut, " gave no matching reply within " + to_string(settings.limit))
                       : reply;
        }
        settle(scope, request.unit, !reply->empty());
        return reply->empty() ? fail(Trouble::Defect, " gave a reply with a bad CRC") : reply;
    }

    std::optional<Owed> owed_;
    Instant quiet_until_;
    Duration quiet_for_;
    std::bitset<256> in_step_;  // the units that have answered everything since they answered a probe
    unsigned probes_ = 0;
};

}  // namespace

}  // namespace sluice::detail::modbus_rtu

namespace sluice::detail {

std::shared_ptr<ModbusClient> make_rtu_client(Port& port, const protocols::modbus::Settings& settings) {
    return std::make_shared<modbus_rtu::RtuClient>(port, settings);
}

}  // namespace sluice::detail
