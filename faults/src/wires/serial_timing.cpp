// Brings a serial line up to the present, and plans the next moment at which that is needed.
#include "serial_medium.hpp"
#include "uart.hpp"

namespace sluice::detail {

namespace {

constexpr char xon = 0x11;
constexpr char xoff = 0x13;
constexpr std::string_view flow_bytes = "\x11\x13";

// A device sends XOFF with a quarter of its buffer left, for the bytes that come before the host has stopped.
std::size_t xoff_room(const Connection& connection) { return connection.capacity() / 4; }

}  // namespace

bool SerialMedium::hears(const Station& receiver, const Station& sender) const {
    if (&receiver == &sender) {
        return sender.connection == nullptr && settings_.rs485 && settings_.rs485->hears_itself;
    }
    return true;
}

void SerialMedium::advance() {
    const Instant now = cable().now();
    const Instant since = std::exchange(up_to_, now);
    if (since == now) {
        return;
    }
    std::vector<const Station*> drivers;
    for (const Station& station : stations_) {
        if (is_bus() && (station.out.running() ? station.drives_from <= since : station.drives_until > since)) {
            drivers.push_back(&station);
        }
    }
    const bool collided = drivers.size() > 1;
    if (collided && !colliding_) {
        cable().report(EventKind::WireTrouble, name_of(*drivers[0]) + " and " + name_of(*drivers[1]) +
                                                   " have been sending at once, so their bytes collide");
    }
    colliding_ = collided;

    bool line_is_taken = false;
    for (Station& sender : stations_) {
        if (!sender.out.running() || sender.out.origin() >= now) {
            continue;
        }
        Transmitter::Burst burst = sender.out.take(now);
        damage(sender, burst, collided);
        if (!sender.out.running() && sender.connection == nullptr && settings_.rs485) {
            sender.drives_until = now + settings_.rs485->after_sending;
        }
        if (cable().drops() && !burst.bytes.empty()) {
            cable().report(EventKind::WireTrouble, "bytes from " + name_of(sender) + " are lost in the outage",
                           burst.bytes.size());
        }
        // Colliding senders make one stream of garbage between them, and none of them hears it.
        const bool is_drowned = collided && std::exchange(line_is_taken, true);
        const bool in_break = sender.connection == nullptr && lines_[std::to_underlying(ControlLine::Break)];
        if (cable().drops() || is_drowned || in_break || burst.bytes.empty()) {
            continue;
        }
        for (Station& receiver : stations_) {
            if (hears(receiver, sender) && (&receiver == &sender || std::ranges::count(drivers, &receiver) == 0)) {
                reach(receiver, sender, burst);
            }
        }
    }
}

void SerialMedium::damage(Station& sender, Transmitter::Burst& burst, bool collided) const {
    const std::size_t count =
        collided ? burst.bytes.size() : std::min<std::size_t>(sender.damaged ? 1 : 0, burst.bytes.size());
    const auto mask = static_cast<std::uint64_t>((1U << sender.out.settings().data_bits) - 1);
    for (std::size_t at = 0; at < count; ++at) {
        const std::uint64_t noise = combine(static_cast<std::uint64_t>(burst.began.time_since_epoch().count()), at);
        burst.bytes[at] = static_cast<char>(static_cast<unsigned char>(burst.bytes[at]) ^ (1 + scale(noise, mask)));
    }
    const bool is_midway = sender.out.running() && burst.ended < cable().now();
    sender.damaged = is_midway && (collided || cable().drops() || (sender.damaged && burst.bytes.empty()));
}

void SerialMedium::reach(Station& receiver, const Station& sender, Transmitter::Burst burst) {
    if (receiver.connection != nullptr ? receiver.connection->device.is_off() : !is_open_) {
        return;
    }
    const SerialSettings& own = settings_of(receiver);
    const bool is_garbled = !understands(own, sender.out.settings());
    if (is_garbled && !receiver.told_of_mismatch) {
        cable().report(EventKind::WireTrouble, name_of(sender) + " sends at " + line_format(sender.out.settings()) +
                                                   " and " + name_of(receiver) + " listens at " + line_format(own) +
                                                   ", so it hears garbage");
    }
    receiver.told_of_mismatch = is_garbled;
    if (is_garbled) {
        burst.bytes = resample(burst.bytes, sender.out.settings(), own);
    }
    if (own.flow_control == FlowControl::XonXoff) {
        take_flow_bytes(receiver, burst.bytes);
    }
    if (receiver.connection != nullptr) {
        deliveries_.push_back({&receiver, std::move(burst)});
    } else if (!burst.bytes.empty()) {
        awaited_.clear();  // every reader wakes, and says again what it awaits
        PortAccess::arrived(port(), burst.bytes, burst.began, burst.ended);
    }
}

void SerialMedium::take_flow_bytes(Station& receiver, std::string& bytes) {
    const std::size_t last = bytes.find_last_of(flow_bytes);
    if (last != std::string::npos && std::exchange(receiver.stopped, bytes[last] == xoff) != (bytes[last] == xoff)) {
        cable().report(EventKind::LineChanged, receiver.stopped ? "XOFF stops " + name_of(receiver)
                                                                : "XON lets " + name_of(receiver) + " go on");
    }
    std::erase_if(bytes, [](char byte) { return flow_bytes.contains(byte); });
}

void SerialMedium::deliver() {
    advance();
    while (!deliveries_.empty()) {
        const Delivery next = std::move(deliveries_.front());
        deliveries_.pop_front();
        if (next.line) {
            next.to->connection->device.line_changed(next.line->first, next.line->second);
        } else {
            next.to->connection->hear(next.burst.bytes, next.burst.began, next.burst.ended);
        }
    }
    plan();
}

std::optional<Instant> SerialMedium::busy_until(const Connection& to) const {
    std::optional<Instant> until = deliveries_.empty() ? std::nullopt : std::optional{cable().now()};
    for (const Station& sender : stations_) {
        if (sender.connection != &to && sender.out.running() && sender.out.origin() < cable().now()) {
            until = std::max(until, std::optional{sender.out.time_after(sender.out.queued().size())});
        }
    }
    return until;
}

void SerialMedium::send_flow_byte(Station& device) {
    if (settings_of(device).flow_control != FlowControl::XonXoff || device.connection->device.deaf()) {
        return;
    }
    const std::size_t room = device.connection->room();
    if (device.sent_xoff ? room > device.connection->capacity() / 2 : room <= xoff_room(*device.connection)) {
        device.sent_xoff = !device.sent_xoff;
        device.out.add_first(device.sent_xoff ? xoff : xon);
    }
}

// A device that does not use RTS and CTS leaves its output clear, so a host that does use them never sends.
bool SerialMedium::may_send(const Station& sender) const {
    if (sender.out.queued().empty() || sender.stopped || cable().holds()) {
        return false;
    }
    if (settings_of(sender).flow_control != FlowControl::RtsCts) {
        return true;
    }
    if (sender.connection != nullptr) {
        return lines_[std::to_underlying(ControlLine::Rts)];
    }
    return std::ranges::all_of(stations_, [&](const Station& device) {
        return device.connection == nullptr || (settings_of(device).flow_control == FlowControl::RtsCts &&
                                                !device.connection->device.deaf() && device.connection->room() > 0);
    });
}

std::size_t SerialMedium::wanted(const Station& receiver, const Station& sender) const {
    const SerialSettings& own = settings_of(receiver);
    std::string_view coming = sender.out.queued();
    if (!understands(own, sender.out.settings())) {
        constexpr std::size_t garbage_at_a_time = 64;
        return std::min(coming.size(), garbage_at_a_time);
    }
    if (receiver.connection != nullptr) {
        coming = coming.substr(0, receiver.connection->wanted(coming));
        const std::size_t room = receiver.connection->room();
        if (own.flow_control == FlowControl::XonXoff && room > xoff_room(*receiver.connection)) {
            coming = coming.substr(0, room - xoff_room(*receiver.connection));
        }
    } else {
        for (const Framing& framing : awaited_) {
            coming = coming.substr(0, PortAccess::input(port()).missing(framing, coming));
        }
    }
    const std::size_t flow =
        own.flow_control == FlowControl::XonXoff ? coming.find_first_of(flow_bytes) : std::string_view::npos;
    return flow != std::string_view::npos ? flow + 1 : coming.size();
}

Instant SerialMedium::next_moment(const Station& sender) const {
    const Instant now = cable().now();
    if (!sender.out.running()) {
        return sender.drives_until > now ? sender.drives_until : Instant::max();
    }
    if (is_bus() && sender.drives_from > now) {
        return sender.drives_from;
    }
    std::size_t bytes = sender.out.queued().size();
    if (sender.connection == nullptr && writer_waits_) {
        bytes -= low_water;
    }
    for (const Station& receiver : stations_) {
        bytes = hears(receiver, sender) ? std::min(bytes, wanted(receiver, sender)) : bytes;
    }
    return sender.out.time_after(std::max<std::size_t>(bytes, 1));
}

void SerialMedium::plan() {
    advance();
    if (writer_waits_ && host().out.queued().size() <= low_water) {
        writer_waits_ = false;
        PortAccess::writable(port());
    }
    if (next_break_ && host().out.queued().empty()) {
        set_line(ControlLine::Break, true);
        PortAccess::line_changed(port(), *std::exchange(next_break_, nullptr));
    }
    Instant next = deliveries_.empty() ? Instant::max() : cable().now();
    for (Station& station : stations_) {
        if (station.connection != nullptr) {
            send_flow_byte(station);
        }
        if (!may_send(station)) {
            station.out.stop();
        } else if (!station.out.running()) {
            const bool switches = station.connection == nullptr && settings_.rs485;
            station.drives_from = cable().now() + cable().latency({});
            station.out.start(station.drives_from + (switches ? settings_.rs485->before_sending : Duration{}),
                              settings_of(station));
        }
        next = std::min(next, next_moment(station));
    }
    alarm_.set(next, [this] { deliver(); });
}

}  // namespace sluice::detail
