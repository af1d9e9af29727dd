#include "bridge.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <list>

#include "console.hpp"
#include "executor/sim_executor.hpp"
#include "files/channel.hpp"
#include "files/line_settings.hpp"
#include "host/descriptor.hpp"
#include "wires/serial_medium.hpp"

namespace sluice::rig {

namespace {

using detail::Descriptor;
using posix::PortChannel;

int or_refuse(int result, const std::string& what) {
    if (result < 0) {
        runner::throw_errno(what);
    }
    return result;
}

// Only a job can connect a port.
struct Connect {
    posix::Machine* machine;
    Link* link;
    std::unique_ptr<PortChannel>* channel;

    Result<void> attempt(Scope& scope) const {
        *channel = std::make_unique<PortChannel>(*machine, scope, *link);
        return {};
    }
};

// One end of a link, which may be connected again and again.
struct HostEnd {
    [[nodiscard]] std::unique_ptr<PortChannel> connect(Link& to) const {
        static constexpr detail::JobType type = detail::background_job_type<Connect>("a client");
        std::unique_ptr<PortChannel> channel;
        Connect job{&machine, &to, &channel};
        detail::executor_of(sim).kernel.services.start_background({type, &job, nullptr});
        sim.advance({});
        return channel;
    }

    Simulation& sim;
    posix::Machine& machine;
    Link& link;
};

// A real stream and a simulated one. Neither is read while the other has no room.
struct Splice {
    bool receive() {
        std::array<char, 4096> bytes{};
        const ssize_t got = unsent.empty() && !has_ended ? read(real.get(), bytes.data(), bytes.size()) : -1;
        is_broken = is_broken || (got < 0 && unsent.empty() && !has_ended && errno != EAGAIN && errno != EINTR);
        has_ended = has_ended || got == 0;
        unsent.append(bytes.data(), std::max<ssize_t>(got, 0));
        return got >= 0;
    }

    bool pass_on() {
        const std::size_t taken = unsent.empty() ? 0 : channel->put(unsent);
        unsent.erase(0, taken);
        return taken > 0;
    }

    [[nodiscard]] pollfd awaited(bool writes) const {
        const int events = (unsent.empty() && !has_ended ? POLLIN : 0) | (writes ? POLLOUT : 0);
        return {events != 0 ? real.get() : -1, static_cast<short>(events), 0};
    }

    Descriptor real;
    std::unique_ptr<PortChannel> channel{};
    std::string unsent{};
    bool has_ended = false;
    bool is_broken = false;
};

class PtyBridge final : public Bridge {
public:
    PtyBridge(const HostEnd& end, const Wire& wire)
        : end_(end),
          splice_{Descriptor{or_refuse(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), "cannot make a pty")}},
          settings_(wire.serial) {
        const int master = splice_.real.get();
        std::array<char, 64> name{};
        or_refuse(unlockpt(master), "cannot unlock a pty");
        ptsname_r(master, name.data(), name.size());
        place = name.data();
        kept_open_.reset(or_refuse(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot open a pty"));
        const posix::KernelTermios raw = posix::termios_of(settings_);
        or_refuse(ioctl(master, posix::set_termios2, &raw), "cannot set up a pty");
        splice_.channel = end_.connect(end_.link);
    }

    // As on a real line, what nobody reads is lost, and so is what is sent while the cable is out.
    bool pump() override {
        const bool has_received = splice_.receive();
        if (has_received) {
            follow_rate();
        }
        if (!splice_.channel->is_open() && !splice_.channel->is_opening()) {
            if (has_received) {
                splice_.channel = end_.connect(end_.link);
            } else {
                splice_.unsent.clear();
            }
        }
        if (const std::string_view bytes = splice_.channel->unread(); !bytes.empty()) {
            static_cast<void>(write(splice_.real.get(), bytes.data(), bytes.size()) < 0);
            splice_.channel->consume(bytes.size());
            static_cast<void>(splice_.channel->unread());  // it asks to be told of the next bytes
        }
        return splice_.pass_on() || has_received;
    }

    void watch(std::vector<pollfd>& watched) override { watched.push_back(splice_.awaited(false)); }

private:
    // A pty keeps the rate that its client sets, but not the parity or the size of a byte.
    void follow_rate() {
        posix::KernelTermios now{};
        if (ioctl(splice_.real.get(), posix::get_termios2, &now) == 0 && posix::rate_of(now) != 0 &&
            posix::rate_of(now) != settings_.baud) {
            settings_.baud = posix::rate_of(now);
            static_cast<detail::SerialMedium&>(posix::medium_of(end_.link)).configure_host(settings_);
        }
    }

    HostEnd end_;
    Splice splice_;
    Descriptor kept_open_;  // or the master would hang up between clients, and could not be waited on
    SerialSettings settings_;
};

// It puts in `place` where the socket is bound.
Descriptor bound_socket(const Wire& wire, std::string host, std::string& place) {
    const std::size_t colon = wire.place.rfind(':');
    host = !host.empty() ? host : wire.place.starts_with("127.") ? wire.place.substr(0, colon) : "127.0.0.1";
    sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(std::stoi(wire.place.substr(colon + 1)))), {}, {}};
    if (inet_pton(AF_INET, host.c_str(), &address.sin_addr) != 1) {
        throw runner::CommandError{"'" + host + "' is not an IPv4 address"};
    }
    const bool is_stream = wire.kind == Wire::Kind::Tcp;
    const std::string failure = "cannot serve '" + wire.link + "' at " + host + wire.place.substr(colon);
    Descriptor made{
        or_refuse(socket(AF_INET, (is_stream ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), failure)};
    const int reuses = is_stream ? 1 : 0;
    setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &reuses, sizeof reuses);
    socklen_t size = sizeof address;
    or_refuse(bind(made.get(), reinterpret_cast<sockaddr*>(&address), size), failure);
    or_refuse(is_stream ? listen(made.get(), SOMAXCONN) : 0, failure);
    getsockname(made.get(), reinterpret_cast<sockaddr*>(&address), &size);
    place = host + ":" + std::to_string(ntohs(address.sin_port));
    return made;
}

class TcpBridge final : public Bridge {
public:
    TcpBridge(const HostEnd& end, const Wire& wire, const std::string& address)
        : end_(end), listener_(bound_socket(wire, address, place)) {}

