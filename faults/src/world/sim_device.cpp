// A device's power, its connections and the faults that happen to it. model_calls.cpp has the rest.
#include "sim_device.hpp"

#include <algorithm>

#include "devices/port_settings.hpp"

namespace sluice::detail {

SimDevice::SimDevice(SimExecutor& executor, const std::string& name, Target& its_link, std::unique_ptr<AnyModel> model)
    : Target(Place::Device, name),
      actor{label()},
      framing(model->framing()),
      executor_(executor),
      injector_(executor.extension<Injector>()),
      model_(std::move(model)),
      resuming_(executor.world, actor) {
    link = &its_link;
    injector_.add(*this);
}

SimDevice::~SimDevice() {
    for (DeviceTimer& timer : timers_) {
        timer.is_pending = false;
    }
    while (!timers_.empty()) {
        const std::shared_ptr<DeviceTimer> last_owner = std::move(timers_.pop_front().self);
    }
}

void SimDevice::start() {
    enter({}, [this] { model_->start(*this); });
}

Connection& SimDevice::add_connection(Carrier& carrier) {
    Connection& added = connections_.emplace_back(executor_, *this, carrier, ++connections_made_);
    open_.emplace(added.number, &added);
    return added;
}

[[gnu::noinline]] std::vector<Connection*> SimDevice::open_connections() const {
    std::vector<Connection*> all;
    for (const auto& [number, connection] : open_) {
        all.push_back(connection);
    }
    return all;
}

bool SimDevice::takes_a_connection() const {
    const auto counts = [](const auto& entry) { return entry.second->carrier.can_hang_up(); };
    return std::cmp_less(std::ranges::count_if(open_, counts), interface_.connections);
}

void SimDevice::connected(Connection& connection) {
    if (!deaf()) {
        enter({{.connection = &connection}}, [this] { model_->connected(*this); });
    }
}

void SimDevice::closed(Connection& connection, bool by_the_host) {
    if (!std::exchange(connection.open, false)) {
        return;
    }
    open_.erase(connection.number);
    connection.outbox.end_trickle();
    if (by_the_host && !deaf() && when_disconnected) {
        enter({{.connection = &connection, .follows_a_disconnect = true}}, when_disconnected);
    }
}

bool SimDevice::is_winding_up() const {
    for (const DeviceTimer& timer : timers_) {  // NOLINT(readability-use-anyofallof): a List is no std range
        if (timer.context.follows_a_disconnect) {
            return true;
        }
    }
    return false;
}

void SimDevice::withdraw(Connection& connection) {
    closed(connection, false);
    std::erase(carriers, &connection.carrier);
    connections_made_ -= connection.number == connections_made_ ? 1 : 0;
}

void SimDevice::close(std::uint64_t number) {
    if (const auto found = open_.find(number); found != open_.end() && found->second->carrier.can_hang_up()) {
        Connection& connection = *found->second;
        closed(connection, false);
        connection.outbox.hang_up();
    }
}

void SimDevice::reconnecting() {
    for (const auto& [number, connection] : open_) {
        connection->outbox.end_trickle();
    }
}

// A reset circuit works however stuck the firmware is.
void SimDevice::line_changed(ControlLine line, bool asserted) {
    if (!is_off() && when_line_changes) {
        enter({}, [action = when_line_changes, line, asserted] { action(line, asserted); });
    }
}

void SimDevice::changing(const std::function<void()>& change) {
    std::ranges::for_each(carriers, &Carrier::device_will_change);
    change();
    std::ranges::for_each(carriers, &Carrier::device_changed);
}

void SimDevice::configure(const Interface& interface) {
    const std::string owner = "the device '" + std::string{label().text()} + "'";
    if (interface.buffer == 0) {
        throw Misuse(owner + " needs a buffer of at least one byte");
    }
    if (interface.serial) {
        require_possible(owner, *interface.serial);
    }
    changing([&] { interface_ = interface; });
}

// Reading resumes in a step of its own, so that the model is not given a request from inside its own code.
void SimDevice::set_reading(bool reading) {
    if (!reading) {
        resuming_.cancel();
        return changing([this] { reading_ = false; });
    }
    resuming_.set(now(), [this] {
        changing([this] {
            reading_ = true;
            std::ranges::for_each(open_connections(), &Connection::read);
        });
    });
}

void SimDevice::discard_input() {
    changing([this] {
        waiting_.clear();
        std::ranges::for_each(connections_, &Connection::discard_input);
    });
}

void SimDevice::on_fault(std::string_view name, std::function<void()> begin, std::function<void()> end) {
    const auto spelling = [](FaultKind kind) { return to_string(kind); };
    if (name.empty() || !begin || std::ranges::count(all_fault_kinds(), name, spelling) > 0) {
        throw Misuse("on_fault() needs an action, and a name that no kind of fault has, but got '" + std::string{name} +
                     "'");
    }
    ModelFault& own = own_faults_[std::string{name}];
    own.begin = std::move(begin);
    own.end = std::move(end);
    injector_.declare({FaultKind::ModelFault, std::string{name}, this});
}

void SimDevice::lose_power() {
    changing([this] {
        ++off_;
        ++power_cycles_;
        waiting_.clear();
        held_errors_.clear();
        executions_.clear();
        busy_ = false;
        has_hung_ = false;
        reading_ = true;
        // First, because destroying an action may cancel other timers.
        for (DeviceTimer& timer : timers_) {
            timer.is_pending = false;
        }
        for (DeviceTimer& timer : timers_) {
            timer.context = {};
            timer.action = nullptr;
        }
        std::ranges::for_each(connections_, &Connection::clear);
        for (Connection* const connection : open_connections()) {
            connection->carrier.device_lost_power(*connection);
        }
    });
    enter({}, [this] { model_->power_cycle(); });
    injector_.power_cycled(*this);
}

void SimDevice::come_back() {
    changing([this] { --off_; });
    if (off_ == 0) {
        start();
    }
}

void SimDevice::power_cycle() {
    executor_.kernel.announce(EventKind::Note, {label(), "power cycle"});
    lose_power();
    come_back();
}

bool SimDevice::is_open_to(const Fault& fault) const {
    if (fault.kind == FaultKind::ModelFault) {
        return !is_off() && own_faults_.contains(fault.name);
    }
    const auto can_send = [&](const auto& entry) { return !fault.text.empty() || entry.second->outbox.has_replied(); };
    return fault.kind != FaultKind::Unsolicited || (!deaf() && std::ranges::any_of(open_, can_send));
}

void SimDevice::begin(const Strike& strike) {
    const Fault& fault = *strike.fault;
    switch (fault.kind) {
        case FaultKind::ModelFault: ++own_faults_[fault.name].in_force; return enter({}, own_faults_[fault.name].begin);
        case FaultKind::Unsolicited:
            for (Connection* const connection : open_connections()) {
                if (!fault.text.empty() || connection->outbox.has_replied()) {
                    connection->outbox.send_unasked(fault.text);
                }
            }
            return;
        case FaultKind::Wedge: return changing([this] { ++wedged_; });
        case FaultKind::ResetAndDisconnect: std::ranges::for_each(carriers, &Carrier::unplug); [[fallthrough]];
        default: return lose_power();
    }
}

void SimDevice::end(const Fault& fault) {
    switch (fault.kind) {
        case FaultKind::ModelFault:
            if (const auto own = own_faults_.find(fault.name);
                own != own_faults_.end() && --own->second.in_force == 0 && own->second.end) {
                enter({}, own->second.end);
            }
            return;
        case FaultKind::Trickle: return reconnecting();
        case FaultKind::Wedge: return changing([this] { --wedged_; });
        case FaultKind::ResetAndDisconnect: std::ranges::for_each(carriers, &Carrier::plug_in); [[fallthrough]];
        case FaultKind::Reset: return come_back();
        default: return;
    }
}

}  // namespace sluice::detail
