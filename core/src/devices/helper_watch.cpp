#include "helper_watch.hpp"

#include "port_access.hpp"
#include "resident_core.hpp"

namespace sluice::detail {

void HelperWatch::connecting(Port& port, Scope& scope) {
    port_ = &port;
    resident_ = ResidentCore::whose_driver_runs(scope);
    if (resident_ != nullptr) {
        resident_->port_opens(port.name());
    }
}

void HelperWatch::wait_for_a_word(Scope& scope, Duration grace) {
    if (armed_in_ != nullptr) {
        return;
    }
    armed_in_ = &services_of(job_of(scope));
    kind = StepKind::World;
    object = Name{port_->name()}.hash();
    fire = [](WorldTimer& timer) noexcept {
        auto& watch = static_cast<HelperWatch&>(timer);
        watch.armed_in_ = nullptr;
        PortAccess::part_with_helper(*watch.port_, "the helper stayed silent for its grace after a cancel", {});
    };
    arm_for(job_of(scope), *this, scope.now() + grace);
}

void HelperWatch::tell_resident(const DeviceError& error, bool is_being_read) const {
    if (resident_ != nullptr) {
        resident_->helper_gone(port_->name(), error, is_being_read);
    }
}

void PortAccess::part_with_helper(Port& port, std::string_view why, std::optional<DeviceError::Exit> exit) {
    if (port.state_ != Port::State::Closed) {
        const bool is_being_read = !port.readers_.empty() || !port.input_.empty();
        port.end_connection(why, exit ? Port::Side::Device : Port::Side::Host, exit);
        port.binding_->helper.tell_resident(port.failure_of_connection().error(), is_being_read);
    }
}

void PortAccess::exchange_failed(Port& port, Scope& scope, const DeviceError& error, const Framing* awaited) {
    const std::optional<Duration> grace = port.medium_ != nullptr ? port.medium_->helper_grace() : std::nullopt;
    if (!grace || !port.connected() || error.trouble != Trouble::Cancelled || error.effect == Effect::NotSent) {
        return;
    }
    // The answer may have come between the cancel and this step.
    const bool has_answered =
        awaited != nullptr && !port.input_.empty() &&
        (!ReceiveBuffer::is_in_bytes(*awaited) || awaited->cut(port.input_.unread(), 0).taken != 0);
    if (!has_answered) {
        port.binding_->helper.wait_for_a_word(scope, *grace);
    }
}

}  // namespace sluice::detail
