#include "connection.hpp"

#include <algorithm>

#include "sim_device.hpp"

namespace sluice::detail {

Connection::Connection(SimExecutor& executor, SimDevice& its_device, Carrier& its_carrier, std::uint64_t its_number)
    : device(its_device),
      carrier(its_carrier),
      number(its_number),
      outbox(executor, its_device.actor, *this),
      executor_(executor),
      injector_(executor.extension<Injector>()),
      has_datagrams_(its_carrier.keeps_datagrams_apart()),
      inbox_(executor, its_device.actor, [this](ReceivedRequest& request) { device.admit(request); }),
      silence_(executor.world, its_device.actor) {}

Operation Connection::operation(std::string_view request, std::uint64_t command) {
    return {.target = &device,
            .where = device.label(),
            .request = request,
            .command = command,
            .link = &carrier.target(),
            .ruled_out = carrier.ruled_out()};
}

std::size_t Connection::capacity() const { return device.interface().buffer.value_or(carrier.default_buffer()); }

std::size_t Connection::room() const {
    if (capacity() == SIZE_MAX || (device.reading() && backlog == 0)) {
        return SIZE_MAX;
    }
    return capacity() - std::min(capacity(), backlog + input_.unread().size());
}

bool Connection::has_unread() const { return !device.reading() && !input_.empty(); }

std::size_t Connection::wanted(std::string_view coming) const {
    if (device.deaf() || !open) {
        return coming.size();
    }
    if (const std::size_t space = room(); space > 0) {
        coming = coming.substr(0, space);
        coming = device.reading() ? coming.substr(0, input_.missing(device.framing, coming)) : coming;
    }
    const std::size_t real_time = coming.find_first_of(device.interface().real_time_bytes);
    return real_time != std::string_view::npos ? real_time + 1 : coming.size();
}

void Connection::hear(std::string_view bytes, Instant began, Instant ended) {
    if (capacity() != SIZE_MAX || !device.interface().real_time_bytes.empty()) {
        hear_in_parts(bytes, began, ended);
    } else if (!bytes.empty() && !device.deaf() && open) {
        input_.append(bytes, began, ended);
        read();
    }
}

[[gnu::noinline]] void Connection::hear_in_parts(std::string_view bytes, Instant began, Instant ended) {
    std::size_t overrun = 0;
    while (!bytes.empty() && !device.deaf() && open) {
        const std::string& real_time = device.interface().real_time_bytes;
        std::string_view part =
            bytes.substr(0, capacity() == SIZE_MAX && real_time.empty() ? bytes.size() : wanted(bytes));
        bytes.remove_prefix(part.size());
        const std::string_view urgent = part.substr(part.size() - (real_time.contains(part.back()) ? 1 : 0));
        part.remove_suffix(urgent.size());
        if (room() == 0) {
            overrun += part.size();
        } else if (!part.empty()) {
            input_.append(part, std::exchange(began, ended), ended);
            read();
        }
        if (!urgent.empty() && device.accepts(urgent)) {
            ReceivedRequest request{std::string{urgent}};
            take(request, urgent.size());
        }
    }
    report_overrun(overrun);
}

void Connection::hear_datagram(std::string_view bytes) {
    if (bytes.size() > room()) {
        report_overrun(bytes.size());
    } else if (!device.deaf()) {
        input_.append_datagram(bytes);
        read();
    }
}

void Connection::report_overrun(std::size_t bytes) {
    if (bytes > 0) {
        const std::string text = "the buffer of " + std::string{device.label().text()} + " overruns, and " +
                                 std::to_string(bytes) + (bytes == 1 ? " byte is lost" : " bytes are lost");
        executor_.kernel.announce(EventKind::WireTrouble, {carrier.target().label(), text}, 1, bytes);
    }
}

[[gnu::noinline, gnu::flatten]] void Connection::read() {
    if (has_datagrams_ || ReceiveBuffer::wants_datagrams(device.framing)) {
        return read_datagrams();
    }
    while (device.reading()) {
        const ReceiveBuffer::Piece piece = input_.cut(device.framing, executor_.now(), std::exchange(searched_, 0));
        if (piece.kind == FrameCutter::Kind::Incomplete) {
            searched_ = input_.unread().size();
            return await_silence(input_.silent_at(device.framing));
        }
        ReceivedRequest request{.text = std::string{input_.unread().substr(0, piece.taken)}, .size = piece.taken};
        input_.remove(device.framing, piece.taken);
        if (piece.kind == FrameCutter::Kind::Frame && device.accepts({request.text.data(), piece.frame})) {
            take(request, piece.frame);
        }
    }
}

// The model's framing applies within a datagram, whose end also ends a request.
[[gnu::noinline]] void Connection::read_datagrams() {
    if (!has_datagrams_) {
        throw Misuse("the model of '" + std::string{device.label().text()} +
                     "' has Framing::datagram(), so it needs a sim.udp_link()");
    }
    const Framing whole = Framing::datagram();
    while (device.reading() && !input_.empty()) {
        const std::string bytes{input_.unread().substr(0, input_.cut(whole, executor_.now()).taken)};
        input_.remove(whole, bytes.size());
        for (std::string_view rest = bytes; !rest.empty();) {
            Framing::Cut cut = device.framing.cut(rest);
            cut = cut.taken != 0 ? cut : Framing::Cut{rest.size(), rest.size()};
            if (!cut.oversized && device.accepts(rest.substr(0, cut.frame))) {
                ReceivedRequest request{.text = std::string{rest.substr(0, cut.taken)}, .size = cut.taken};
                take(request, cut.frame);
            }
            rest.remove_prefix(cut.taken);
        }
    }
}

void Connection::await_silence(Instant until) {
    silence_.set(until, [this] {
        const std::optional<Instant> busy = carrier.busy_until(*this);
        busy ? await_silence(std::max(*busy, executor_.now() + Duration{1})) : read();
    });
}

void Connection::take(ReceivedRequest& request, std::size_t length) {
    Operation taken = injector_.may_strike() ? operation({request.text.data(), length}, 0) : Operation{};
    injector_.number(taken);
    request.command = taken.command;
    request.connection = this;
    device.note_command();
    if (injector_.may_strike()) {
        return take_past_faults(request, length, taken);
    }
    request.text.erase(length);
    pass(request, {});
}

[[gnu::noinline]] void Connection::take_past_faults(ReceivedRequest& request, std::size_t length,
                                                    const Operation& taken) {
    if (injector_.strike(FaultKind::DropRequest, taken)) {
        return;
    }
    // In a stream, losing the delimiter alone is a cut too, because the rest runs into the next request.
    const bool runs_on = !has_datagrams_ && ReceiveBuffer::is_in_bytes(device.framing);
    const std::size_t whole = runs_on ? request.size : length;
    if (auto cut = whole > 1 ? injector_.strike(FaultKind::CutRequest, taken) : std::nullopt) {
        length = 1 + injector_.detail(*cut, whole - 1, scale(cut->bits, whole - 1), "where the request is cut");
        if (runs_on) {
            return input_.put_back({request.text.data(), length});
        }
    }
    std::optional<std::string> damaged;
    if (const auto corrupt = injector_.strike(FaultKind::CorruptRequest, taken)) {
        damaged = corrupted({request.text.data(), length}, *corrupt, injector_);
    }
    const Duration delay = injector_.strike(FaultKind::HoldRequest, taken).value_or(Strike{}).length;
    const bool twice = injector_.strike(FaultKind::DuplicateRequest, taken).has_value();
    damaged ? request.text = *damaged : request.text.erase(length);
    if (twice) {
        ReceivedRequest copy = request;
        pass(copy, delay);
    }
    pass(request, delay);
}

void Connection::pass(ReceivedRequest& request, Duration delay) {
    if (has_datagrams_) {
        inbox_.pass_alone(std::move(request), delay);
    } else if (inbox_.is_clear(delay)) {
        device.admit(request);
    } else {
        inbox_.post(delay) = std::move(request);
    }
}

void Connection::discard_input() {
    input_.clear();
    searched_ = backlog = 0;
    silence_.cancel();
    inbox_.clear();
}

void Connection::clear() {
    discard_input();
    outbox.clear();
}

}  // namespace sluice::detail
