// A Modbus RTU driver, for sluice::models::Registers and for real devices.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <sluice/models/rtu.hpp>
#include <sluice/sluice.hpp>

namespace drivers {

struct ReadRegisters {
    static constexpr bool query = true;
    std::uint16_t first;
    std::uint16_t count = 1;
};

struct WriteRegister {
    std::uint16_t address;
    std::uint16_t value;
};

// Make each restart's driver as a copy of one, so that they share the count of their probes.
class ModbusDriver {
public:
    explicit ModbusDriver(sluice::Port& port, unsigned unit = 1, sluice::Duration limit = std::chrono::seconds{1})
        : port_(&port), unit_(unit), limit_(limit) {}

    sluice::DeviceResult<> set_up(sluice::Scope& scope) const {
        SLUICE_TRY(port_->reconnect(scope));
        return resynchronise(scope);
    }

    // RTU has no transaction number. But a device answers in order, and names the function that it refuses, so one of
    // the codes that the standard leaves to users serves as an echo.
    sluice::DeviceResult<> resynchronise(sluice::Scope& scope) const {
        namespace rtu = sluice::models::rtu;
        const unsigned probe = 100 + ((*probes_)++ % 11);
        const auto refusal = sluice::Framing::delimited(rtu::frame(unit_, probe | 0x80U, rtu::byte(1)));
        SLUICE_TRY(port_->exchange(scope, rtu::frame(unit_, probe, {}), refusal, limit_ * 5));
        return {};
    }

    sluice::DeviceResult<std::vector<std::uint16_t>> serve(sluice::Scope& scope, const ReadRegisters& read) const {
        namespace rtu = sluice::models::rtu;
        const std::string data = SLUICE_TRY(transact(scope, 3, rtu::word(read.first) + rtu::word(read.count)));
        if (data.size() != 1 + (std::size_t{2} * read.count)) {
            return sluice::garbled("a Modbus reply has the wrong number of registers");
        }
        std::vector<std::uint16_t> values;
        for (std::size_t at = 1; at < data.size(); at += 2) {
            values.push_back(static_cast<std::uint16_t>(rtu::word_at(data, at)));
        }
        return values;
    }

    sluice::DeviceResult<> serve(sluice::Scope& scope, const WriteRegister& write) const {
        namespace rtu = sluice::models::rtu;
        const std::string request = rtu::word(write.address) + rtu::word(write.value);
        const std::string echo = SLUICE_TRY(transact(scope, 6, request));
        return echo == request ? sluice::DeviceResult<>{} : sluice::garbled("a Modbus write was answered for another");
    }

private:
    static std::size_t length_of_reply(std::string_view bytes) {
        namespace rtu = sluice::models::rtu;
        if (bytes.size() < 3) {
            return 0;
        }
        const unsigned function = rtu::byte_at(bytes, 1);
        return function >= 0x80 ? 5 : function == 3 ? 5 + rtu::byte_at(bytes, 2) : 8;
    }

    // Most exceptions say that the request was not carried out. These three do not (Modbus Application Protocol, 7).
    static std::unexpected<sluice::DeviceError> failure_for(unsigned exception) {
        const std::string message = "Modbus exception " + std::to_string(exception);
        const auto unknown = [&](sluice::Trouble trouble, const char* why) {
            return std::unexpected(sluice::DeviceError{trouble, sluice::Effect::Unknown, message + ": " + why});
        };
        switch (exception) {
            case 0x04: return unknown(sluice::Trouble::Defect, "the device failed while it carried out the request");
            case 0x05: return unknown(sluice::Trouble::TimedOut, "the device is still carrying out the request");
            case 0x0B: return unknown(sluice::Trouble::TimedOut, "the gateway got no reply from the device");
            default: return sluice::rejected(message);
        }
    }

    // Gives the reply's data, between the function and the checksum.
    sluice::DeviceResult<std::string> transact(sluice::Scope& scope, unsigned function, const std::string& data) const {
        namespace rtu = sluice::models::rtu;
        const std::string reply = SLUICE_TRY(port_->exchange(scope, rtu::frame(unit_, function, data),
                                                             sluice::Framing::measured(length_of_reply), limit_));
        if (rtu::checksum(reply) != 0 || rtu::byte_at(reply, 0) != unit_ ||
            (rtu::byte_at(reply, 1) & 0x7fU) != function) {
            return sluice::garbled("a Modbus reply is damaged, or answers another request");
        }
        if (rtu::byte_at(reply, 1) != function) {
            return failure_for(rtu::byte_at(reply, 2));
        }
        return reply.substr(2, reply.size() - 4);
    }

    sluice::Port* port_;
    unsigned unit_;
    sluice::Duration limit_;
    std::shared_ptr<unsigned> probes_ = std::make_shared<unsigned>();
};

}  // namespace drivers
