#include "socket.hpp"
#include "system/process.hpp"
#include "wires/listeners.hpp"

namespace sluice::posix {

StreamSocket::StreamSocket(Process& process, int its_family, int its_flags, std::unique_ptr<Channel> channel)
    : Socket(process, its_family, its_flags),
      channel_(std::move(channel)),
      was_connected_(channel_ != nullptr),
      connect_was_told_(was_connected_) {}

StreamSocket::~StreamSocket() {
    stop_listening();
    std::erase_if(process_.machine.stream_ports, [this](const auto& entry) { return entry.second == this; });
}

long StreamSocket::bind(Thread& /*caller*/, Address address) {
    return take_port(process_.machine.stream_ports, address);
}

long StreamSocket::listen(Thread& caller) {
    if (channel_ || listens_) {
        return channel_ ? -EINVAL : 0;
    }
    bind(caller, {});
    listens_ = true;
    for (const auto& [address, listener] : process_.attached.listeners) {
        if (is_bound_to(address) && !listener->listening()) {
            process_.reached("the address " + address.text());
            listener_ = listener;
            detail::set_watchers(*listener, &process_.machine.file_changes);
            caller.check_alive(listener->listen(caller.scope()).has_value());
            return 0;
        }
    }
    if (Link* const link = link_to_serve()) {
        far_end_ = &FarEnd::of(process_, *link);
        far_end_->set_listening(true);
    }
    return 0;
}

void StreamSocket::stop_listening() {
    listens_ = false;
    local_clients_.clear();
    if (listener_ != nullptr) {
        detail::set_watchers(*listener_, nullptr);
        std::exchange(listener_, nullptr)->close();
    }
    if (far_end_ != nullptr) {
        std::exchange(far_end_, nullptr)->set_listening(false);
    }
}

std::shared_ptr<StreamSocket> StreamSocket::accept(Thread& caller, int its_flags) {
    std::unique_ptr<Channel> channel;
    Address client{far_client_host, 0};
    if (!local_clients_.empty()) {
        std::tie(channel, client) = std::move(local_clients_.front());
        local_clients_.pop_front();
    } else if (far_end_ != nullptr && far_end_->waiting_clients() > 0) {
        channel = far_end_->accept();
    } else if (listener_ != nullptr && detail::waiting_clients(*listener_) > 0) {
        const auto port = listener_->accept(caller.scope(), {});
        caller.check_alive(!caller.scope().marked());
        channel = port ? std::make_unique<PortChannel>(process_.machine, *port) : nullptr;
    }
    if (!channel) {
        return nullptr;
    }
    ++accepted_;
    const auto accepted = std::make_shared<StreamSocket>(process_, AF_INET, its_flags, std::move(channel));
    accepted->options = options;
    accepted->read_limit = read_limit;
    accepted->write_limit = write_limit;
    accepted->local = {local.host != INADDR_ANY ? local.host : INADDR_LOOPBACK, local.port};
    accepted->peer = {client.host, client.port != 0 ? client.port : next_port()};
    return accepted;
}

long StreamSocket::dial(Thread& caller, Address address) {
    Machine& machine = process_.machine;
    const std::string title = "the address " + address.text();
    const auto link = process_.attached.peers.find(address);
    const auto server = machine.stream_ports.find(address.port);
    const bool is_local = address.is_local() && server != machine.stream_ports.end() && server->second->listens_;
    if (link == process_.attached.peers.end() && !is_local) {
        process_.missed(title);
        return -ECONNREFUSED;
    }
    process_.reached(title);
    peer = address;
    local = {local.host != INADDR_ANY ? local.host : INADDR_LOOPBACK, local.port != 0 ? local.port : next_port()};
    error_was_told_ = false;
    if (link != process_.attached.peers.end()) {
        channel_ = std::make_unique<PortChannel>(machine, caller.scope(), free_link(*link->second));
    } else {
        auto [own, other] = local_channel(machine, socket_buffer);
        channel_ = std::move(own);
        server->second->local_clients_.emplace_back(std::move(other), local);
        machine.file_changes.wake_all();
    }
    return 0;
}

long StreamSocket::connect(Thread& caller, Address address) {
    if (listens_ || connect_was_told_) {
        return -EISCONN;
    }
    const bool begins = !channel_;
    if (const long error = begins ? dial(caller, address) : 0; error != 0) {
        return error;
    }
    if (channel_->is_opening() || (begins && !blocks())) {
        return -EAGAIN;
    }
    const int error = pending_error();
    if (was_connected_) {
        connect_was_told_ = true;
        return 0;
    }
    channel_.reset();
    return error != 0 ? -error : -ECONNABORTED;
}

bool StreamSocket::has_peer() const {
    return channel_ && !channel_->is_opening() && channel_->error() == 0 && !is_reset_;
}

int StreamSocket::pending_error() {
    if (!channel_ || channel_->is_opening()) {
        return 0;
    }
    const int error = channel_->error();
    was_connected_ = was_connected_ || error == 0 || !channel_->unread().empty();
    return error_was_told_ ? 0 : error == ECONNRESET && !was_connected_ ? ECONNREFUSED : is_reset_ ? EPIPE : error;
}

int StreamSocket::take_error() {
    const int error = pending_error();
    error_was_told_ = error_was_told_ || error != 0;
    return error;
}

long StreamSocket::shut_down(bool reading, bool writing) {
    if (listens_ && reading) {
        stop_listening();
    } else if (!has_peer()) {
        return listens_ ? 0 : -ENOTCONN;
    } else if (writing && !std::exchange(has_shut_writing_, true)) {
        channel_->end_writing();
    }
    has_shut_reading_ = has_shut_reading_ || (reading && channel_);
    process_.machine.file_changes.wake_all();
    return 0;
}

std::size_t StreamSocket::waiting_clients() const {
    return local_clients_.size() + (far_end_ != nullptr ? far_end_->waiting_clients() : 0) +
           (listener_ != nullptr ? detail::waiting_clients(*listener_) : 0);
}

std::uint64_t StreamSocket::arrivals() { return channel_ ? channel_->arrivals() : accepted_ + waiting_clients(); }

unsigned StreamSocket::events() {
    if (listens_) {
        return waiting_clients() > 0 ? POLLIN : 0;
    }
    if (!channel_ || channel_->is_opening()) {
        return channel_ ? 0 : POLLOUT | POLLHUP;
    }
    const bool has_ended = has_shut_reading_ || channel_->has_input_ended();
    // TCP cannot tell a peer that has closed from one that has only finished sending.
    const bool hangs_up =
        !has_peer() || (has_ended && has_shut_writing_) || (family == AF_UNIX && !channel_->is_open());
    return (pending_error() != 0 ? POLLERR : 0) | (has_ended ? POLLIN | POLLRDHUP : 0) |
           (channel_->unread().empty() ? 0 : POLLIN) | (channel_->has_room() || !channel_->is_open() ? POLLOUT : 0) |
           (hangs_up ? POLLHUP : 0);
}

long StreamSocket::read(Thread& caller, std::span<char> into, Envelope& envelope) {
    if (!channel_) {
        return -ENOTCONN;
    }
    static_cast<void>(pending_error());  // it notes that the connection has been made
    if (const std::string_view there = channel_->unread(); !there.empty()) {
        if ((envelope.flags & (MSG_PEEK | MSG_WAITALL | MSG_DONTWAIT)) == (MSG_PEEK | MSG_WAITALL) && blocks() &&
            read_limit == Duration::max() && there.size() < into.size() && !has_shut_reading_ &&
            !channel_->has_input_ended()) {
            return -EAGAIN;
        }
        return static_cast<long>((envelope.flags & MSG_PEEK) != 0 ? there.copy(into.data(), into.size())
                                                                  : channel_->take(caller, into));
    }
    if (has_shut_reading_ || channel_->has_input_ended()) {
        return is_reset_ ? 0 : -take_error();
    }
    return into.empty() ? 0 : -EAGAIN;
}

long StreamSocket::write(Thread& caller, std::string_view bytes, const Envelope& envelope) {
    if (!channel_ || has_shut_writing_ || channel_->is_opening()) {
        return !channel_ || has_shut_writing_ ? -EPIPE : -EAGAIN;
    }
    if (const int error = take_error(); error != 0) {
        return family == AF_UNIX ? -EPIPE : -error;
    }
    if (channel_->is_open()) {
        const std::size_t taken = channel_->give(caller, bytes, blocks() && (envelope.flags & MSG_DONTWAIT) == 0);
        return taken > 0 || bytes.empty() ? static_cast<long>(taken) : -EAGAIN;
    }
    // After the peer has closed, one write goes out and draws the reset.
    if (family == AF_UNIX || !has_peer()) {
        return -EPIPE;
    }
    is_reset_ = true;
    return std::ssize(bytes);
}

}  // namespace sluice::posix
