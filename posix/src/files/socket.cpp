#include "socket.hpp"

#include <arpa/inet.h>
#include <sys/ioctl.h>

#include "system/process.hpp"

namespace sluice::posix {

std::string Address::text() const {
    std::array<char, INET_ADDRSTRLEN> number{};
    const in_addr in_network_order{htonl(host)};
    return inet_ntop(AF_INET, &in_network_order, number.data(), INET_ADDRSTRLEN) + (":" + std::to_string(port));
}

std::string Socket::title() const {
    return family == AF_UNIX ? "a socket pair" : peer.port != 0 ? peer.text() : "a socket on " + local.text();
}

long Socket::control(Thread& /*caller*/, unsigned request, Argument argument) {
    if (request != FIONREAD && request != TIOCOUTQ) {
        return -ENOTTY;
    }
    argument.one<int>() = request == FIONREAD ? static_cast<int>(waiting_bytes()) : 0;
    return 0;
}

std::uint16_t Socket::next_port() const {
    constexpr std::uint16_t first = 40'000;
    return static_cast<std::uint16_t>(first + (process_.machine.ports_chosen++ % (UINT16_MAX - first)));
}

bool Socket::is_bound_to(const Address& attached) const {
    return attached.port == local.port && attached.is_datagram == (kind() == SOCK_DGRAM) &&
           (attached.host == local.host || attached.host == INADDR_ANY || local.host == INADDR_ANY);
}

Link* Socket::link_to_serve() const {
    for (const auto& [address, link] : process_.attached.peers) {
        if (is_bound_to(address) && FarEnd::can_be_on(process_.machine, *link)) {
            process_.reached("the address " + address.text());
            return link;
        }
    }
    return nullptr;
}

}  // namespace sluice::posix
