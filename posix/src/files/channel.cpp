#include "channel.hpp"

#include <algorithm>

#include "system/process.hpp"
#include "wires/link_table.hpp"
#include "wires/tcp_medium.hpp"
#include "wires/udp_medium.hpp"

namespace sluice::posix {

using detail::PortAccess;

std::size_t Channel::take(Thread& caller, std::span<char> into, std::size_t least) {
    const std::string_view there = unread();
    std::size_t count = std::min(into.size(), there.size());
    if (is_wire() && count > least && caller.chooses_the_unusual("whether a read is short")) {
        count = least + caller.choose(count - least, "how short a read is");
    }
    consume(there.copy(into.data(), count));
    taken_ += count;
    return count;
}

// No driver's buffer is smaller than this, so a write of one frame to an idle line is whole on any real system.
std::size_t Channel::give(Thread& caller, std::string_view bytes, bool blocks) {
    constexpr std::size_t always_whole = 256;
    if (is_wire() && !blocks && bytes.size() > always_whole && caller.chooses_the_unusual("whether a write is short")) {
        bytes = bytes.substr(0, always_whole + caller.choose(bytes.size() - always_whole, "how short a write is"));
    }
    return put(bytes);
}

LocalChannel::LocalChannel(Machine& machine, std::shared_ptr<Shared> shared, std::size_t which)
    : changes_(machine.file_changes),
      shared_(std::move(shared)),
      own_(shared_->ends.at(which)),
      other_(shared_->ends.at(1 - which)) {}

LocalChannel::~LocalChannel() {
    own_.is_there = false;
    changes_.wake_all();
}

void LocalChannel::consume(std::size_t count) {
    own_.unread.erase(0, count);
    changes_.wake_all();
}

// A write of up to PIPE_BUF bytes is never split.
std::size_t LocalChannel::put(std::string_view bytes) {
    const std::size_t room = capacity() - other_.unread.size();
    bytes = bytes.substr(0, bytes.size() > room && bytes.size() <= PIPE_BUF ? 0 : room);
    other_.unread += bytes;
    if (!bytes.empty()) {
        changes_.wake_all();
    }
    return bytes.size();
}

void LocalChannel::end_writing() {
    own_.has_ended_writing = true;
    changes_.wake_all();
}

bool LocalChannel::set_capacity(std::size_t bytes) {
    if (bytes < std::max(own_.unread.size(), other_.unread.size())) {
        return false;
    }
    shared_->capacity = bytes;
    changes_.wake_all();
    return true;
}

std::pair<std::unique_ptr<LocalChannel>, std::unique_ptr<LocalChannel>> local_channel(Machine& machine,
                                                                                      std::size_t capacity) {
    const auto shared = std::make_shared<LocalChannel::Shared>(std::array<LocalChannel::End, 2>{}, capacity);
    return {std::make_unique<LocalChannel>(machine, shared, 0), std::make_unique<LocalChannel>(machine, shared, 1)};
}

PortChannel::PortChannel(Machine& machine, Scope& scope, Port& port) : machine_(machine), port_(&port) {
    if (const auto earlier = machine_.port_users.find(&port); earlier != machine_.port_users.end()) {
        earlier->second->let_go();
    }
    machine_.port_users[&port] = this;
    PortAccess::set_watchers(port, &machine_.file_changes);
    PortAccess::open_now(port, scope);
    if (auto* const udp = dynamic_cast<detail::UdpMedium*>(&PortAccess::medium(port))) {
        udp->outlasts_cable = true;
    }
}

PortChannel::PortChannel(Machine& machine, std::shared_ptr<Port> accepted)
    : machine_(machine), accepted_(std::move(accepted)), port_(accepted_.get()) {
    PortAccess::set_watchers(*port_, &machine_.file_changes);
}

PortChannel::~PortChannel() { let_go(); }

void PortChannel::let_go() {
    if (port_ != nullptr) {
        left_unread_ = PortAccess::input(*port_).unread();
        last_error_ = error();
        port_->disconnect();
        machine_.port_users.erase(port_);
        PortAccess::set_watchers(*std::exchange(port_, nullptr), nullptr);
    }
}

// As a UART's FIFO does, a serial line wakes a reader after a few bytes or at the end of a burst.
std::string_view PortChannel::unread() {
    constexpr std::size_t fifo = 16;
    if (is_open()) {
        PortAccess::medium(*port_).catch_up();
        PortAccess::medium(*port_).await_frame(Framing::fixed(PortAccess::input(*port_).unread().size() + fifo));
    }
    return port_ != nullptr ? PortAccess::input(*port_).unread() : left_unread_;
}

void PortChannel::consume(std::size_t count) {
    if (port_ == nullptr) {
        left_unread_.erase(0, count);
    } else if (count > 0) {
        PortAccess::read_now(*port_, Framing::fixed(1), count);
    }
}

std::optional<std::string> PortChannel::take_datagram() {
    return port_ == nullptr || PortAccess::input(*port_).empty()
               ? std::nullopt
               : std::optional{PortAccess::read_now(*port_, Framing::datagram(), 0)};
}

std::size_t PortChannel::put(std::string_view bytes) { return is_open() ? PortAccess::write_now(*port_, bytes) : 0; }

bool PortChannel::has_room() { return !is_open() || PortAccess::medium(*port_).has_room(); }

void PortChannel::end_writing() {
    if (is_open()) {
        PortAccess::medium(*port_).end_writing();
    }
}

bool PortChannel::is_opening() const { return port_ != nullptr && PortAccess::is_opening(*port_); }

bool PortChannel::has_input_ended() const { return is_open() ? PortAccess::has_input_ended(*port_) : !is_opening(); }

int PortChannel::error() const {
    if (port_ == nullptr || is_in_use(*port_)) {
        return last_error_;
    }
    const std::string& why = PortAccess::why_closed(*port_);
    return why == detail::closed_by_peer ? 0 : why == detail::tcp_timed_out ? ETIMEDOUT : ECONNRESET;
}

detail::Medium& medium_of(Link& link) { return static_cast<detail::Medium&>(PortAccess::medium(link)); }

Link& free_link(Link& first) {
    Link* link = &first;
    for (int nth = 2; is_in_use(*link) && !medium_of(first).devices().empty(); ++nth) {
        link = &detail::branch_of(first, nth);
    }
    return *link;
}

bool is_in_use(const Port& port) { return port.connected() || PortAccess::is_opening(port); }

}  // namespace sluice::posix
