#include "wire.hpp"

#include <sys/epoll.h>

#include "host_executor.hpp"

namespace sluice::detail {

WiredPort::WiredPort(std::string name, std::unique_ptr<Wire> wire) : Port(std::move(name)), wire_(std::move(wire)) {
    wire_->port = this;
    PortAccess::set_medium(*this, *wire_);
}

WiredPort::~WiredPort() { wire_->close(PortAccess::given_up(*this)); }

void WiredPort::open(Scope& scope) { wire_->open(scope); }

void WiredPort::close() noexcept { wire_->close(PortAccess::given_up(*this)); }

std::size_t WiredPort::transmit(std::string_view bytes) { return wire_->transmit(bytes); }

HostExecutor* host_of(Scope& scope) { return dynamic_cast<HostExecutor*>(&state_of(scope).run.kernel.executor()); }

void Wire::open(Scope& scope) {
    host_ = host_of(scope);
    if (host_ == nullptr) {
        return fail(std::string{no_hardware_in_a_simulation});
    }
    close_at_once(host_->kernel.services, address_);
    dial();
}

void Wire::close(bool given_up) noexcept {
    if (wanted_) {
        *std::exchange(wanted_, nullptr) = false;
    }
    if (auto closing = hang_up(let_go(), given_up)) {
        close_when_drained(host_->kernel.services, std::string{port->name()}, address_, std::move(closing));
    }
}

void Wire::off_the_loop(WorkerThread::Work work, WorkerThread::Work then) {
    try {
        if (!thread_) {
            thread_ = std::make_shared<WorkerThread>();
        }
    } catch (const std::system_error& error) {
        return fail(std::string{"no thread could be started for it: "} + error.what());
    }
    wanted_ = wanted_ ? wanted_ : std::make_shared<std::atomic<bool>>(true);
    const auto if_wanted = [this](WorkerThread::Work step) {
        return [wanted = wanted_, kept = std::move(step)]() mutable {
            if (*wanted) {
                kept();
            }
        };
    };
    thread_->give(if_wanted(std::move(work)),
                  [gate = host_->gate, next = if_wanted(std::move(then))]() mutable { gate->post(std::move(next)); });
}

bool Wire::adopt(Descriptor descriptor, std::uint32_t events) {
    descriptor_ = std::move(descriptor);
    return host_->poller.watch(descriptor_.get(), events, *this);
}

Descriptor Wire::let_go() {
    if (descriptor_) {
        host_->poller.unwatch(descriptor_.get());
    }
    return std::move(descriptor_);
}

Services& Wire::services() const { return host_->kernel.services; }

void Wire::established() {
    watch_for(false);
    PortAccess::opened(*port);
}

void Wire::fail(const std::string& why) { PortAccess::lost(*port, address_ + ": " + why); }

std::span<char> Wire::read_buffer() const { return host_->read_buffer; }

void Wire::stop_reading() {
    reads_ = false;
    watch_for(wants_room_);
}

void Wire::watch_for(bool room) {
    wants_room_ = room;
    if (!host_->poller.watch(descriptor_.get(), (reads_ ? EPOLLIN : 0U) | (room ? EPOLLOUT : 0U), *this)) {
        fail(errno);
    }
}

std::size_t Wire::transmit(std::string_view bytes) {
    const ssize_t written = despite_signals([&] { return write_some(bytes); });
    if (const int error = errno; written < 0 && error != EAGAIN) {
        while (receive()) {  // the peer's last bytes are still in the system's buffer
        }
        fail(error);
        return 0;
    }
    const std::size_t taken = std::max<ssize_t>(written, 0);
    if (taken < bytes.size() && !wants_room_) {
        watch_for(true);
    }
    return taken;
}

// One read for each poll, so that a flood on one port holds up nothing else.
void Wire::ready(std::uint32_t events) {
    if ((events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0 && !receive() && (events & (EPOLLERR | EPOLLHUP)) != 0) {
        fail("it hung up");
    }
    if ((events & EPOLLOUT) != 0 && descriptor_) {
        watch_for(false);
        PortAccess::writable(*port);
    }
}

bool Wire::receive() {
    const std::span<char> buffer = read_buffer();
    const ssize_t count = despite_signals([&] { return read(descriptor_.get(), buffer.data(), buffer.size()); });
    if (count > 0) {
        PortAccess::arrived(*port, {buffer.data(), static_cast<std::size_t>(count)});
    } else if (count == 0) {
        end_of_input();
    } else if (errno != EAGAIN) {
        fail(errno);
    }
    return count > 0 && descriptor_;
}

}  // namespace sluice::detail
