#include "tcp_medium.hpp"

#include <algorithm>

namespace sluice::detail {

class TcpMedium::LastBytes final : public ClosingDescriptor {
public:
    explicit LastBytes(std::shared_ptr<TcpStream> stream)
        : stream_(std::move(stream)), dropped_before_(stream_->ever_dropped(TcpStream::End::Host)) {}

    [[nodiscard]] std::size_t undelivered() const override {
        return stream_->unacknowledged(TcpStream::End::Host) + stream_->ever_dropped(TcpStream::End::Host) -
               dropped_before_;
    }
    [[nodiscard]] bool late() const override { return stream_->is_stuck(TcpStream::End::Host); }

    void close() noexcept override {
        if (undelivered() > 0) {
            stream_->abort(TcpStream::End::Host);
        }
    }

private:
    std::shared_ptr<TcpStream> stream_;
    std::size_t dropped_before_;
};

TcpMedium::TcpMedium(Port& its_port, Cable& its_cable, const TcpSettings& its_settings)
    : Medium(its_port, its_cable),
      settings(its_settings),
      dialer_(
          its_cable, [this] { return is_powered(); },
          [this](bool reached) { reached ? establish() : PortAccess::lost(port(), tcp_timed_out); }) {}

std::span<const FaultKind> TcpMedium::ruled_out() const {
    using enum FaultKind;
    static constexpr std::array kinds{CorruptRequest, CorruptReply,     CutFrame,
                                      CutRequest,     DuplicateRequest, DuplicateReply};
    return kinds;
}

void TcpMedium::open() {
    drop_last_bytes();
    dialer_.start();
}

void TcpMedium::establish() {
    if (!can_connect()) {
        return;
    }
    if (!std::ranges::all_of(devices(), &SimDevice::takes_a_connection)) {
        return PortAccess::lost(port(), "the connection was refused, because the device has all that it takes");
    }
    servers_.remove_if([](const Server& server) { return server.stream->is_over(); });
    current_ = std::make_shared<TcpStream>(cable(), settings, [this] { return is_powered(); });
    Server& server = servers_.emplace_back();
    server.stream = current_;
    current_->attach(TcpStream::End::Host, *this);
    current_->attach(TcpStream::End::Far, server);
    for (SimDevice* const device : devices()) {
        server.connections.push_back(&device->add_connection(*this));
    }
    PortAccess::opened(port());
    for (Connection* const connection : server.connections) {
        connection->device.connected(*connection);
    }
}

void TcpMedium::close() noexcept {
    dialer_.cancel();
    if (const auto stream = std::exchange(current_, nullptr)) {
        if (PortAccess::given_up(port()) && stream->unacknowledged(TcpStream::End::Host) > 0) {
            return stream->abort(TcpStream::End::Host);
        }
        stream->close(TcpStream::End::Host);
        close_gently(std::make_unique<LastBytes>(stream));
    }
}

std::size_t TcpMedium::read(std::string_view bytes) {
    PortAccess::arrived(port(), bytes);
    return bytes.size();
}

TcpMedium::Server* TcpMedium::server_of(const Connection& connection) {
    const auto found = std::ranges::find_if(
        servers_, [&](const Server& server) { return std::ranges::count(server.connections, &connection) > 0; });
    return found != servers_.end() ? &*found : nullptr;
}

void TcpMedium::carry(Connection& from, std::string_view bytes) {
    if (const Server* const server = server_of(from)) {
        server->stream->write_all(TcpStream::End::Far, bytes);
    }
}

void TcpMedium::hang_up(Connection& connection) {
    if (Server* const server = server_of(connection)) {
        server->input_ended();
    }
}

void TcpMedium::device_changed() {
    for (const Server& server : servers_) {
        if (!server.stream->is_over()) {
            server.stream->look_again();
        }
    }
}

// A unit behind a gateway does not own the connection.
void TcpMedium::device_lost_power(Connection& connection) {
    if (const Server* const server = devices().size() == 1 ? server_of(connection) : nullptr) {
        server->stream->forget(TcpStream::End::Far);
        connection.device.closed(connection, false);
    }
}

void TcpMedium::unplugged() {
    for (const Server& server : servers_) {
        server.stream->cut();
    }
    PortAccess::lost(port(), cable_broke);
}

void TcpMedium::host_lost_power() {
    for (const Server& server : servers_) {
        server.stream->forget(TcpStream::End::Host);
    }
    current_.reset();
    dialer_.cancel();
}

// The system of a wedged device still accepts bytes, until its buffer is full.
std::size_t TcpMedium::Server::read(std::string_view bytes) {
    std::size_t read = 0;
    while (read < bytes.size()) {
        std::size_t size = bytes.size() - read;
        for (const Connection* const connection : connections) {
            const bool is_stuck = connection->open && connection->device.deaf() && connections.size() == 1;
            size = is_stuck ? 0 : std::min(connection->room(), connection->wanted(bytes.substr(read, size)));
        }
        if (size == 0) {
            break;
        }
        for (Connection* const connection : connections) {
            connection->hear(bytes.substr(read, size), connection->device.now(), connection->device.now());
        }
        read += size;
    }
    return read;
}

// A host that has only finished sending still gets its answers.
bool TcpMedium::Server::has_read_all() const {
    return std::ranges::none_of(connections, [this](const Connection* connection) {
        return connection->open && (connection->has_unread() ||
                                    (stream->is_open(TcpStream::End::Host) && connection->device.is_answering()));
    });
}

void TcpMedium::Server::input_ended() {
    stream->close(TcpStream::End::Far);
    broken({});
}

void TcpMedium::Server::broken(std::string_view /*why*/) {
    for (Connection* const connection : connections) {
        connection->device.closed(*connection, true);
    }
}

}  // namespace sluice::detail
