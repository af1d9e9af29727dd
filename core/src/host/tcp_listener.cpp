#include <netinet/in.h>
#include <sys/epoll.h>

#include <functional>

#include "devices/port_settings.hpp"
#include "host_executor.hpp"
#include "sockets.hpp"

namespace sluice {

namespace detail {
namespace {

class AcceptedWire final : public Wire {
public:
    AcceptedWire(Descriptor stream, const SocketAddress& peer, const TcpSettings& settings)
        : Wire(peer.text()), stream_(std::move(stream)), settings_(settings) {}

private:
    void dial() override {
        if (!stream_) {
            return fail("only the client can make this connection again");
        }
        adopt(std::move(stream_), EPOLLIN) && tune_stream(descriptor(), settings_) ? established() : fail(errno);
    }

    void end_of_input() override {
        stop_reading();
        PortAccess::input_ended(*port);
    }

    // A client is no hardware, so the system delivers the last bytes in its own time, and no stop waits for them.
    std::unique_ptr<ClosingDescriptor> hang_up(Descriptor /*stream*/, bool /*given_up*/) noexcept override {
        return nullptr;
    }

    ssize_t write_some(std::string_view bytes) override {
        return send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }

    Descriptor stream_;  // until the port is connected
    TcpSettings settings_;
};

class AcceptedPort final : public WiredPort {
public:
    AcceptedPort(const std::string& name, std::unique_ptr<Wire> wire) : WiredPort(name, std::move(wire)) {}
};

}  // namespace

// It is in the poller only while a job waits, because a client that nobody accepts would keep it ready.
class ListeningSocket final : public Watcher {
public:
    ListeningSocket(const std::string& name, std::string address, int port, const TcpSettings& settings,
                    std::function<void()> client_waits)
        : address_(std::move(address)),
          wanted_port_(port),
          port_(port),
          settings_(settings),
          client_waits_(std::move(client_waits)) {
        if (address_.contains('\0') || !is_plain_address(address_) || port < 0 || port > 65535) {
            throw Misuse(
                "listener '" + name +
                "' needs a numeric address with no padding, such as 127.0.0.1, and a port number from 0 to 65535");
        }
        require_possible("listener '" + name + "'", settings);
    }

    [[nodiscard]] int port_number() const { return port_; }

    Result<void, std::string> open(Scope& scope) {
        host_ = host_of(scope);
        if (host_ == nullptr) {
            return std::unexpected(std::string{no_hardware_in_a_simulation});
        }
        SocketAddress own = SLUICE_TRY(resolve_host(address_, wanted_port_)).front();
        Descriptor made{socket(own.bytes.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
        // Without SO_REUSEADDR, a program that restarts could not listen for a minute.
        if (!made || !set_socket_option(made.get(), SOL_SOCKET, SO_REUSEADDR, 1) ||
            (own.bytes.ss_family == AF_INET6 && !set_socket_option(made.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0)) ||
            bind(made.get(), own.generic(), own.size) != 0 || listen(made.get(), SOMAXCONN) != 0 ||
            getsockname(made.get(), own.generic(), &own.size) != 0) {
            return failure();
        }
        port_ = own.port_number();
        socket_ = std::move(made);
        return {};
    }

    void close() {
        host_->poller.unwatch(socket_.get());
        socket_.reset();
    }

    Result<std::shared_ptr<Port>, std::string> take(const std::string& port_name) {
        SocketAddress peer;
        Descriptor stream{accept4(socket_.get(), peer.generic(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
        if (stream) {
            return std::make_shared<AcceptedPort>(port_name,
                                                  std::make_unique<AcceptedWire>(std::move(stream), peer, settings_));
        }
        // Every other error is that of one client which has gone already (accept(2)).
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM ||
            !host_->poller.watch(socket_.get(), EPOLLIN, *this)) {
            return failure();
        }
        return nullptr;
    }

private:
    void ready(std::uint32_t /*events*/) override {
        host_->poller.unwatch(socket_.get());
        client_waits_();
    }

    [[nodiscard]] std::unexpected<std::string> failure() const {
        const std::string why = std::system_category().message(errno);
        return std::unexpected(address_text(address_, port_) + ": " + why);
    }

    std::string address_;
    int wanted_port_;
    int port_;
    TcpSettings settings_;
    std::function<void()> client_waits_;
    HostExecutor* host_ = nullptr;  // it stops listening when its boot ends, so this outlives the socket
    Descriptor socket_;
};

}  // namespace detail

TcpListener::TcpListener(const std::string& name, std::string address, int port, const TcpSettings& settings)
    : PortListener(name),
      socket_(std::make_unique<detail::ListeningSocket>(name, std::move(address), port, settings,
                                                        [this] { client_waits(); })) {}

TcpListener::~TcpListener() { close(); }

int TcpListener::port_number() const { return socket_->port_number(); }

Result<void, std::string> TcpListener::open(Scope& scope) { return socket_->open(scope); }

void TcpListener::shut() noexcept { socket_->close(); }

Result<std::shared_ptr<Port>, std::string> TcpListener::take(const std::string& port_name) {
    return socket_->take(port_name);
}

}  // namespace sluice
