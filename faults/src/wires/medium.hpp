// How one kind of link carries bytes between the host's port and the devices.
#pragma once

#include <vector>

#include "cable.hpp"
#include "devices/closing.hpp"
#include "devices/port_access.hpp"
#include "world/sim_device.hpp"

namespace sluice::detail {

class Medium : public PortMedium, public Carrier, public CableUser {
public:
    Medium(Port& port, Cable& cable) : port_(port), cable_(cable) {}

    // The function of Simulation that gives such a link.
    [[nodiscard]] virtual std::string_view maker() const = 0;

    virtual void attach(SimDevice& device) { devices_.push_back(&device); }

    // As in Port.
    virtual void open() = 0;
    virtual void close() noexcept = 0;
    virtual std::size_t transmit(std::string_view bytes) = 0;

    [[nodiscard]] const std::vector<SimDevice*>& devices() const { return devices_; }

    [[nodiscard]] Target& target() final { return cable_.trunk; }
    void unplug() final { cable_.unplug(); }
    void plug_in() final { cable_.plug_in(); }

protected:
    // Whether a connect that has got to the other end succeeds. If not, the port has been told why.
    [[nodiscard]] bool can_connect(bool may_be_refused = true) {
        const std::string_view why =
            devices_.empty()        ? "no simulated device is on this link: add one with Simulation::device"
            : cable_.is_unplugged() ? "the device is not there"
            : may_be_refused && cable_.injector.strike(FaultKind::RefuseConnect, {&cable_.trunk, cable_.trunk.label()})
                ? "the connection was refused"
                : "";
        if (!why.empty()) {
            PortAccess::lost(port_, why);
        }
        return why.empty();
    }

    // The bytes that the host has yet to send get the same bounded time to leave as on a real port.
    void close_gently(std::unique_ptr<ClosingDescriptor> descriptor) {
        Services& services = cable_.executor.kernel.services;
        const bool is_up = services.state() == RuntimeState::Running || services.state() == RuntimeState::Stopping;
        if (descriptor->undelivered() > 0 && is_up && !services.drained()) {
            close_when_drained(services, std::string{port_.name()}, address(), std::move(descriptor));
        } else {
            descriptor->close();
        }
    }

    // What was left of the last connection must not follow what the next one sends.
    void drop_last_bytes() { close_at_once(cable_.executor.kernel.services, address()); }

    [[nodiscard]] Port& port() const { return port_; }
    [[nodiscard]] Cable& cable() const { return cable_; }

private:
    [[nodiscard]] std::string address() const { return "the other end of '" + std::string{port_.name()} + "'"; }

    Port& port_;
    Cable& cable_;
    std::vector<SimDevice*> devices_;
};

}  // namespace sluice::detail
