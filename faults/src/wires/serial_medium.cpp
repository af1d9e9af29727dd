// What the host and the devices do to a serial line. serial_timing.cpp moves the bytes.
#include "serial_medium.hpp"

namespace sluice::detail {

class SerialMedium::LastBytes final : public ClosingDescriptor {
public:
    explicit LastBytes(SerialMedium& medium) : medium_(medium), dropped_before_(medium.ever_dropped_) {}

    [[nodiscard]] std::size_t undelivered() const override {
        medium_.catch_up();
        return medium_.host().out.queued().size() + medium_.ever_dropped_ - dropped_before_;
    }
    [[nodiscard]] Duration byte_time() const override { return time_for(1, medium_.settings_); }
    void close() noexcept override { medium_.finish_closing(); }

private:
    SerialMedium& medium_;
    std::size_t dropped_before_;
};

SerialMedium::SerialMedium(Port& its_port, Cable& its_cable, const SerialSettings& settings)
    : Medium(its_port, its_cable),
      settings_(settings),
      alarm_(its_cable.executor.world, its_cable.actor),
      opening_(its_cable.executor.world, its_cable.actor) {}

void SerialMedium::configure(const SerialSettings& settings) {
    advance();
    settings_ = settings;
    plan();
}

void SerialMedium::configure_host(const SerialSettings& settings) {
    devices_settings_ = devices_settings_.value_or(settings_);
    configure(settings);
}

std::size_t SerialMedium::unsent() {
    advance();
    writer_waits_ = host().out.queued().size() > low_water;
    plan();
    return host().out.queued().size();
}

void SerialMedium::drop_unsent() {
    advance();
    host().out.clear();
    plan();
}

void SerialMedium::attach(SimDevice& device) {
    advance();
    Medium::attach(device);
    stations_.push_back({.connection = &device.add_connection(*this)});
    plan();
}

SerialMedium::Station& SerialMedium::station_of(const Connection& connection) {
    return *std::ranges::find(stations_, &connection, &Station::connection);
}

const SerialSettings& SerialMedium::settings_of(const Station& station) const {
    const Device::Interface* const own =
        station.connection != nullptr ? &station.connection->device.interface() : nullptr;
    return own != nullptr && own->serial         ? *own->serial
           : own != nullptr && devices_settings_ ? *devices_settings_
                                                 : settings_;
}

std::string SerialMedium::name_of(const Station& station) const {
    return station.connection != nullptr ? std::string{station.connection->device.label().text()} : "the host";
}

// Opening a terminal needs no answer from the device, so it works during an outage, and while the device is off.
void SerialMedium::open() {
    drop_last_bytes();
    opening_.set(cable().now() + cable().latency({}), [this] {
        if (!can_connect()) {
            return;
        }
        advance();
        is_open_ = true;
        PortAccess::opened(port());
        set_line(ControlLine::Dtr, true);
        set_line(ControlLine::Rts, true);
        deliver();
        for (const Station& station : stations_) {
            if (station.connection != nullptr) {
                station.connection->device.connected(*station.connection);
            }
        }
    });
}

void SerialMedium::close() noexcept {
    opening_.cancel();
    next_break_.reset();
    awaited_.clear();
    writer_waits_ = false;
    if (is_open_) {
        advance();
        set_line(ControlLine::Break, false);
        close_gently(std::make_unique<LastBytes>(*this));
    }
}

void SerialMedium::finish_closing() {
    advance();
    is_open_ = false;
    flush(host());
    if (settings_.close_drops_dtr.value_or(true)) {
        set_line(ControlLine::Dtr, false);
        set_line(ControlLine::Rts, false);
    }
    plan();
}

void SerialMedium::flush(Station& station) {
    station.out.clear();
    station.damaged = station.stopped = station.sent_xoff = false;
}

std::size_t SerialMedium::transmit(std::string_view bytes) {
    advance();
    const std::size_t taken = std::min(bytes.size(), kernel_buffer - host().out.queued().size());
    host().out.add(bytes.substr(0, taken), settings_.data_bits);
    writer_waits_ = writer_waits_ || taken < bytes.size();
    plan();
    return taken;
}

void SerialMedium::catch_up() {
    advance();
    plan();
}

void SerialMedium::await_frame(const Framing& framing) {
    // A reader that has timed out leaves its framing here, so a silent line would gather them without end.
    constexpr std::size_t most_readers = 8;
    if (awaited_.size() == most_readers) {
        awaited_.erase(awaited_.begin());
    }
    awaited_.push_back(framing);
    plan();
}

bool SerialMedium::change_line(const std::shared_ptr<LineChange>& change) {
    if (change->line == ControlLine::Rts && (settings_.rs485 || settings_.flow_control == FlowControl::RtsCts)) {
        PortAccess::line_changed(port(), *change, std::string{rts_is_in_use});
        return true;
    }
    advance();
    if (change->line == ControlLine::Break) {
        next_break_ = change->high ? change : nullptr;
    }
    if (change != next_break_) {
        set_line(change->line, change->high);
        PortAccess::line_changed(port(), *change);
    }
    plan();
    return true;
}

void SerialMedium::set_line(ControlLine line, bool asserted) {
    if (std::exchange(lines_.at(std::to_underlying(line)), asserted) == asserted) {
        return;
    }
    for (Station& station : stations_) {
        if (station.connection != nullptr) {
            deliveries_.push_back({.to = &station, .line = std::pair{line, asserted}});
        }
    }
}

void SerialMedium::carry(Connection& from, std::string_view bytes) {
    advance();
    Station& station = station_of(from);
    const bool is_behind = station.out.queued().size() > kernel_buffer;
    if (!std::exchange(station.is_behind, is_behind) && is_behind) {
        cable().report(EventKind::WireTrouble,
                       name_of(station) + " sends faster than the line carries, so its messages come later and later");
    }
    station.out.add(bytes, settings_of(station).data_bits);
    plan();
}

Duration SerialMedium::time_to_send(const Connection& from, std::size_t more) {
    advance();
    const Station& station = station_of(from);
    return time_for(station.out.queued().size() + more, settings_of(station));
}

void SerialMedium::carry_from(const SimDevice& device, std::string_view bytes) {
    for (const Station& station : stations_) {
        if (station.connection != nullptr && &station.connection->device == &device) {
            return carry(*station.connection, bytes);
        }
    }
}

void SerialMedium::device_lost_power(Connection& connection) {
    Station& station = station_of(connection);
    flush(station);
    std::erase_if(deliveries_, [&](const Delivery& delivery) { return delivery.to == &station && !delivery.line; });
}

void SerialMedium::unplugged() {
    host_lost_power();
    PortAccess::lost(port(), cable_broke);
}

void SerialMedium::host_lost_power() {
    advance();
    is_open_ = false;
    ever_dropped_ += host().out.queued().size();
    flush(host());
    for (const ControlLine line : {ControlLine::Dtr, ControlLine::Rts, ControlLine::Break}) {
        set_line(line, false);
    }
    plan();
}

}  // namespace sluice::detail
