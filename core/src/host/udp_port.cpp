#include <netinet/in.h>
#include <sys/epoll.h>

#include <algorithm>

#include "devices/port_settings.hpp"
#include "sockets.hpp"

namespace sluice {

namespace detail {
namespace {

// A connected socket reports the ICMP error of an earlier datagram at its next call (udp(7)). Such errors are not
// reliable, and mean only that a datagram was lost, so they are passed over.
class UdpWire final : public SocketWire {
public:
    UdpWire(const std::string& name, std::string host, int port_number, const UdpSettings& settings)
        : SocketWire(name, std::move(host), port_number), settings_(settings) {
        require_possible("port '" + name + "'", settings);
    }

private:
    [[nodiscard]] bool carries_datagrams() const override { return true; }

    // Nothing shows whether an address answers, and few devices have IPv6, so IPv4 comes first.
    void dial_any(std::vector<SocketAddress> addresses) override {
        const auto found = std::ranges::find(addresses, AF_INET, [](const auto& one) { return one.bytes.ss_family; });
        const SocketAddress& peer = found != addresses.end() ? *found : addresses.front();
        const auto local = resolve_host(peer.bytes.ss_family == AF_INET ? "0.0.0.0" : "::", settings_.local_port);
        if (!local) {
            return fail(local.error());
        }
        Descriptor own{socket(peer.bytes.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
        const bool made = own && bind(own.get(), local->front().generic(), local->front().size) == 0 &&
                          connect(own.get(), peer.generic(), peer.size) == 0 && adopt(std::move(own), EPOLLIN);
        made ? established() : fail(errno);
    }

    std::size_t transmit(std::string_view bytes) override {
        for (int tries = 0; tries < 3; ++tries) {
            if (despite_signals([&] { return write_some(bytes); }) >= 0) {
                return bytes.size();
            }
            if (errno == EAGAIN) {
                watch_for(true);
                return 0;
            }
        }
        fail(errno);
        return 0;
    }

    // It always says that there may be more, so that an error does not count as a hang-up.
    bool receive() override {
        const std::span<char> buffer = read_buffer();
        if (const ssize_t count = recv(descriptor(), buffer.data(), buffer.size(), 0); count >= 0) {
            PortAccess::datagram_arrived(*port, {buffer.data(), static_cast<std::size_t>(count)});
        }
        return true;
    }

    std::unique_ptr<ClosingDescriptor> hang_up(Descriptor /*own*/, bool /*given_up*/) noexcept override {
        return nullptr;
    }

    UdpSettings settings_;
};

}  // namespace
}  // namespace detail

UdpPort::UdpPort(const std::string& name, std::string host, int port, const UdpSettings& settings)
    : WiredPort(name, std::make_unique<detail::UdpWire>(name, std::move(host), port, settings)) {}

}  // namespace sluice
