#include <sluice/port.hpp>

#include <utility>

#include "port_access.hpp"

namespace sluice {

using detail::caller_of;
using detail::Services;

namespace {

// Out of line, so that an exchange which works has no code for text.
[[gnu::cold, gnu::noinline]] std::string too_long_for_a_datagram(std::size_t size) {
    return "a datagram has at most 65,507 bytes, and this one has " + std::to_string(size);
}

[[gnu::cold, gnu::noinline]] std::string sent_in_part(std::size_t sent, std::size_t size, Duration limit) {
    return "only " + std::to_string(sent) + " of " + std::to_string(size) + " bytes could be sent within " +
           to_string(limit);
}

[[gnu::cold, gnu::noinline]] std::string frame_too_long(const Framing& framing) {
    return "a frame is longer than " + std::to_string(framing.limit()) + " bytes";
}

[[gnu::cold, gnu::noinline]] std::string no_frame_within(Duration limit) {
    return "no whole frame within " + to_string(limit);
}

[[gnu::cold, gnu::noinline]] std::string too_much_unread() {
    return "more than " + std::to_string(Port::unread_limit) + " bytes arrived that nobody read";
}

}  // namespace

Port::Port(std::string name) : name_text_(std::move(name)), name_(name_text_) {}

Port::~Port() {
    if (state_ == State::Open) {
        report(EventKind::Disconnected, "the port was destroyed", 1);
    }
}

void Port::begin_connecting(Scope& scope) {
    Services& services = services_of(caller_of(scope));
    require_runtime(&services);
    if (!binding_) {
        binding_ = std::make_unique<detail::BootBinding>(
            services, name_text_, [this] { end_connection("the application stopped", Side::Host); },
            [this] {
                input_.clear();
                binding_.reset();
            });
    }
    if (state_ == State::Closed) {
        discard();
        state_ = State::Opening;
        input_ended_ = false;
        ++connection_;
        binding_->helper.connecting(*this, scope);
        open(scope);
    }
}

// Above all, this keeps a simulation's jobs off a real port that production has connected.
void Port::require_runtime(const Services* services) const {
    if (binding_ != nullptr && services != nullptr && &binding_->services != services) {
        misuse("is in use by another runtime: stop that one first");
    }
}

[[gnu::cold, gnu::noinline]] void Port::misuse(std::string_view what) const {
    throw Misuse("port '" + name_text_ + "' " + std::string{what});
}

void Port::report(EventKind kind, std::string_view text, std::uint8_t code) const {
    if (binding_ != nullptr) {
        binding_->services.announce(kind, {name_, text}, code);
    }
}

[[gnu::cold, gnu::noinline]] std::unexpected<DeviceError> Port::failure(Trouble trouble, std::string_view what) const {
    return std::unexpected(DeviceError{trouble, Effect::NotSent, "port '" + name_text_ + "': " + std::string{what}});
}

[[gnu::cold, gnu::noinline]] std::unexpected<DeviceError> Port::failure(Refusal refusal) const {
    DeviceError error{refusal};
    error.message = "port '" + name_text_ + "': " + error.message;
    return std::unexpected(std::move(error));
}

[[gnu::cold, gnu::noinline]] std::unexpected<DeviceError> Port::failure_of_connection() const {
    auto failed = failure(exit_ ? Trouble::Exited : Trouble::DeviceLost, why_closed_);
    failed.error().exit = exit_;
    return failed;
}

DeviceResult<> Port::connect(Scope& scope, Duration limit, Site site) {
    if (const auto turn = scope.yield(name_, site); !turn || scope.marked()) {
        return failure(turn ? scope.yield().error() : turn.error());
    }
    begin_connecting(scope);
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
    return connected() ? DeviceResult<>{} : failure_of_connection();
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

[[gnu::noinline, gnu::flatten]] DeviceResult<Instant> Port::send(Scope& scope, std::string_view bytes, Duration limit,
                                                                 Site site) {
    require_runtime(&services_of(caller_of(scope)));
    if (bytes.size() > detail::longest_datagram && carries_datagrams()) {
        return failure(Trouble::Rejected, too_long_for_a_datagram(bytes.size()));
    }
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
            report(EventKind::Sent, bytes.substr(sent, taken), carries_datagrams() ? 1 : 0);
            sent += taken;
            detail::note_write(scope, binding_->name);
        }
        if (sent == bytes.size()) {
            given_up_ = false;
            return deadline;
        }
        if (connected()) {
            const auto end = await_room(scope, deadline, site);
            turn = end ? Result<void>{} : std::unexpected(end.error());
            expired = end == WaitEnd::Expired;
        }
    }
    auto failed = !turn     ? failure(turn.error())
                  : expired ? failure(Trouble::TimedOut, sent_in_part(sent, bytes.size(), limit))
                            : failure_of_connection();
    if (sent > 0) {
        give_up_write(scope, failed.error());
    }
    return failed;
}

