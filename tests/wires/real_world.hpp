// The real side of the conformance suite: a peer on a thread, behind a pty or a socket that is made here.
#pragma once

#include <netinet/tcp.h>

#include <list>
#include <mutex>

#include <sluice/host_ports.hpp>

#include "core/host/peers.hpp"
#include "simulated_world.hpp"

namespace sluice::testing {

inline sockaddr_in address_of(const char* host, int port) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    inet_pton(AF_INET, host, &address.sin_addr);
    return address;
}

class RealPeer {
public:
    // A listening socket, a datagram socket or the master of a pty.
    enum class Kind : std::uint8_t { Listener, Datagrams, Stream };

    void add(Kind kind, Descriptor descriptor) {
        const std::scoped_lock lock{mutex_};
        fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
        ends_.push_back({kind, std::move(descriptor)});
    }

    void remove_all() {
        const std::scoped_lock lock{mutex_};
        ends_.clear();
    }

    // A socket in repair mode closes without a word (TCP_REPAIR), as if its machine had restarted.
    void forget_connections() {
        const std::scoped_lock lock{mutex_};
        ends_.remove_if([](const End& end) {
            const int on = 1;
            return end.kind == Kind::Stream &&
                   or_throw(setsockopt(end.descriptor.get(), IPPROTO_TCP, TCP_REPAIR, &on, sizeof on), "TCP_REPAIR") ==
                       0;
        });
    }

    Texts heard() {
        const std::scoped_lock lock{mutex_};
        return heard_;
    }

    std::atomic<bool> deaf = false;
    std::atomic<int> closed = 0;

private:
    using Clock = std::chrono::steady_clock;

    struct End {
        Kind kind;
        Descriptor descriptor;
        std::string input{};
        sockaddr_in sender{};
        std::optional<std::pair<Clock::time_point, sockaddr_in>> late{};
    };

    void serve(const std::stop_token& stop) {
        for (bool busy = false; !stop.stop_requested(); busy = std::exchange(got_bytes_, false)) {
            std::this_thread::sleep_for(busy ? 0us : 500us);
            const std::scoped_lock lock{mutex_};
            for (auto end = ends_.begin(); end != ends_.end();) {
                end = look_at(*end) ? std::next(end) : ends_.erase(end);
            }
        }
    }

    static void send_on(const End& end, std::string_view bytes, const sockaddr_in& to) {
        const auto* const address = end.kind == Kind::Datagrams ? reinterpret_cast<const sockaddr*>(&to) : nullptr;
        if (sendto(end.descriptor.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL, address,
                   address != nullptr ? sizeof to : 0) < 0 &&
            errno == ENOTSOCK) {
            give_to(end.descriptor.get(), bytes);
        }
    }

