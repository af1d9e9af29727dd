#include <sluice/port.hpp>

#include <utility>

#include "kernel/services.hpp"

namespace sluice {

using detail::caller_of;
using detail::Services;

// The kernel owns it for one boot. Whichever of the two ends first tells the other.
struct Port::Binding {
    Binding(Port& its_port, Services& its_services)
        : port(&its_port), services(its_services), name_text(its_port.name_text_) {}
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;
    ~Binding() {
        disconnect();
        if (port != nullptr) {
            port->binding_ = nullptr;
            port->buffer_.clear();
            port->head_ = 0;
            port->cutter_ = {};
        }
    }

    void disconnect() const {
        if (port != nullptr) {
            port->end_connection("the application stopped", Side::Host);
        }
    }

    Port* port;
    Services& services;
    // Doubt tracking uses this copy, since the port may be destroyed before the attempt that wrote to it ends.
    std::string name_text;
    Name name{name_text};
};

Port::Port(std::string name) : name_text_(std::move(name)), name_(name_text_) {}

Port::~Port() {
    if (binding_ != nullptr) {
        binding_->port = nullptr;
    }
}

void Port::bind_to(Services& services) {
    require_runtime(&services);
    if (binding_ == nullptr) {
        auto binding = std::make_shared<Binding>(*this, services);
        binding_ = binding.get();
        services.boot_objects.after_last_job.emplace_back(
            [kept = binding_] { kept->disconnect(); });  // while the stop can still wait for the last bytes
        services.boot_objects.keep(std::move(binding));
    }
}

// Above all, this keeps a simulation's jobs off a real port that production has connected.
void Port::require_runtime(const Services* services) const {
    if (binding_ != nullptr && services != nullptr && &binding_->services != services) {
        throw Misuse("port '" + name_text_ + "' is in use by another runtime: stop that one first");
    }
}

void Port::report(EventKind kind, std::string_view text, std::uint8_t code) const {
    if (binding_ != nullptr) {
        binding_->services.announce(kind, {name_, text}, code);
    }
}

std::unexpected<DeviceError> Port::failure(Trouble trouble, std::string_view what) const {
    return std::unexpected(DeviceError{trouble, Effect::NotSent, "port '" + name_text_ + "': " + std::string{what}});
}

std::unexpected<DeviceError> Port::failure(Refusal refusal) const {
    DeviceError error{refusal};
    error.message = "port '" + name_text_ + "': " + error.message;
    return std::unexpected(std::move(error));
}

DeviceResult<> Port::connect(Scope& scope, Duration limit, Site site) {
    if (const auto turn = scope.yield(name_, site); !turn || scope.marked()) {
        return failure(turn ? scope.yield().error() : turn.error());
    }
    bind_to(services_of(caller_of(scope)));
    if (state_ == State::Closed) {
        discard();
        state_ = State::Opening;
        ++connection_;
        open(scope);
    }
    const Instant deadline = scope.now() + limit;
    while (state_ == State::Opening) {
        const auto end =
            connectors_.wait(scope, {.kind = WaitKind::Device, .object = name_, .until = deadline, .site = site});
        if (!end || (*end == WaitEnd::Expired && state_ == State::Opening)) {
            if (state_ == State::Opening && connectors_.empty()) {
                end_connection("connecting was given up", Side::Host);
            }
            return end ? failure(Trouble::DeviceLost, "no connection within " + to_string(limit))
                       : failure(end.error());
        }
    }
    return connected() ? DeviceResult<>{} : failure(Trouble::DeviceLost, why_closed_);
}

DeviceResult<> Port::reconnect(Scope& scope, Duration limit, Site site) {
    if (!scope.marked()) {
        disconnect();
    }
    return connect(scope, limit, site);
}

void Port::disconnect() {
    require_runtime(Services::active());
    end_connection("it was disconnected by the host", Side::Host);
}

DeviceResult<> Port::write(Scope& scope, std::string_view bytes, Site site) {
    SLUICE_TRY(send(scope, bytes, Duration::max(), site));
    return {};
}

DeviceResult<Instant> Port::send(Scope& scope, std::string_view bytes, Duration limit, Site site) {
    require_runtime(&services_of(caller_of(scope)));
    const std::uint64_t connection = connection_;
    std::size_t sent = 0;
    bool expired = false;
    Result<void> turn = scope.yield(name_, site);
    const Instant deadline = limit == Duration::max() ? Instant::max() : scope.now() + limit;
    while (turn && !expired && connected() && (sent == 0 || connection == connection_)) {
        // A wait can succeed although its scope was marked before the job ran again.
        if (scope.marked()) {
            turn = std::unexpected(detail::refuse(scope));
            break;
        }
        if (const std::size_t taken = sent < bytes.size() ? transmit(bytes.substr(sent)) : 0; taken > 0) {
            report(EventKind::Sent, bytes.substr(sent, taken));
            sent += taken;
            detail::note_write(scope, binding_->name);
        }
        if (sent == bytes.size()) {
            given_up_ = false;
            return deadline;
        }
        if (connected()) {
            const auto end =
                writers_.wait(scope, {.kind = WaitKind::Device, .object = name_, .until = deadline, .site = site});
            turn = end ? Result<void>{} : std::unexpected(end.error());
            expired = end == WaitEnd::Expired;
        }
    }
    auto failed =
        !turn     ? failure(turn.error())
        : expired ? failure(Trouble::TimedOut, "only " + std::to_string(sent) + " of " + std::to_string(bytes.size()) +
                                                   " bytes could be sent within " + to_string(limit))
                  : failure(Trouble::DeviceLost, why_closed_);
    if (sent > 0) {
        failed.error().effect = Effect::Unknown;
        detail::note_doubt(scope, name_);
        given_up_ = true;
    }
    return failed;
}

DeviceResult<std::string> Port::read(Scope& scope, const Framing& framing, Duration limit, Site site) {
    return receive(scope, framing, limit, scope.now() + limit, site);
}

DeviceResult<std::string> Port::exchange(Scope& scope, std::string_view request, const Framing& framing, Duration limit,
                                         Site site) {
    const Instant deadline = SLUICE_TRY(send(scope, request, limit, site));
    return receive(scope, framing, limit, deadline, site);
}

DeviceResult<std::string> Port::receive(Scope& scope, const Framing& framing, Duration limit, Instant deadline,
                                        Site site) {
    require_runtime(&services_of(caller_of(scope)));
    DeviceResult<std::string> frame = await_frame(scope, framing, limit, deadline, site);
    if (frame) {
        detail::note_frame(scope, binding_->name);
    } else if (binding_ != nullptr) {
        correct_effect(frame.error(), detail::note_failed_read(scope, binding_->name));
        given_up_ = given_up_ || frame.error().effect == Effect::Unknown;
    }
    return frame;
}

DeviceResult<std::string> Port::await_frame(Scope& scope, const Framing& framing, Duration limit, Instant deadline,
                                            Site site) {
    const std::uint64_t connection = connection_;
    if (!connected() || !unread().empty()) {
        if (const auto turn = scope.yield(name_, site); !turn) {
            return failure(turn.error());
        }
    }
    std::size_t searched = 0;
    for (bool expired = false; connection == connection_;) {
        const detail::FrameCutter::Piece piece = cutter_.cut(framing, unread(), searched);
        switch (piece.kind) {
            case detail::FrameCutter::Kind::Frame: {
                std::string frame{unread().substr(0, piece.frame)};
                consume(EventKind::Read, piece.frame, piece.taken);
                return frame;
            }
            case detail::FrameCutter::Kind::Oversized:
                throw_away(piece.taken);
                return failure(Trouble::Defect, "a frame is longer than " + std::to_string(framing.limit()) + " bytes");
            case detail::FrameCutter::Kind::Rest:
                throw_away(piece.taken);
                searched = 0;
                continue;
            case detail::FrameCutter::Kind::Incomplete: break;
        }
        if (!connected()) {
            break;
        }
        if (expired) {
            return failure(Trouble::TimedOut, "no whole frame within " + to_string(limit));
        }
        searched = unread().size();
        const std::uint64_t consumed = consumed_;
        const auto end =
            readers_.wait(scope, {.kind = WaitKind::Device, .object = name_, .until = deadline, .site = site});
        if (!end) {
            return failure(end.error());
        }
        expired = *end == WaitEnd::Expired || scope.now() > deadline;
        searched = consumed == consumed_ ? searched : 0;
    }
    return failure(Trouble::DeviceLost, why_closed_);
}

std::size_t Port::discard() {
    require_runtime(Services::active());
    const std::size_t size = unread().size();
    throw_away(size);
    cutter_ = {};
    return size;
}

void Port::throw_away(std::size_t size) {
    if (size != 0) {
        consume(EventKind::Discarded, size, size);
    }
}

void Port::consume(EventKind kind, std::size_t reported, std::size_t taken) {
    report(kind, unread().substr(0, reported));
    consumed_ += taken;
    head_ += taken;
    if (head_ >= buffer_.size() / 2) {
        buffer_.erase(0, std::exchange(head_, 0));
    }
}

void Port::opened() {
    if (state_ == State::Opening) {
        state_ = State::Open;
        report(EventKind::Connected, {});
        connectors_.wake_all();
    }
}

void Port::arrived(std::string_view bytes) {
    if (!connected() || bytes.empty()) {
        return;
    }
    if (unread().size() + bytes.size() > unread_limit) {
        return lost("more than " + std::to_string(unread_limit) + " bytes arrived that nobody read");
    }
    report(EventKind::Arrived, bytes);
    buffer_ += bytes;
    readers_.wake_all();
}

void Port::writable() { writers_.wake_all(); }

void Port::lost(std::string_view why) { end_connection(why, Side::Device); }

void Port::end_connection(std::string_view why, Side by) {
    if (state_ == State::Closed) {
        return;
    }
    state_ = State::Closed;
    why_closed_ = why;
    close();
    report(EventKind::Disconnected, why_closed_, by == Side::Host ? 1 : 0);
    connectors_.wake_all();
    readers_.wake_all();
    writers_.wake_all();
}

}  // namespace sluice
