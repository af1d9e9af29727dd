// The ideal cable of `Simulation::link`: each write arrives whole after the latency, and nothing ever fills up.
#pragma once

#include "medium.hpp"

namespace sluice::detail {

class PlainMedium final : public Medium {
public:
    struct Reply {
        SimDevice* from;
        std::string bytes;
    };

    PlainMedium(Port& its_port, Cable& its_cable)
        : Medium(its_port, its_cable),
          to_devices_(its_cable.executor, its_cable.actor,
                      [this](const std::string& bytes) {
                          for (std::size_t at = 0; at < connections_.size() && !cable().drops(); ++at) {
                              connections_[at]->hear(bytes, cable().now(), cable().now());
                          }
                      }),
          to_host_(its_cable.executor, its_cable.actor, [this](const Reply& reply) {
              if (!cable().drops()) {
                  PortAccess::arrived(port(), reply.bytes);
              }
          }) {}

    // Another medium takes its place. Gives what the devices have sent already.
    std::vector<Reply> retire() {
        for (Connection* const connection : connections_) {
            connection->device.withdraw(*connection);
        }
        return to_host_.take_all();
    }

    [[nodiscard]] std::string_view maker() const override { return "link"; }
    [[nodiscard]] std::size_t default_buffer() const override { return SIZE_MAX; }

    void attach(SimDevice& device) override {
        Medium::attach(device);
        connections_.push_back(&device.add_connection(*this));
    }

    void open() override {
        cable().executor.world.at(cable().actor, cable().now() + cable().latency(), [this, closings = closings_] {
            if (closings == closings_ && can_connect()) {
                PortAccess::opened(port());
                for (Connection* const connection : connections_) {
                    connection->device.connected(*connection);
                }
            }
        });
    }

    void close() noexcept override { ++closings_; }

    [[gnu::flatten]] std::size_t transmit(std::string_view bytes) override {
        to_devices_.post(cable().latency()) = bytes;
        return bytes.size();
    }

    [[gnu::flatten]] void carry(Connection& from, std::string_view bytes) override {
        Reply& reply = to_host_.post(cable().latency());
        reply.from = &from.device;
        reply.bytes = bytes;
    }

    void outage_changed(FaultKind kind, bool began) override {
        if (kind == FaultKind::HoldOutage && began) {
            to_devices_.hold();
            to_host_.hold();
        } else if (kind == FaultKind::HoldOutage) {
            to_devices_.release();
            to_host_.release();
        }
    }

    void unplugged() override {
        to_devices_.clear();
        to_host_.clear();
        PortAccess::lost(port(), cable_broke);
    }

private:
    Pipe<std::string> to_devices_;
    Pipe<Reply> to_host_;
    std::vector<Connection*> connections_;
    std::uint64_t closings_ = 0;
};

}  // namespace sluice::detail