[[gnu::noinline]] Result<WaitEnd> Port::await_room(Scope& scope, Instant deadline, Site site) {
    return writers_.wait(scope, {.kind = WaitKind::Device, .object = name_, .until = deadline, .site = site});
}

[[gnu::noinline]] void Port::give_up_write(Scope& scope, DeviceError& error) {
    error.effect = Effect::Unknown;
    detail::note_doubt(scope, name_);
    given_up_ = true;
    detail::PortAccess::exchange_failed(*this, scope, error, nullptr);
}

DeviceResult<std::string> Port::read(Scope& scope, const Framing& framing, Duration limit, Site site) {
    return receive(scope, framing, limit, scope.now() + limit, site);
}

DeviceResult<std::string> Port::exchange(Scope& scope, std::string_view request, const Framing& framing, Duration limit,
                                         Site site) {
    const Instant deadline = SLUICE_TRY(send(scope, request, limit, site));
    return receive(scope, framing, limit, deadline, site);
}

[[gnu::noinline, gnu::flatten]] DeviceResult<std::string> Port::receive(Scope& scope, const Framing& framing,
                                                                        Duration limit, Instant deadline, Site site) {
    require_runtime(&services_of(caller_of(scope)));
    DeviceResult<std::string> frame = await_frame(scope, framing, limit, deadline, site);
    if (frame) {
        detail::note_frame(scope, *binding_->name);
    } else if (binding_ != nullptr) {
        give_up_read(scope, frame.error(), framing);
    }
    return frame;
}

[[gnu::noinline]] void Port::give_up_read(Scope& scope, DeviceError& error, const Framing& framing) {
    correct_effect(error, detail::note_failed_read(scope, *binding_->name));
    given_up_ = given_up_ || error.effect == Effect::Unknown;
    detail::PortAccess::exchange_failed(*this, scope, error, &framing);
}

DeviceResult<std::string> Port::take_frame(const Framing& framing, const detail::FrameCutter::Piece& piece) {
    DeviceResult<std::string> frame{std::in_place, input_.unread().data(), piece.frame};
    report(EventKind::Read, *frame);
    input_.remove(framing, piece.taken);
    return frame;
}

