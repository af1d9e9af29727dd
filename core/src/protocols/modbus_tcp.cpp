// Modbus on TCP, where a transaction id ties each reply to its request.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <sluice/framing.hpp>
#include <sluice/scope.hpp>

#include "modbus_client.hpp"
#include "port_error.hpp"

namespace sluice::detail::modbus_tcp {

namespace {

using namespace modbus_bytes;

// A frame begins with three words: its transaction, the protocol 0, and the length of the unit and PDU that follow.
constexpr std::size_t header_size = 6;

bool has_valid_header(std::string_view bytes) {
    return word_at(bytes, 2) == 0 && word_at(bytes, 4) >= 2 && word_at(bytes, 4) <= 254;
}

// An impossible header is a frame by itself, so that nobody waits for what it counts.
std::size_t length_of_frame(std::string_view bytes) {
    if (bytes.size() < header_size) {
        return 0;
    }
    return has_valid_header(bytes) ? header_size + word_at(bytes, 4) : header_size;
}

class TcpClient final : public ModbusClient {
public:
    using ModbusClient::ModbusClient;

    DeviceResult<> set_up(Scope& scope) override {
        spoilt_ = true;
        return resynchronise(scope);
    }

    DeviceResult<> resynchronise(Scope& scope) override {
        if (spoilt_) {
            SLUICE_TRY(port.reconnect(scope));
            spoilt_ = false;
            silences_ = 0;
        }
        return {};
    }

    DeviceResult<std::string> transact(Scope& scope, const ModbusRequest& request) override {
        SLUICE_TRY(resynchronise(scope));
        const std::uint16_t transaction = ++transactions_;
        const std::string sent =
            word(transaction) + word(0) + word(1 + request.pdu.size()) + byte(request.unit) + request.pdu;
        const auto fail = [&](Trouble trouble, const std::string& what) {
            return port_error(port, trouble, Effect::Unknown, "Modbus unit " + std::to_string(request.unit) + what);
        };

        const Framing framing = Framing::measured(length_of_frame);
        const Instant deadline = scope.now() + settings.limit;
        // If only a part of the request went, the server would take the next one for the rest of it.
        const DeviceResult<> written =
            scope.within(settings.limit, [&](Scope& inner) { return port.write(inner, sent); });
        spoilt_ = !written && (written.error().effect == Effect::Unknown || !port.connected());
        SLUICE_TRY(written);

        DeviceResult<std::string> frame = port.read(scope, framing, std::max(deadline - scope.now(), Duration{}));
        while (frame && has_valid_header(*frame) && word_at(*frame, 0) != transaction) {
            silences_ = 0;
            // Frames that are already there are read whatever the limit, so a flood of them has to be cut off here.
            if (scope.now() > deadline + settings.limit) {
                spoilt_ = true;
                return fail(Trouble::Defect, " keeps sending replies to other requests");
            }
            frame = port.read(scope, framing, std::max(deadline - scope.now(), Duration{}));
        }
        if (!frame && is_silence(frame.error())) {
            // One silence may be a slow unit behind a gateway. After half a frame, the next one's start is unknown.
            spoilt_ = port.discard() > 0 || ++silences_ >= 2;
            return fail(Trouble::TimedOut, " gave no matching reply within " + to_string(settings.limit));
        }
        if (!frame) {
            spoilt_ = !port.connected();
            return frame;
        }
        silences_ = 0;
        std::string pdu = has_valid_header(*frame) ? frame->substr(header_size + 1) : "";
        if (pdu.empty() || byte_at(*frame, header_size) != request.unit || request.size_of_reply(pdu) != pdu.size()) {
            spoilt_ = true;
            return fail(Trouble::Defect, " gave a reply that is garbled, or does not fit the request");
        }
        return pdu;
    }

private:
    std::uint16_t transactions_ = 0;
    int silences_ = 0;     // how many limits in a row have passed without a frame
    bool spoilt_ = false;  // the connection has to be replaced
};

}  // namespace

}  // namespace sluice::detail::modbus_tcp

namespace sluice::detail {

std::shared_ptr<ModbusClient> make_tcp_client(Port& port, const protocols::modbus::Settings& settings) {
    return std::make_shared<modbus_tcp::TcpClient>(port, settings);
}

}  // namespace sluice::detail
