// A guest in the place of a device. It is a model like any other, so the faults of devices and links apply to it. Each
// piece of what arrives is a request, and each write is a message.
#pragma once

#include <deque>

#include <sluice/device.hpp>

#include "channel.hpp"

namespace sluice::posix {

class FarEnd {
public:
    // Whether a guest can be there: the link has no other device.
    static bool can_be_on(const Machine& machine, Link& link);
    // The first call makes it.
    static FarEnd& of(Process& process, Link& link);

    explicit FarEnd(Machine& machine) : machine_(machine) {}
    FarEnd(const FarEnd&) = delete;
    FarEnd& operator=(const FarEnd&) = delete;

    // TCP. While it does not listen, connects are refused.
    void set_listening(bool listens);
    [[nodiscard]] std::size_t waiting_clients() const { return waiting_.size(); }
    std::unique_ptr<Channel> accept();

    // A serial line. What arrives while it is not open is lost.
    std::unique_ptr<Channel> open_line();
    void configure(const SerialSettings& settings) { device_->configure({.serial = settings}); }

    // UDP.
    void send_datagram(std::string_view bytes, std::uint64_t connection) { device_->push(bytes, connection); }
    std::function<void(std::string_view bytes, std::uint64_t connection)> on_datagram;

    // The simulation calls these: see <sluice/device.hpp>.
    static Framing framing();
    void start(Device& device);
    void connected(Device& device);
    void receive(Device& device, std::string_view bytes);
    void power_cycle();

private:
    class Connection;

    struct Stream {
        std::string unread;
        bool has_ended = false;
        bool is_reset = false;
    };

    Machine& machine_;
    Device* device_ = nullptr;
    bool listens_ = false;
    std::map<std::uint64_t, Stream> streams_;  // by the connection's number, or under 0 a serial line's
    std::deque<std::uint64_t> waiting_;
};

}  // namespace sluice::posix
