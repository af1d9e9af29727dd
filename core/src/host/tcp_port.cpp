#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <expected>
#include <ranges>
#include <vector>

#include "devices/port_settings.hpp"
#include "sockets.hpp"

namespace sluice {
namespace detail {
namespace {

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

class TcpWire final : public SocketWire {
public:
    TcpWire(const std::string& name, std::string host, int port_number, const TcpSettings& settings)
        : SocketWire(name, std::move(host), port_number), settings_(settings) {
        require_possible("port '" + name + "'", settings);
    }

private:
    void dial_any(std::vector<SocketAddress> addresses) override {
        untried_ = std::move(addresses);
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
            connecting_ = stream &&
                          (connect(stream.get(), address.generic(), address.size) == 0 || errno == EINPROGRESS ||
                           errno == EINTR) &&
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
        tune_stream(descriptor(), settings_) ? established() : fail(errno);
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
