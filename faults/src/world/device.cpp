// From the public `Device` to the simulated one.
#include <sluice/device.hpp>

#include "sim_device.hpp"

namespace sluice {

namespace {

template <class Simulated = detail::SimDevice>
Simulated& simulated(auto& device) {
    if (auto* const found = dynamic_cast<Simulated*>(&device)) {
        return *found;
    }
    throw Misuse("only the Device that a simulation gives to a model has this function");
}

// Null while a copy of the model runs for `no-effect`, since that must change nothing and does not last.
detail::SimDevice* unless_a_copy(Device& device) {
    return simulated(device).runs_a_copy() ? nullptr : &simulated(device);
}

}  // namespace

std::string_view Device::Request::text() const { return execution_->request; }

void Device::Request::reply(std::string_view bytes) const {
    device_->resume(execution_, [device = device_, bytes] { device->reply(bytes); });
}

void Device::Request::resume(std::move_only_function<void()> action) const {
    device_->resume(execution_, std::move(action));
}

void Device::Timer::cancel() const {
    if (const auto timer = timer_.lock()) {
        timer->device.cancel(*timer);
    }
}

bool Device::Timer::pending() const {
    const auto timer = timer_.lock();
    return timer && timer->is_pending;
}

Device::Timer Device::timer(Duration delay, std::move_only_function<void()> action) {
    Timer handle;
    if (const detail::DeviceTimer* const set = simulated(*this).timer(delay, std::move(action))) {
        handle.timer_ = set->self;
    }
    return handle;
}

Device::Request Device::keep() { return {simulated(*this), simulated(*this).keep()}; }

void Device::push(std::string_view bytes, std::uint64_t connection) { simulated(*this).push(bytes, connection); }

void Device::on_fault(std::string_view name, std::function<void()> begin, std::function<void()> end) {
    if (auto* const device = unless_a_copy(*this)) {
        device->on_fault(name, std::move(begin), std::move(end));
    }
}

void Device::configure(const Interface& interface) {
    if (auto* const device = unless_a_copy(*this)) {
        device->configure(interface);
    }
}

void Device::set_reading(bool reading) {
    if (auto* const device = unless_a_copy(*this)) {
        device->set_reading(reading);
    }
}

void Device::discard_input() {
    if (auto* const device = unless_a_copy(*this)) {
        device->discard_input();
    }
}

std::uint64_t Device::connection() const { return simulated<const detail::SimDevice>(*this).connection(); }

void Device::close(std::uint64_t connection) {
    if (auto* const device = unless_a_copy(*this)) {
        device->close(connection);
    }
}

void Device::on_disconnect(std::function<void()> action) {
    if (auto* const device = unless_a_copy(*this)) {
        device->when_disconnected = std::move(action);
    }
}

void Device::on_line_change(std::function<void(ControlLine, bool)> action) {
    if (auto* const device = unless_a_copy(*this)) {
        device->when_line_changes = std::move(action);
    }
}

}  // namespace sluice