    // Gives whether it stays open.
    bool look_at(End& end) {
        const int descriptor = end.descriptor.get();
        if (end.kind == Kind::Listener) {
            if (Descriptor accepted{accept4(descriptor, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
                ends_.push_back({Kind::Stream, std::move(accepted)});
            }
            return true;
        }
        if (end.late && end.late->first <= Clock::now()) {
            send_on(end, "LATE\n", std::exchange(end.late, std::nullopt)->second);
        }
        if (deaf) {
            return true;
        }
        socklen_t size = sizeof end.sender;
        const ssize_t count = end.kind == Kind::Datagrams ? recvfrom(descriptor, buffer_.data(), buffer_.size(), 0,
                                                                     reinterpret_cast<sockaddr*>(&end.sender), &size)
                                                          : read(descriptor, buffer_.data(), buffer_.size());
        if (count <= 0) {
            const bool has_ended = end.kind == Kind::Stream && (count == 0 || errno == ECONNRESET);
            closed += has_ended ? 1 : 0;
            return !has_ended;
        }
        got_bytes_ = true;
        const std::size_t searched = end.input.size();
        end.input.append(buffer_.data(), count);
        end.input += end.kind == Kind::Datagrams && !end.input.ends_with('\n') ? "\n" : "";
        for (std::size_t at = end.input.find('\n', searched); at != std::string::npos; at = end.input.find('\n')) {
            const std::string line = end.input.substr(0, at);
            end.input.erase(0, at + 1);
            if (!answer(end, line)) {
                return false;
            }
        }
        return true;
    }

    bool answer(End& end, const std::string& line) {
        heard_.push_back(line.substr(0, 10));
        if (line == "SLOW") {
            end.late = {Clock::now() + slow_answer, end.sender};
            return true;
        }
        if (line == "RESET") {
            const linger at_once{.l_onoff = 1, .l_linger = 0};
            setsockopt(end.descriptor.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
            return false;
        }
        deaf = line == "DEAF";
        for (const std::string& one : answers_to(line)) {
            send_on(end, one, end.sender);
        }
        return line != "BYE";
    }

    std::mutex mutex_;
    std::list<End> ends_;
    Texts heard_;
    std::string buffer_ = std::string(1 << 20, '\0');
    bool got_bytes_ = false;
    std::jthread thread_{[this](const std::stop_token& stop) { serve(stop); }};
};

class RealClient {
public:
    RealClient(const char* host, int port) {
        const sockaddr_in address = address_of(host, port);
        if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
            socket_.reset();
        }
    }

    [[nodiscard]] bool connected() {
        for (char byte = 0; socket_ && readable(socket_.get());) {
            read(socket_.get(), &byte, 1) == 1 ? received_.push_back(byte) : socket_.reset();
        }
        return static_cast<bool>(socket_);
    }

    [[nodiscard]] std::string take() {
        std::ignore = connected();
        return std::exchange(received_, {});
    }

    void send(std::string_view bytes) const { ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }
    static void set_reading(bool /*reading*/) {}  // it reads only when it is asked what has come
    void end_sending() const { shutdown(socket_.get(), SHUT_WR); }
    void close() { socket_.reset(); }

private:
    Descriptor socket_{or_throw(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
    std::string received_;
};

// Its ports come before its runtime, so that they outlive the jobs.
struct RealEnds {
    Folder folder;
    std::optional<Pty> pty;
    RealPeer peer;
    std::unique_ptr<Port> made_port;
    std::unique_ptr<TcpListener> made_listener;
    std::list<RealClient> clients;
};

struct RealWorld : RealEnds, Production {
    Port& serial(const SerialSettings& settings = {}) {
        peer.add(RealPeer::Kind::Stream, std::move(pty.emplace(folder.path + "/peer").master));
        return *(made_port = std::make_unique<SerialPort>("peer", pty->path, settings));
    }

    Port& tcp(const TcpSettings& settings = {}) {
        return *(made_port = std::make_unique<TcpPort>("peer", remote, serve(SOCK_STREAM), settings));
    }

    Port& udp() { return *(made_port = std::make_unique<UdpPort>("peer", remote, serve(SOCK_DGRAM))); }

    void remove_peer(bool /*is_udp*/ = false) { peer.remove_all(); }
    void listen_again() { peer.deaf = false; }
    void forget_connections() { peer.forget_connections(); }
    [[nodiscard]] Texts heard() { return peer.heard(); }
    [[nodiscard]] int closed() const { return peer.closed; }

    PortListener& listener(const TcpSettings& settings = {}) {
        return *(made_listener = std::make_unique<TcpListener>("console", local, 0, settings));
    }

    RealClient& client() { return clients.emplace_back(remote, made_listener->port_number()); }

    const char* local = "127.0.0.1";
    const char* remote = local;  // the address by which one end reaches the other

private:
    int serve(int type) {
        Descriptor made{or_throw(socket(AF_INET, type | SOCK_CLOEXEC, 0), "socket")};
        sockaddr_in address = address_of(local, 0);
        socklen_t size = sizeof address;
        or_throw(bind(made.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
        or_throw(getsockname(made.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
        if (type == SOCK_STREAM) {
            or_throw(listen(made.get(), 16), "listen");
        }
        peer.add(type == SOCK_STREAM ? RealPeer::Kind::Listener : RealPeer::Kind::Datagrams, std::move(made));
        return ntohs(address.sin_port);
    }
};

// What the tests of either world do with a port.
template <class World>
struct Talk : World {
    using World::run;

    std::string connect(Port& port, Duration limit = patience) {
        return fate(run([&](Scope& scope) { return port.reconnect(scope, limit); }));
    }

    std::string write(Port& port, std::string_view bytes) {
        return fate(run([&](Scope& scope) { return port.write(scope, bytes); }));
    }

    // The frame, or the fate of the read.
    std::string read(Port& port, Duration limit = patience, const Framing& framing = Framing::delimited()) {
        const auto frame = run([&](Scope& scope) { return port.read(scope, framing, limit); });
        return frame ? *frame : fate(frame);
    }

    std::string say(Port& port, const std::string& line, Duration limit = patience) {
        const auto reply = run([&](Scope& scope) { return ask(scope, port, line, limit); });
        return reply ? *reply : fate(reply);
    }

    [[nodiscard]] bool eventually(auto condition) { return run_until(this->runtime, condition); }
};

inline const std::string nothing_came = "timed out, not sent";
inline const std::string no_connection = "device lost, not sent";
inline const std::string lost_midway = "device lost, outcome unknown";

}  // namespace sluice::testing

TYPE_TO_STRING(sluice::testing::RealWorld);

#define IN_BOTH_WORLDS(name) TEST_CASE_TEMPLATE(name, World, SimulatedWorld, RealWorld)
