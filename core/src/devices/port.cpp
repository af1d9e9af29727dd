#include <sluice/port.hpp>

#include <utility>

#include "executor.hpp"

namespace sluice {

using detail::Kernel;

namespace {

std::uint64_t& ports_written_by(detail::Run& run) {
    if (std::exchange(run.wrote_in, run.attempt) != run.attempt) {
        run.ports_written = 0;
    }
    return run.ports_written;
}

std::uint64_t bit_of(const Name& port) { return std::uint64_t{1} << (port.hash() % 61); }

}  // namespace

// The kernel owns it for one boot. Whichever of the two ends first tells the other.
struct Port::Tie {
    Tie(Port& its_port, Kernel& its_kernel) : port(&its_port), kernel(its_kernel) {}
    Tie(const Tie&) = delete;
    Tie& operator=(const Tie&) = delete;
    ~Tie() {
        if (port != nullptr) {
            port->end_connection("the application stopped", Side::Host);
            port->tie_ = nullptr;
            port->buffer_.clear();
            port->head_ = 0;
        }
    }

    Port* port;
    Kernel& kernel;
};

Port::Port(std::string name) : name_text_(std::move(name)), name_(name_text_) {}

Port::~Port() {
    if (tie_ != nullptr) {
        tie_->port = nullptr;
    }
}

void Port::tie_to(Kernel& kernel) {
    if (tie_ == nullptr) {
        auto tie = std::make_shared<Tie>(*this, kernel);
        tie_ = tie.get();
        kernel.keep(std::move(tie));
    } else if (&tie_->kernel != &kernel) {
        throw Misuse("port '" + name_text_ + "' is in use by another runtime: stop that one first");
    }
}

void Port::report(EventKind kind, std::string_view text, std::uint8_t code) const {
    if (tie_ != nullptr) {
        tie_->kernel.announce(kind, {name_, text}, code);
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
    tie_to(Kernel::innermost(scope).run.kernel);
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

void Port::disconnect() { end_connection("it was disconnected by the host", Side::Host); }

DeviceResult<> Port::write(Scope& scope, std::string_view bytes, Site site) {
    detail::ScopeState& state = Kernel::innermost(scope);
    Kernel& kernel = state.run.kernel;
    const std::uint64_t connection = connection_;
    std::size_t sent = 0;
    Result<void> turn = kernel.yield(state, name_, site);
    while (turn && connected() && (sent == 0 || connection == connection_)) {
        // A wait can succeed although its scope was marked before the job ran again.
        if (scope.marked()) {
            turn = std::unexpected(kernel.refuse(state));
            break;
        }
        if (const std::size_t taken = sent < bytes.size() ? transmit(bytes.substr(sent)) : 0; taken > 0) {
            report(EventKind::Sent, bytes.substr(sent, taken));
            sent += taken;
            ports_written_by(state.run) |= bit_of(name_);
            ++state.run.requests;
        }
        if (sent == bytes.size()) {
            return {};
        }
        if (connected()) {
            const auto end = writers_.wait(scope, {.kind = WaitKind::Device, .object = name_, .site = site});
            turn = end ? Result<void>{} : std::unexpected(end.error());
        }
    }
    auto failed = turn ? failure(Trouble::DeviceLost, why_closed_) : failure(turn.error());
    if (sent > 0) {
        failed.error().effect = Effect::Unknown;
        kernel.doubt(state.run, name_);
    }
    return failed;
}

DeviceResult<std::string> Port::read(Scope& scope, const Framing& framing, Duration limit, Site site) {
    detail::Run& run = Kernel::innermost(scope).run;
    DeviceResult<std::string> frame = await_frame(scope, framing, limit, site);
    if (!frame && (ports_written_by(run) & bit_of(name_)) != 0) {
        frame.error().effect = Effect::Unknown;
        run.kernel.doubt(run, name_);
    }
    return frame;
}

DeviceResult<std::string> Port::await_frame(Scope& scope, const Framing& framing, Duration limit, Site site) {
    const Instant deadline = scope.now() + limit;
    const std::uint64_t connection = connection_;
    if (!connected() || !unread().empty()) {
        if (const auto turn = scope.yield(name_, site); !turn) {
            return failure(turn.error());
        }
    }
    std::size_t searched = 0;
    for (bool expired = false; connection == connection_;) {
        const Framing::Cut cut = framing.cut(unread(), searched);
        if (cut.oversized) {
            consume(EventKind::Discarded, cut.taken, cut.taken);
            return failure(Trouble::Defect, "a frame is longer than " + std::to_string(framing.limit()) + " bytes");
        }
        if (cut.taken != 0) {
            std::string frame{unread().substr(0, cut.frame)};
            consume(EventKind::Read, cut.frame, cut.taken);
            return frame;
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

DeviceResult<std::string> Port::exchange(Scope& scope, std::string_view request, const Framing& framing, Duration limit,
                                         Site site) {
    SLUICE_TRY(write(scope, request, site));
    return read(scope, framing, limit, site);
}

std::size_t Port::discard() {
    const std::size_t size = unread().size();
    if (size != 0) {
        consume(EventKind::Discarded, size, size);
    }
    return size;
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
