#include "tcp_stream.hpp"

#include <algorithm>

#include "devices/port_settings.hpp"

namespace sluice::detail {

namespace {

// For sending, and again for receiving. Linux starts near this, and may grow them to megabytes.
constexpr std::size_t socket_buffer = 65'536;

constexpr Duration first_backoff = std::chrono::milliseconds{200};
constexpr Duration longest_backoff = std::chrono::seconds{120};

// What the default of 15 retransmissions comes to (tcp_retries2).
constexpr Duration system_patience = std::chrono::milliseconds{924'600};

}  // namespace

TcpStream::TcpStream(Cable& cable, const TcpSettings& host_settings, std::function<bool()> far_is_there)
    : cable_(cable), far_is_there_(std::move(far_is_there)), alarm_(cable.executor.world, cable.actor) {
    at(End::Host).dead_after = host_settings.dead_after;
    at(End::Host).last_heard = cable.now();
}

void TcpStream::attach(End end, TcpProgram& program) {
    at(end).program = &program;
    if (at(end).state == State::Gone) {
        at(end).state = State::Open;  // so that the program learns what the system knew
        at(end).reset_at = cable_.now();
    }
    look_again();
}

std::size_t TcpStream::write(End end, std::string_view bytes) {
    Side& side = at(end);
    const std::size_t taken = std::min(bytes.size(), socket_buffer - std::min(socket_buffer, side.unsent()));
    side.wants_room = side.wants_room || taken < bytes.size();
    write_all(end, bytes.substr(0, taken));
    return taken;
}

bool TcpStream::has_room(End end) {
    Side& side = at(end);
    side.wants_room = side.wants_room || side.unsent() > socket_buffer / 2;
    return side.unsent() <= socket_buffer / 2;
}

void TcpStream::write_all(End end, std::string_view bytes) {
    if (Side& side = at(end); side.state == State::Open && !side.has_ended && !bytes.empty()) {
        side.out += bytes;
        side.writes.push_back({bytes.size(), cable_.now() + cable_.latency()});
        plan();
    }
}

void TcpStream::end_writing(End end) {
    if (Side& side = at(end); side.state == State::Open && !std::exchange(side.has_ended, true)) {
        side.writes.push_back({0, cable_.now() + cable_.latency()});
        plan();
    }
}

// Closing with bytes unread resets the connection (RFC 2525, 2.17).
void TcpStream::close(End end) {
    Side& side = at(end);
    if (!side.in.empty()) {
        return abort(end);
    }
    side.has_ended ? look_again() : end_writing(end);
    side.program = nullptr;
    side.state = std::max(side.state, State::Closed);
}

void TcpStream::abort(End end) {
    if (Side& side = at(end); side.state != State::Gone) {
        other(side).reset_at = cable_.now() + cable_.latency();
    }
    forget(end);
}

// Bytes that are on the wire for the first time still arrive.
void TcpStream::forget(End end) {
    Side& side = at(end);
    side.state = State::Gone;
    side.program = nullptr;
    side.in.clear();
    if (side.stuck_since) {
        drop_output(side);
    }
    std::erase_if(side.writes, [](const Write& write) { return write.size == 0; });
    look_again();
}

void TcpStream::cut() {
    const auto self = shared_from_this();
    std::ranges::for_each(sides_, [this](Side& side) { fail(side, cable_broke); });
    alarm_.cancel();
}

bool TcpStream::is_over() const {
    return std::ranges::all_of(sides_,
                               [](const Side& side) { return side.state != State::Open && side.writes.empty(); });
}

void TcpStream::drop_output(Side& side) {
    side.dropped += side.unsent();
    side.out.clear();
    side.head = 0;
    side.writes.clear();
    side.stuck_since = side.retry_at = std::nullopt;
}

void TcpStream::fail(Side& side, std::string_view why) {
    side.state = State::Gone;
    side.reset_at = side.probe_at = std::nullopt;
    drop_output(side);
    if (TcpProgram* const program = std::exchange(side.program, nullptr)) {
        side.in.clear();
        program->broken(why);
    }
}

void TcpStream::run() {
    const auto self = shared_from_this();
    const Instant now = cable_.now();
    for (Side& side : sides_) {
        while (hand_over(other(side)) || send(side)) {
        }
    }
    for (Side& side : sides_) {
        if (side.reset_at.value_or(Instant::max()) <= now && !cable_.holds()) {
            side.reset_at.reset();
            if (is_clear()) {
                fail(side, "Connection reset by peer");
            }
        }
        if (gives_up_at(side) <= now) {
            fail(side, tcp_timed_out);
        }
        probe(side);
        if (side.wants_room && side.unsent() <= socket_buffer / 2 && side.program != nullptr) {
            side.wants_room = false;
            side.program->can_write();
        }
    }
    plan();
}

// Gives whether anything got across.
bool TcpStream::send(Side& from) {
    const Instant now = cable_.now();
    Side& to = other(from);
    if (from.writes.empty() || from.writes.front().due > now || from.retry_at > now) {
        return false;
    }
    if (!is_clear()) {
        miss(from);
        return false;
    }
    from.retry_at.reset();
    Write& write = from.writes.front();
    if (to.state == State::Gone || (to.state == State::Closed && write.size > 0)) {
        to.state = State::Gone;
        drop_output(from);
        from.reset_at = from.reset_at.value_or(now + cable_.latency());
        return false;
    }
    const std::size_t size = std::min(write.size, socket_buffer - to.in.size());
    if (size == 0 && write.size > 0) {
        from.state == State::Gone ? drop_output(from)
                                  : static_cast<void>(from.stuck_since = from.stuck_since.value_or(now));
        return false;
    }
    to.end_arrived = write.size == 0;
    to.in.append(from.out, from.head, size);
    from.head += size;
    if (from.head >= from.out.size() / 2) {
        from.out.erase(0, std::exchange(from.head, 0));
    }
    write.size -= size;
    if (write.size == 0) {
        from.writes.pop_front();
    }
    from.stuck_since.reset();
    from.backoff = {};
    for (Side& side : sides_) {
        side.last_heard = now;
        side.probe_at.reset();
    }
    return true;
}

// What a network holds goes on as soon as it lets go. What it drops has to wait for a retransmission.
void TcpStream::miss(Side& from) {
    const bool is_dropped = cable_.drops() || !far_is_there_();
    if (from.state == State::Gone && is_dropped) {
        return drop_output(from);
    }
    if (!from.stuck_since && is_dropped) {
        cable_.report(EventKind::WireTrouble,
                      &from == &at(End::Host)
                          ? "what the host sent is not acknowledged, and will be sent again"
                          : "what was sent to the host is not acknowledged, and will be sent again");
    }
    from.stuck_since = from.stuck_since.value_or(cable_.now());
    from.retry_at.reset();
    if (is_dropped) {
        from.backoff = std::clamp(from.backoff * 2, first_backoff, longest_backoff);
        from.retry_at = cable_.now() + from.backoff;
    }
}

// Gives whether the program read anything.
bool TcpStream::hand_over(Side& side) {
    if (side.program == nullptr) {
        return false;
    }
    std::size_t read = 0;
    if (std::string bytes = std::exchange(side.in, {}); !bytes.empty()) {
        read = side.program->read(bytes);
        side.in = side.program != nullptr ? std::move(bytes.erase(0, read)) : std::string{};
    }
    if (side.program != nullptr && side.in.empty() && side.program->has_read_all() &&
        std::exchange(side.end_arrived, false)) {
        side.program->input_ended();
    }
    return read > 0;
}

// Probes that would be answered change nothing but the time of the next, so only those that may fail take a step.
void TcpStream::probe(Side& side) {
    const Instant now = cable_.now();
    if (side.state != State::Open || side.dead_after == Duration::max() || !side.writes.empty()) {
        side.probe_at.reset();
        return;
    }
    if (side.probe_at && *side.probe_at <= now) {
        side.probe_at.reset();
        if (!is_clear() && now - side.last_heard >= side.dead_after) {
            return fail(side, tcp_timed_out);
        }
        if (!is_clear()) {
            side.probe_at = now + std::chrono::seconds{1};
        } else if (other(side).state == State::Gone) {
            side.reset_at = now + (cable_.latency() * 2);
        }
        side.last_heard = is_clear() ? now : side.last_heard;
    }
    if (!side.probe_at && (!is_clear() || other(side).state == State::Gone)) {
        const Duration idle = time_before_probing({side.dead_after});
        side.last_heard += idle * ((now - side.last_heard) / idle);
        side.probe_at = side.last_heard + idle;
    }
}

// A peer that answers, but has no room, is waited for without end unless there is a `dead_after`.
Instant TcpStream::gives_up_at(const Side& side) const {
    if (!side.stuck_since || (side.dead_after == Duration::max() && !side.retry_at)) {
        return Instant::max();
    }
    return *side.stuck_since + (side.dead_after != Duration::max() ? side.dead_after : system_patience);
}

void TcpStream::plan() {
    const Instant now = cable_.now();
    Instant next = alarm_.due() == now ? now : Instant::max();
    for (const Side& side : sides_) {
        if (!side.writes.empty() && !side.stuck_since) {
            next = std::min(next, side.writes.front().due);
        }
        const std::optional<Instant> reset_at = cable_.holds() ? std::nullopt : side.reset_at;
        for (const auto& moment : {side.retry_at, reset_at, side.probe_at, std::optional{gives_up_at(side)}}) {
            next = std::min(next, moment.value_or(Instant::max()));
        }
    }
    alarm_.set(std::max(next, now), [this] { run(); });
}

void TcpDialer::try_after(Duration delay, Duration next_pause) {
    alarm_.set(cable_.now() + delay, [this, next_pause] {
        if (next_pause > std::chrono::seconds{64}) {
            done_(false);
        } else if (cable_.drops() || cable_.holds() || (!far_is_there_() && !cable_.is_unplugged())) {
            try_after(next_pause, next_pause * 2);
        } else {
            done_(true);
        }
    });
}

}  // namespace sluice::detail
