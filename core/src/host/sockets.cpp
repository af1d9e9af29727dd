#include "sockets.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "devices/port_settings.hpp"

namespace sluice::detail {

namespace {

// The resolver reads such a part as octal (inet_aton(3)), though a device's label pads it only for looks.
bool is_zero_padded_address(const std::string& host) {
    if (host.find_first_not_of("0123456789.") != std::string::npos) {
        return false;
    }
    return std::ranges::any_of(host | std::views::split('.'),
                               [](const auto& part) { return part.size() > 1 && part.front() == '0'; });
}

}  // namespace

bool is_plain_address(const std::string& host) {
    in6_addr parsed{};
    return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

std::string address_text(const std::string& host, int port) {
    return (host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

// The port number has the same place in the addresses of both families.
int SocketAddress::port_number() const { return ntohs(reinterpret_cast<const sockaddr_in*>(&bytes)->sin_port); }

std::string SocketAddress::text() const {
    std::array<char, NI_MAXHOST> host{};
    getnameinfo(generic(), size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
    return address_text(host.data(), port_number());
}

Resolved resolve_host(const std::string& host, int port) {
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICSERV;
    hints.ai_socktype = SOCK_STREAM;  // one entry for each address, which serves datagrams too
    addrinfo* first = nullptr;
    if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first); error != 0) {
        return std::unexpected(error == EAI_SYSTEM ? std::system_category().message(errno) : gai_strerror(error));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, freeaddrinfo};
    std::vector<SocketAddress> addresses;
    for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
        SocketAddress& address = addresses.emplace_back(sockaddr_storage{}, found->ai_addrlen);
        std::memcpy(&address.bytes, found->ai_addr, found->ai_addrlen);
    }
    return addresses;
}

bool set_socket_option(int socket, int level, int option, std::int64_t value) {
    const auto narrow = static_cast<int>(value);
    return setsockopt(socket, level, option, &narrow, sizeof narrow) == 0;
}

bool tune_stream(int socket, const TcpSettings& settings) {
    using namespace std::chrono_literals;
    const auto set = [socket](int option, std::int64_t value) {
        return set_socket_option(socket, IPPROTO_TCP, option, value);
    };
    return set(TCP_NODELAY, 1) && (settings.dead_after == Duration::max() ||
                                   (set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1) &&
                                    set(TCP_KEEPIDLE, time_before_probing(settings) / 1s) && set(TCP_KEEPINTVL, 1) &&
                                    set(TCP_USER_TIMEOUT, std::min<Duration>(settings.dead_after, 18h) / 1ms)));
}

SocketWire::SocketWire(const std::string& name, std::string host, int port_number)
    : Wire(address_text(host, port_number)), host_name_(std::move(host)), port_number_(port_number) {
    if (host_name_.empty() || host_name_.contains('\0') || port_number < 1 || port_number > 65535) {
        throw Misuse("port '" + name + "' needs a host, and a port number from 1 to 65535");
    }
    if (is_zero_padded_address(host_name_)) {
        throw Misuse("port '" + name + "' has the address " + host_name_ +
                     ", where a leading zero would make a number octal: write it without the padding");
    }
}

void SocketWire::dial() {
    const auto resolved = std::make_shared<Resolved>();
    const auto look_up = [resolved, host = host_name_, number = port_number_] {
        *resolved = resolve_host(host, number);
    };
    const auto go_on = [this, resolved] { *resolved ? dial_any(std::move(**resolved)) : fail(resolved->error()); };
    if (is_plain_address(host_name_)) {
        look_up();
        go_on();
    } else {
        off_the_loop(look_up, go_on);
    }
}

}  // namespace sluice::detail
