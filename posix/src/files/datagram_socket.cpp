#include "socket.hpp"
#include "system/process.hpp"
#include "wires/udp_medium.hpp"

namespace sluice::posix {

namespace {

// A socket's buffer holds about this many small datagrams, and further ones are lost.
constexpr std::size_t most_datagrams = 256;

// Where the client of that connection seems to be.
Address far_client(std::uint64_t connection) {
    return {far_client_host, static_cast<std::uint16_t>(40'000 + (connection % 20'000)), true};
}

int fixed_port_of(Link& link) { return static_cast<detail::UdpMedium&>(medium_of(link)).settings.local_port; }

}  // namespace

DatagramSocket::~DatagramSocket() {
    if (far_end_ != nullptr) {
        far_end_->on_datagram = nullptr;
    }
    std::erase_if(process_.machine.datagram_ports, [this](const auto& entry) { return entry.second == this; });
    if (family == AF_UNIX) {
        process_.machine.file_changes.wake_all();
    }
}

void DatagramSocket::join(const std::shared_ptr<DatagramSocket>& one, const std::shared_ptr<DatagramSocket>& other,
                          int its_kind) {
    one->kind_ = other->kind_ = its_kind;
    one->twin_ = other;
    other->twin_ = one;
    one->is_connected_ = other->is_connected_ = true;
}

long DatagramSocket::bind(Thread& caller, Address address) {
    if (const long error = take_port(process_.machine.datagram_ports, address); error != 0) {
        return error;
    }
    if (Link* const link = link_to_serve()) {
        far_end_ = &FarEnd::of(process_, *link);
        far_end_->on_datagram = [this](std::string_view bytes, std::uint64_t connection) {
            far_clients_[far_client(connection)] = connection;
            deliver(bytes, far_client(connection));
        };
    }
    // A device can send to a port that is fixed before it has heard from the host.
    for (const auto& [remote, link] : process_.attached.peers) {
        if (remote.is_datagram && fixed_port_of(*link) == local.port) {
            channel_to(caller, remote, *link);
        }
    }
    return 0;
}

long DatagramSocket::connect(Thread& caller, Address address) {
    bind(caller, {});
    local.host = local.host != INADDR_ANY ? local.host : INADDR_LOOPBACK;
    peer = address;
    is_connected_ = true;
    return 0;
}

long DatagramSocket::shut_down(bool reading, bool /*writing*/) {
    has_shut_reading_ = has_shut_reading_ || reading;
    process_.machine.file_changes.wake_all();
    return is_connected_ ? 0 : -ENOTCONN;
}

// The socket that is bound to a link's fixed port takes that link from any other.
PortChannel& DatagramSocket::channel_to(Thread& caller, Address address, Link& link) {
    process_.reached("the address " + address.text());
    std::unique_ptr<PortChannel>& channel = links_[address];
    if (!channel || !channel->is_open()) {
        collect();
        Link& own = fixed_port_of(link) == local.port ? link : free_link(link);
        channel = std::make_unique<PortChannel>(process_.machine, caller.scope(), own);
    }
    return *channel;
}

void DatagramSocket::deliver(std::string_view bytes, Address from) {
    if (inbox_.size() < most_datagrams && (!is_connected_ || family == AF_UNIX || from.port == peer.port)) {
        inbox_.emplace_back(std::string{bytes}, from);
        ++delivered_;
        process_.machine.file_changes.wake_all();
    }
}

void DatagramSocket::collect() {
    for (const auto& [address, channel] : links_) {
        while (const std::optional<std::string> bytes = channel ? channel->take_datagram() : std::nullopt) {
            deliver(*bytes, address);
        }
    }
}

std::size_t DatagramSocket::waiting_bytes() {
    collect();
    return inbox_.empty() ? 0 : inbox_.front().bytes.size();
}

// A local socket makes its writer wait, and loses nothing.
bool DatagramSocket::has_room() const {
    const std::shared_ptr<DatagramSocket> twin = twin_.lock();
    return !twin || twin->inbox_.size() < most_datagrams;
}

unsigned DatagramSocket::events() {
    collect();
    return (has_room() ? POLLOUT : 0) | (has_hung_up() ? POLLIN | POLLHUP : 0) |
           (!inbox_.empty() || has_shut_reading_ ? POLLIN : 0) | (error_ != 0 ? POLLERR : 0);
}

std::uint64_t DatagramSocket::arrivals() {
    collect();
    return delivered_;
}

long DatagramSocket::read(Thread& /*caller*/, std::span<char> into, Envelope& envelope) {
    collect();
    if (error_ != 0 || inbox_.empty()) {
        return error_ != 0 ? -take_error() : has_shut_reading_ || has_hung_up() ? 0 : -EAGAIN;
    }
    const std::size_t count = inbox_.front().bytes.copy(into.data(), into.size());
    envelope.whole_size = inbox_.front().bytes.size();
    envelope.address = family == AF_INET ? std::optional{inbox_.front().from} : std::nullopt;
    if ((envelope.flags & MSG_PEEK) == 0) {
        inbox_.pop_front();
        if (inbox_.size() + 1 == most_datagrams) {
            process_.machine.file_changes.wake_all();
        }
    }
    return static_cast<long>(count);
}

long DatagramSocket::write(Thread& caller, std::string_view bytes, const Envelope& envelope) {
    if (family == AF_UNIX) {
        const std::shared_ptr<DatagramSocket> twin = twin_.lock();
        if (!twin || !has_room()) {
            return twin ? -EAGAIN : has_hung_up() ? -EPIPE : -ECONNREFUSED;
        }
        twin->deliver(bytes, {});
        return std::ssize(bytes);
    }
    if (error_ != 0 || bytes.size() > detail::longest_datagram || (!envelope.address && !is_connected_)) {
        return error_ != 0 ? -take_error() : bytes.size() > detail::longest_datagram ? -EMSGSIZE : -EDESTADDRREQ;
    }
    bind(caller, {});
    Address to = envelope.address.value_or(peer);
    to.is_datagram = true;
    return send_to(caller, bytes, to);
}

long DatagramSocket::send_to(Thread& caller, std::string_view bytes, Address to) {
    const auto& ports = process_.machine.datagram_ports;
    if (const auto client = far_clients_.find(to); client != far_clients_.end()) {
        far_end_->send_datagram(bytes, client->second);
    } else if (const auto link = process_.attached.peers.find(to); link != process_.attached.peers.end()) {
        channel_to(caller, to, *link->second).put(bytes);
    } else if (const auto other = ports.find(to.port); to.is_local() && other != ports.end()) {
        process_.reached("the address " + to.text());
        other->second->deliver(bytes, {INADDR_LOOPBACK, local.port});
    } else {
        // Only a socket that is connected is told of the refusal, and at its next call.
        process_.missed("the address " + to.text());
        error_ = is_connected_ ? ECONNREFUSED : 0;
    }
    return std::ssize(bytes);
}

}  // namespace sluice::posix
