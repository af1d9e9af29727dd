// Datagrams. Each travels alone, so the faults of requests and replies lose, repeat and reorder them.
#pragma once

#include <array>

#include "medium.hpp"

namespace sluice::detail {

class UdpMedium final : public Medium {
public:
    UdpMedium(Port& its_port, Cable& its_cable, const UdpSettings& its_settings)
        : Medium(its_port, its_cable),
          settings(its_settings),
          to_devices_(its_cable.executor, its_cable.actor,
                      [this](const Datagram& datagram) { reach_devices(datagram); }),
          to_host_(its_cable.executor, its_cable.actor, [this](const Datagram& datagram) {
              if (!is_lost(datagram) && datagram.host_port == host_port_ && port().connected()) {
                  PortAccess::datagram_arrived(port(), datagram.bytes);
              }
          }) {}

    [[nodiscard]] std::string_view maker() const override { return "udp_link"; }
    [[nodiscard]] bool carries_datagrams() const override { return true; }
    [[nodiscard]] bool keeps_datagrams_apart() const override { return true; }
    [[nodiscard]] std::size_t default_buffer() const override { return 65'536; }

    [[nodiscard]] std::span<const FaultKind> ruled_out() const override {
        static constexpr std::array kinds{FaultKind::CorruptRequest, FaultKind::CorruptReply, FaultKind::CutFrame,
                                          FaultKind::CutRequest};
        return kinds;
    }

    // A device can be set up to send to a port number that is fixed.
    void attach(SimDevice& device) override {
        Medium::attach(device);
        if (settings.local_port != 0) {
            connection_of(device, settings.local_port);
        }
    }

    void open() override {
        if (can_connect(false)) {
            host_port_ = settings.local_port != 0 ? settings.local_port : --chosen_ports_;
            PortAccess::opened(port());
        }
    }

    void close() noexcept override { outlasts_cable = false; }

    std::size_t transmit(std::string_view bytes) override {
        to_devices_.post(cable().latency()) = {std::string{bytes}, host_port_};
        return bytes.size();
    }

    void carry(Connection& from, std::string_view bytes) override {
        const Peer& peer = peers_.at(from.device.label().text());
        if (peer.connection == &from) {
            to_host_.post(cable().latency()) = {std::string{bytes}, peer.host_port};
        }
    }

    void device_lost_power(Connection& connection) override {
        if (settings.local_port == 0) {
            connection.device.closed(connection, false);
        }
    }

    void outage_changed(FaultKind kind, bool began) override {
        for (Pipe<Datagram>* const pipe : {&to_devices_, &to_host_}) {
            if (kind == FaultKind::HoldOutage) {
                began ? pipe->hold() : pipe->release();
            }
        }
    }

    void unplugged() override {
        to_devices_.clear();
        to_host_.clear();
        if (!outlasts_cable) {
            PortAccess::lost(port(), cable_broke);
        }
    }

    UdpSettings settings;
    bool outlasts_cable = false;  // until the port closes, since a bare socket is not told of a pulled cable

private:
    struct Datagram {
        std::string bytes;
        std::int64_t host_port;  // negative for one that the system chose
    };

    // Where a device sends: to the port that it last heard from.
    struct Peer {
        Connection* connection = nullptr;
        std::int64_t host_port = 0;
    };

    Connection& connection_of(SimDevice& device, std::int64_t host_port) {
        Peer& peer = peers_[device.label().text()];
        if (peer.connection == nullptr || !peer.connection->open || peer.host_port != host_port) {
            if (peer.connection != nullptr) {
                device.closed(*peer.connection, false);
            }
            peer = {&device.add_connection(*this), host_port};
        }
        return *peer.connection;
    }

    void reach_devices(const Datagram& datagram) {
        if (!is_lost(datagram)) {
            for (SimDevice* const device : std::vector{devices()}) {
                if (!device->deaf()) {
                    connection_of(*device, datagram.host_port).hear_datagram(datagram.bytes);
                }
            }
        }
    }

    [[nodiscard]] bool is_lost(const Datagram& datagram) const {
        const bool is_out = cable().drops() || (outlasts_cable && cable().is_unplugged());
        if (is_out) {
            cable().report(EventKind::WireTrouble, "a datagram is lost in the outage", datagram.bytes.size());
        }
        return is_out;
    }

    Pipe<Datagram> to_devices_;
    Pipe<Datagram> to_host_;
    std::map<std::string_view, Peer> peers_;  // by the device's name
    std::int64_t host_port_ = 0;
    std::int64_t chosen_ports_ = 0;
};

}  // namespace sluice::detail