    bool pump() override {
        bool has_moved = false;
        if (Descriptor client{clients_.size() < most_clients
                                  ? accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)
                                  : -1}) {
            const int yes = 1;
            setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
            clients_.push_back({std::move(client), end_.connect(posix::free_link(end_.link))});
            has_moved = true;
        }
        clients_.remove_if([&](Splice& client) { return !pump_client(client, has_moved); });
        return has_moved;
    }

    void watch(std::vector<pollfd>& watched) override {
        watched.push_back({clients_.size() < most_clients ? listener_.get() : -1, POLLIN, 0});
        for (const Splice& client : clients_) {
            watched.push_back(client.awaited(!client.channel->unread().empty()));
        }
    }

private:
    static constexpr std::size_t most_clients = 256;

    // Gives whether the connection goes on. A refusal reaches the client as a reset, since its connect has succeeded.
    static bool pump_client(Splice& client, bool& has_moved) {
        PortChannel& channel = *client.channel;
        has_moved = client.receive() || has_moved;
        has_moved = client.pass_on() || has_moved;
        if (client.has_ended && client.unsent.empty()) {
            channel.end_writing();
        }
        if (const std::string_view bytes = channel.unread(); !bytes.empty()) {
            const ssize_t sent = send(client.real.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
            client.is_broken = client.is_broken || (sent < 0 && errno != EAGAIN);
            channel.consume(std::max<ssize_t>(sent, 0));
        }
        if (!client.is_broken && (channel.is_open() || channel.is_opening() || !channel.unread().empty())) {
            return true;
        }
        const linger at_once{channel.error() != 0 ? 1 : 0, 0};
        setsockopt(client.real.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
        has_moved = true;
        return false;
    }

    HostEnd end_;
    Descriptor listener_;
    std::list<Splice> clients_;
};

class UdpBridge final : public Bridge {
public:
    UdpBridge(const HostEnd& end, const Wire& wire, const std::string& address)
        : end_(end), socket_(bound_socket(wire, address, place)) {}

    bool pump() override {
        // UDP does not tell when a client has gone. The latest is kept, for a device that streams to it.
        while (clients_.size() > most_clients ||
               (clients_.size() > 1 && end_.sim.now() - clients_.front().last_heard > longest_silence)) {
            clients_.pop_front();
        }
        for (Client& client : clients_) {
            while (const std::optional<std::string> bytes = client.channel->take_datagram()) {
                sendto(socket_.get(), bytes->data(), bytes->size(), 0, reinterpret_cast<sockaddr*>(&client.address),
                       sizeof client.address);
            }
        }
        std::string bytes(detail::longest_datagram, '\0');
        sockaddr_in from{};
        socklen_t size = sizeof from;
        const ssize_t got =
            recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<sockaddr*>(&from), &size);
        if (got >= 0) {
            channel_of(from).put(bytes.substr(0, got));
        }
        return got >= 0;
    }

    void watch(std::vector<pollfd>& watched) override { watched.push_back({socket_.get(), POLLIN, 0}); }

private:
    static constexpr std::size_t most_clients = 32;
    static constexpr Duration longest_silence = std::chrono::minutes{1};

    struct Client {
        sockaddr_in address;
        Instant last_heard;
        std::unique_ptr<PortChannel> channel;
    };

    PortChannel& channel_of(const sockaddr_in& from) {
        const auto known = std::ranges::find_if(clients_, [&](const Client& client) {
            return client.address.sin_addr.s_addr == from.sin_addr.s_addr && client.address.sin_port == from.sin_port;
        });
        std::unique_ptr<PortChannel> channel;
        if (known != clients_.end()) {
            channel = std::move(known->channel);
            clients_.erase(known);
        }
        if (!channel || !channel->is_open()) {
            channel = end_.connect(posix::free_link(end_.link));
        }
        return *clients_.emplace_back(from, end_.sim.now(), std::move(channel)).channel;
    }

    HostEnd end_;
    Descriptor socket_;
    std::list<Client> clients_;  // the one that has been silent longest is first
};

}  // namespace

std::unique_ptr<Bridge> make_bridge(Simulation& sim, posix::Machine& machine, const Wire& wire, Link& link,
                                    const std::string& address) {
    const HostEnd end{sim, machine, link};
    if (wire.kind == Wire::Kind::Serial) {
        return std::make_unique<PtyBridge>(end, wire);
    }
    if (wire.kind == Wire::Kind::Tcp) {
        return std::make_unique<TcpBridge>(end, wire, address);
    }
    return std::make_unique<UdpBridge>(end, wire, address);
}

}  // namespace sluice::rig
