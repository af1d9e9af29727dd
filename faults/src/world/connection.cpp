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
      inbox_(executor, its_device.actor, [this](ReceivedRequest request) { device.admit(std::move(request)); }),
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
    std::size_t overrun = 0;
    while (!bytes.empty() && !device.deaf() && open) {
        const std::string real_time = device.interface().real_time_bytes;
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
            take(urgent, 0);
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

void Connection::read() {
    const bool has_datagrams = carrier.keeps_datagrams_apart();
    if (!has_datagrams && ReceiveBuffer::wants_datagrams(device.framing)) {
        throw Misuse("the model of '" + std::string{device.label().text()} +
                     "' has Framing::datagram(), so it needs a sim.udp_link()");
    }
    const Framing whole_datagram = Framing::datagram();
    const Framing& framing = has_datagrams ? whole_datagram : device.framing;
    while (device.reading()) {
        const ReceiveBuffer::Piece piece = input_.cut(framing, executor_.now(), std::exchange(searched_, 0));
        if (piece.kind == FrameCutter::Kind::Incomplete) {
            searched_ = input_.unread().size();
            return await_silence(input_.silent_at(framing));
        }
        const std::string bytes{input_.unread().substr(0, piece.taken)};
        input_.remove(framing, piece.taken);
        if (has_datagrams) {
            // The model's framing applies within a datagram, whose end also ends a request.
            for (std::string_view rest = bytes; !rest.empty();) {
                Framing::Cut cut = device.framing.cut(rest);
                cut = cut.taken != 0 ? cut : Framing::Cut{rest.size(), rest.size()};
                if (!cut.oversized && device.accepts(rest.substr(0, cut.frame))) {
                    take(rest.substr(0, cut.frame), cut.taken);
                }
                rest.remove_prefix(cut.taken);
            }
        } else if (const std::string_view request = std::string_view{bytes}.substr(0, piece.frame);
                   piece.kind == FrameCutter::Kind::Frame && device.accepts(request)) {
            input_.put_back(std::string_view{bytes}.substr(0, take(request, piece.taken)));
        }
    }
}

void Connection::await_silence(Instant until) {
    silence_.set(until, [this] {
        const std::optional<Instant> busy = carrier.busy_until(*this);
        busy ? await_silence(std::max(*busy, executor_.now() + Duration{1})) : read();
    });
}

std::size_t Connection::take(std::string_view request, std::size_t size) {
    const Operation taken = operation(request, injector_.command(operation(request, 0)));
    device.note_command();
    if (injector_.strike(FaultKind::DropRequest, taken)) {
        return 0;
    }
    // In a stream, losing the delimiter alone is a cut too, because the rest runs into the next request.
    const bool runs_on = !carrier.keeps_datagrams_apart() && ReceiveBuffer::is_in_bytes(device.framing);
    const std::size_t length = runs_on ? size : request.size();
    if (auto cut = length > 1 ? injector_.strike(FaultKind::CutRequest, taken) : std::nullopt) {
        const std::size_t left =
            1 + injector_.detail(*cut, length - 1, scale(cut->bits, length - 1), "where the request is cut");
        if (runs_on) {
            return left;
        }
        request = request.substr(0, left);
    }
    const auto corrupt = injector_.strike(FaultKind::CorruptRequest, taken);
    std::string text = corrupt ? corrupted(request, *corrupt, injector_) : std::string{request};
    const Duration delay = injector_.strike(FaultKind::HoldRequest, taken).value_or(Strike{}).length;
    if (injector_.strike(FaultKind::DuplicateRequest, taken)) {
        pass({text, taken.command, this, size}, delay);
    }
    pass({std::move(text), taken.command, this, size}, delay);
    return 0;
}

void Connection::pass(ReceivedRequest request, Duration delay) {
    carrier.keeps_datagrams_apart() ? inbox_.pass_alone(std::move(request), delay)
                                    : inbox_.pass(std::move(request), delay);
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