DeviceResult<std::string> Port::await_frame(Scope& scope, const Framing& framing, Duration limit, Instant deadline,
                                            Site site) {
    const std::uint64_t connection = connection_;
    if (detail::ReceiveBuffer::wants_datagrams(framing) && !carries_datagrams()) {
        misuse("carries a stream of bytes, so Framing::datagram() cannot cut it");
    }
    catch_up();
    if (!connected() || input_ended_ || !input_.empty()) {
        if (const auto turn = scope.yield(name_, site); !turn) {
            return failure(turn.error());
        }
    }
    std::size_t searched = 0;
    for (bool expired = false; connection == connection_;) {
        catch_up();
        // A closed port is silent for good.
        const auto piece =
            input_.cut(framing, connected() && !input_ended_ ? scope.now() : Instant::max() - Duration{1}, searched);
        switch (piece.kind) {
            case detail::FrameCutter::Kind::Frame: return take_frame(framing, piece);
            case detail::FrameCutter::Kind::Oversized:
                throw_away(framing, piece.taken);
                return failure(Trouble::Defect, frame_too_long(framing));
            case detail::FrameCutter::Kind::Rest:
                throw_away(framing, piece.taken);
                searched = 0;
                continue;
            case detail::FrameCutter::Kind::Incomplete: break;
        }
        if (input_ended_) {
            lost(detail::closed_by_peer);
        }
        if (!connected()) {
            break;
        }
        if (expired) {
            binding_->services.remark(EventKind::Overdue, {.name = name_}, static_cast<std::uint64_t>(limit.count()));
            return failure(Trouble::TimedOut, no_frame_within(limit));
        }
        searched = input_.unread().size();
        const std::uint64_t consumed = input_.consumed();
        if (medium_ != nullptr) {
            medium_->await_frame(framing);
        }
        const Instant until = std::min(deadline, input_.silent_at(framing));
        const auto end =
            readers_.wait(scope, {.kind = WaitKind::Device, .object = name_, .until = until, .site = site});
        if (!end) {
            return failure(end.error());
        }
        expired = (*end == WaitEnd::Expired && until == deadline) || scope.now() > deadline;
        searched = consumed == input_.consumed() ? searched : 0;
    }
    return failure_of_connection();
}

std::size_t Port::discard() {
    require_runtime(Services::active());
    catch_up();
    const std::size_t size = input_.unread().size();
    if (size != 0) {
        report(EventKind::Discarded, input_.unread());
    }
    input_.clear();
    return size;
}

[[gnu::noinline]] void Port::throw_away(const Framing& framing, std::size_t size) {
    if (size != 0) {
        report(EventKind::Discarded, input_.unread().substr(0, size));
        input_.remove(framing, size);
    }
}

bool Port::carries_datagrams() const { return medium_ != nullptr && medium_->carries_datagrams(); }

void Port::catch_up() {
    if (medium_ != nullptr && connected()) {
        medium_->catch_up();
    }
}

void Port::wake(WaitList& waiters) {
    waiters.wake_all();
    if (watchers_ != nullptr) {
        watchers_->wake_all();
    }
}

void Port::opened() {
    if (state_ == State::Opening) {
        state_ = State::Open;
        report(EventKind::Connected, {});
        wake(connectors_);
    }
}

// Reports bytes that have arrived, and gives whether to store them.
bool Port::admit(std::string_view bytes) {
    if (connected() && input_.footprint() + bytes.size() > unread_limit) {
        lost(too_much_unread());
    }
    if (connected()) {
        binding_->helper.stop_waiting();
        report(EventKind::Arrived, bytes, carries_datagrams() ? 1 : 0);
        wake(readers_);
    }
    return connected();
}

[[gnu::flatten]] void Port::arrived(std::string_view bytes) {
    if (connected()) {
        const Instant now = binding_->services.now();
        detail::PortAccess::arrived(*this, bytes, now, now);
    }
}

void detail::PortAccess::arrived(Port& port, std::string_view bytes, Instant began, Instant ended) {
    if (!bytes.empty() && port.admit(bytes)) {
        port.input_.append(bytes, began, ended);
    }
}

void detail::PortAccess::datagram_arrived(Port& port, std::string_view bytes) {
    if (port.admit(bytes)) {
        port.input_.append_datagram(bytes);
    }
}

void detail::PortAccess::input_ended(Port& port) {
    port.input_ended_ = true;
    port.wake(port.readers_);
}

void Port::writable() { wake(writers_); }

void Port::lost(std::string_view why) { end_connection(why, Side::Device); }

[[gnu::noinline]] void Port::end_connection(std::string_view why, Side by, std::optional<DeviceError::Exit> exit) {
    if (state_ == State::Closed) {
        return;
    }
    const bool was_opening = std::exchange(state_, State::Closed) == State::Opening;
    why_closed_ = why;
    exit_ = exit;
    binding_->helper.stop_waiting();
    close();
    if (binding_ != nullptr) {
        binding_->services.announce(EventKind::Disconnected, {name_, why_closed_}, by == Side::Host ? 1 : 0,
                                    was_opening ? 1 : 0);
    }
    wake(connectors_);
    wake(readers_);
    wake(writers_);
}

}  // namespace sluice
