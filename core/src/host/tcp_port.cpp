#include <arpa/inet.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <expected>
#include <ranges>
#include <vector>

#include "wire.hpp"

namespace sluice {
namespace detail {
namespace {

struct SocketAddress {
    sockaddr_storage bytes;
    socklen_t size;
};

using Resolved = std::expected<std::vector<SocketAddress>, std::string>;

bool is_plain_address(const std::string& host) {
    in6_addr parsed{};
    return inet_pton(AF_INET, host.c_str(), &parsed) == 1 || inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

// The resolver reads such a part as octal (inet_aton(3)), though a device's label pads it only for looks.
bool is_zero_padded_address(const std::string& host) {
    if (host.find_first_not_of("0123456789.") != std::string::npos) {
        return false;
    }
    return std::ranges::any_of(host | std::views::split('.'),
                               [](const auto& part) { return part.size() > 1 && part.front() == '0'; });
}

Resolved resolve_host(const std::string& host, int port) {
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICSERV;
    hints.ai_socktype = SOCK_STREAM;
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

std::size_t unacknowledged_bytes(const Descriptor& stream) {
    int queued = 0;
    return ioctl(stream.get(), SIOCOUTQ, &queued) == 0 ? static_cast<std::size_t>(queued) : 0;
}

// After a plain `close`, the system would go on retransmitting, and an old request could arrive after a new one.
void abort_on_close(const Descriptor& stream) {
    const linger not_at_all{.l_onoff = 1, .l_linger = 0};
    setsockopt(stream.get(), SOL_SOCKET, SO_LINGER, &not_at_all, sizeof not_at_all);
}

class ClosingSocket final : public ClosingDescriptor {
public:
    explicit ClosingSocket(Descriptor stream)
        : stream_(std::move(stream)), end_marks_(shutdown(stream_.get(), SHUT_WR) == 0 ? 1 : 0) {}

    [[nodiscard]] std::size_t undelivered() const override {
        return std::max(unacknowledged_bytes(stream_), end_marks_) - end_marks_;
    }

    [[nodiscard]] bool late() const override {
        tcp_info state{};
        socklen_t size = sizeof state;
        return getsockopt(stream_.get(), IPPROTO_TCP, TCP_INFO, &state, &size) != 0 || state.tcpi_retransmits > 0 ||
               state.tcpi_backoff > 0 || state.tcpi_state == TCP_CLOSE;
    }

    void close() noexcept override {
        if (undelivered() != 0) {
            abort_on_close(stream_);
        }
        stream_ = {};
    }

private:
    Descriptor stream_;
    std::size_t end_marks_;  // TCP counts the end of the stream as one byte
};

class TcpWire final : public Wire {
public:
    TcpWire(const std::string& name, std::string host, int port_number, const TcpSettings& settings)
        : Wire((host.contains(':') ? "[" + host + "]" : host) + ":" + std::to_string(port_number)),
          host_name_(std::move(host)),
          port_number_(port_number),
          settings_(settings) {
        if (host_name_.empty() || host_name_.contains('\0') || port_number < 1 || port_number > 65535) {
            throw Misuse("port '" + name + "' needs a host, and a TCP port number from 1 to 65535");
        }
        if (is_zero_padded_address(host_name_)) {
            throw Misuse("port '" + name + "' has the address " + host_name_ +
                         ", where a leading zero would make a number octal: write it without the padding");
        }
        if (settings.dead_after < std::chrono::seconds{2}) {
            throw Misuse("port '" + name + "' needs a dead_after of at least 2 s, because probes go once a second");
        }
    }

private:
    void dial() override {
        if (is_plain_address(host_name_)) {
            return try_all(resolve_host(host_name_, port_number_));
        }
        const auto resolved = std::make_shared<Resolved>();
        off_the_loop([resolved, host = host_name_, number = port_number_] { *resolved = resolve_host(host, number); },
                     [this, resolved] { try_all(std::move(*resolved)); });
    }

    void try_all(Resolved resolved) {
        if (!resolved) {
            return fail(resolved.error());
        }
        untried_ = std::move(*resolved);
        // An address that never answers uses up a whole connect, so the next one begins elsewhere.
        std::ranges::rotate(untried_,
                            untried_.begin() + static_cast<std::ptrdiff_t>(connects_given_up_ % untried_.size()));
        std::ranges::reverse(untried_);
        try_next(0);
    }

    void try_next(int last_error) {
        while (!untried_.empty()) {
            const SocketAddress address = untried_.back();
            untried_.pop_back();
            let_go();
            Descriptor stream{socket(address.bytes.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
            // A connect that a signal interrupts goes on too.
            connecting_ =
                stream &&
                (connect(stream.get(), reinterpret_cast<const sockaddr*>(&address.bytes), address.size) == 0 ||
                 errno == EINPROGRESS || errno == EINTR) &&
                adopt(std::move(stream), EPOLLOUT);
            if (connecting_) {
                return;
            }
            last_error = errno;
        }
        fail(last_error);
    }

    void ready(std::uint32_t events) override {
        if (!std::exchange(connecting_, false)) {
            return Wire::ready(events);
        }
        int error = 0;
        socklen_t size = sizeof error;
        if (getsockopt(descriptor(), SOL_SOCKET, SO_ERROR, &error, &size) != 0) {
            error = errno;
        }
        if (error != 0) {
            return try_next(error);
        }
        tune() ? established() : fail(errno);
    }

    [[nodiscard]] bool tune() const {
        const auto set = [this](int level, int option, std::int64_t wanted) {
            const auto value = static_cast<int>(wanted);
            return setsockopt(descriptor(), level, option, &value, sizeof value) == 0;
        };
        if (!set(IPPROTO_TCP, TCP_NODELAY, 1)) {
            return false;
        }
        // Linux takes at most 32,767 s before the first probe.
        const std::int64_t milliseconds =
            std::min<Duration>(settings_.dead_after, std::chrono::hours{18}) / std::chrono::milliseconds{1};
        return settings_.dead_after == Duration::max() ||
               (set(SOL_SOCKET, SO_KEEPALIVE, 1) && set(IPPROTO_TCP, TCP_KEEPIDLE, milliseconds / 2000) &&
                set(IPPROTO_TCP, TCP_KEEPINTVL, 1) && set(IPPROTO_TCP, TCP_USER_TIMEOUT, milliseconds));
    }

    std::unique_ptr<ClosingDescriptor> hang_up(Descriptor stream, bool given_up) noexcept override {
        if (std::exchange(connecting_, false)) {
            ++connects_given_up_;
        } else if (stream && unacknowledged_bytes(stream) != 0) {
            if (!given_up) {
                return std::make_unique<ClosingSocket>(std::move(stream));
            }
            abort_on_close(stream);
        }
        return nullptr;
    }

    ssize_t write_some(std::string_view bytes) override {
        return send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }

    std::string host_name_;
    int port_number_;
    TcpSettings settings_;
    std::vector<SocketAddress> untried_;  // the next one is last
    std::size_t connects_given_up_ = 0;
    bool connecting_ = false;
};

}  // namespace
}  // namespace detail

TcpPort::TcpPort(const std::string& name, std::string host, int port, const TcpSettings& settings)
    : WiredPort(name, std::make_unique<detail::TcpWire>(name, std::move(host), port, settings)) {}

}  // namespace sluice
