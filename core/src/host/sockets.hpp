// What TCP ports, UDP ports and listeners share: addresses, and a wire that looks its host up.
#pragma once

#include <sys/socket.h>

#include <expected>
#include <string>
#include <vector>

#include "wire.hpp"

namespace sluice::detail {

struct SocketAddress {
    [[nodiscard]] const sockaddr* generic() const { return reinterpret_cast<const sockaddr*>(&bytes); }
    [[nodiscard]] sockaddr* generic() { return reinterpret_cast<sockaddr*>(&bytes); }

    // Such as "10.0.0.7:502".
    [[nodiscard]] std::string text() const;
    [[nodiscard]] int port_number() const;

    sockaddr_storage bytes{};
    socklen_t size = sizeof bytes;
};

using Resolved = std::expected<std::vector<SocketAddress>, std::string>;

bool is_plain_address(const std::string& host);
std::string address_text(const std::string& host, int port);

// It may block, unless the host is a plain address.
Resolved resolve_host(const std::string& host, int port);

// False, with errno set, if the system refuses.
[[nodiscard]] bool set_socket_option(int socket, int level, int option, std::int64_t value);

// Turns off the delay of small writes, and applies `dead_after`.
[[nodiscard]] bool tune_stream(int socket, const TcpSettings& settings);

class SocketWire : public Wire {
public:
    // A host or a port number that nothing could have throws Misuse.
    SocketWire(const std::string& name, std::string host, int port_number);

protected:
    // There is at least one. It ends in `established` or `fail`, now or later.
    virtual void dial_any(std::vector<SocketAddress> addresses) = 0;

    ssize_t write_some(std::string_view bytes) final {
        return send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }

private:
    void dial() final;

    std::string host_name_;
    int port_number_;
};

}  // namespace sluice::detail
